"""`labkit profile`, `sweep` and `diagnose`."""

import re
from pathlib import Path

import pandas as pd

from labkit.commands.options import Group
from labkit.commands.outputs import check_chart, note, print_csv, print_json, save_chart
from labkit.engines.catalog import MAIN
from labkit.errors import BadInput
from labkit.explore.diagnose import diagnose
from labkit.explore.sweep import sweep
from labkit.query import spell
from labkit.scenario import Scenario
from labkit.trace import Trace
from labkit.words import percent, plural


def print_profile(trace: Trace, chart: Path | None) -> None:
    check_chart(chart)
    print(profile := trace.profile())
    if chart:
        save_chart(profile.chart(), chart)


def print_sweep(
    scenario: Scenario, delays: str | None, completeness: str | None, format: str, chart: Path | None, cache: bool
) -> bool:
    """Returns whether each smallest delay that was asked for is borne out."""
    check_chart(chart)
    share = None if completeness is None else _share(completeness)
    swept = sweep(scenario.trace, scenario.query, delays=delays, engines=scenario.engines)
    if format == "table":
        print(swept, flush=True)
    elif format == "csv":
        print_csv(swept.table)
    if chart:
        save_chart(swept.chart(), chart)
    smallest = pd.DataFrame({"message": []}) if share is None else swept.smallest_delay(share, cache=cache)
    if format == "json":
        print_json(query=scenario.query.settings(), sweep=swept.table, smallest_delay=smallest)
    elif share:
        lines = [f"\nThe smallest delay that keeps {percent(share)} of rows:"]
        for each in smallest.to_dict("records"):
            how = "confirmed on the real engine" if each["source"] == "engine" else f"from its {each['source']}"
            found = (
                each["delay"] is not None
                and f"{spell(each['delay'], ' ')}, losing {plural(each['rows_lost'], 'row')}; {how}."
            )
            lines.append(f"  {each['engine']}: {found or ''} {each['message']}".rstrip())
        (print if format == "table" else note)("\n".join(lines))
    return not any(smallest["message"])


def _share(text: str) -> float:
    found = re.fullmatch(r"([0-9]*\.?[0-9]+) ?(%?)", text.strip())
    if found and 0 < (share := float(found[1]) / (100 if found[2] else 1)) <= 1:
        return share
    raise BadInput(f"--completeness is a share such as 0.999 or 99.9%, not {text!r}.")


def print_diagnosis(
    trace: Trace,
    output: Path,
    window: str | None,
    engines: str | None,
    columns: dict[str, list[str]],
    reading: Group,
    format: str,
    cache: bool,
) -> bool:
    """Returns whether the output is explained."""
    spelling = {name: reading[name] for name in ("day_first", "decimal")}
    found = diagnose(trace, output, window, engines=engines or MAIN, columns=columns, cache=cache, **spelling)
    if format == "json":
        print_json(
            explained=found.explained, candidates=found.candidates, lost=found.lost, differences=found.differences
        )
    elif format == "csv":
        note(repr(found).partition("\n\n")[0])
        print_csv(found.lost if found.explained else found.differences)
    else:
        print(found)
    return found.explained
