"""`labkit run`."""

import sys
from pathlib import Path

from labkit import runner
from labkit.commands.options import Group
from labkit.commands.outputs import check_chart, note, print_csv, print_json, save_chart
from labkit.compare import table
from labkit.compare.comparison import Comparison
from labkit.csv_text import flat
from labkit.errors import BadInput
from labkit.scenario import Scenario
from labkit.trace import Trace
from labkit.words import listing, printable

_TIMELINES_UP_TO = 200  # rows; a longer trace gets the overview


def chosen_view(why: str | None, format: str, **flags: bool) -> str:
    """Which of a comparison's tables to print."""
    views = [name for name, given in {**flags, "why": why is not None}.items() if given]
    if len(views) > 1:
        raise BadInput(f"Choose one of {listing(f'--{view}' for view in views)}.")
    if why is not None and (format != "table" or ":" not in why):
        raise BadInput("--why takes a window's key and start, as in --why A:14, and prints text only.")
    return views[0] if views else "results"


def run(
    scenario: Scenario,
    zoom: Group,
    view: str,
    why: str | None,
    format: str,
    chart: Path | None,
    export: Path | None,
    cache: bool,
) -> bool:
    """Returns whether every engine that could run the query did."""
    trace, query, engines = scenario
    check_chart(chart)
    window = None if why is None else _window(why, trace)
    if export and len(engines) != 1:
        raise BadInput("--export writes one engine's project. Name it, as in --engines flink.")
    whole = runner.run(trace, query, engines=engines, cache=cache)
    comparison = zoomed(whole, zoom)
    if window:
        print(comparison.why(*window))
    else:
        _show(comparison, format, view)
    for remark in comparison._remarks():
        note(remark)
    if chart and not comparison._ran:
        note("No engine ran to the end, so there is no chart.")
    elif chart and comparison is whole and len(trace) > _TIMELINES_UP_TO:
        save_chart(whole.overview_chart(), chart)
        note("That is an overview. For the timelines, add --zoom KEY, --from TIME and --to TIME.")
    elif chart:
        from labkit.charts.figure import stacked

        save_chart(stacked(comparison.lifecycle_chart(), comparison.divergence_chart()), chart)
    if export and comparison._ran:
        note(f"Wrote {whole.export(engines[0], export)}. Its README says how to run it.")
    return not comparison.status["state"].isin(["unavailable", "failed"]).any()


def zoomed(whole: Comparison, zoom: Group) -> Comparison:
    asked = whole._ran and any(each is not None for each in zoom.values())
    return whole.zoom(zoom["zoom"] or None, zoom["since"], zoom["until"]) if asked else whole


def _window(why: str, trace: Trace) -> tuple[str, int]:
    """A key and a date may both hold colons."""
    key = max((key for key in trace.key_names if why.startswith(f"{key}:")), key=len, default=why.partition(":")[0])
    return key, trace.when.read(why[len(key) + 1 :], "The start in --why KEY:START")


def _show(run: Comparison, format: str, view: str) -> None:
    if format == "json":
        print_json(query=run.query.settings(), **{n: getattr(run, n) for n in ("status", "results", "steps", view)})
    elif format == "csv":
        print_csv(getattr(run, view))
        note(f"The cadence is {run.trace.cadence}.")
    elif view == "results":
        most = None if len(run._groups) <= 2000 else table.MAX_LINES
        print(table.as_text(table.side_by_side(run, most, remarks=False), colour=sys.stdout.isatty()))
    else:
        frame = flat(getattr(run, view)).drop(columns="explanation", errors="ignore").astype(object)
        for name in {"start", "end", "clock"} & set(frame) if run.trace.zone else ():
            frame[name] = frame[name].map(run.trace.when, na_action="ignore")
        cells = [[table.Cell([printable(str(c))]) for c in row] for row in frame.where(frame.notna(), "").to_numpy()]
        head = [table.Cell([str(name)]) for name in frame]
        print(table.as_text(table.Table(run._title, head, cells, [run.trace.when.note] * bool(run.trace.zone))))
