"""`labkit run`: data goes to stdout, and notes to stderr."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from labkit.compare import table
from labkit.compare.comparison import Comparison
from labkit.csv_text import as_csv, flat, formulas
from labkit.engines.catalog import MAIN
from labkit.errors import BadInput
from labkit.query import Query
from labkit.scenario import Scenario
from labkit.trace import Trace
from labkit.trace.examples import example
from labkit.words import listing, plural, printable

JSON_FORMAT = 1
_CHARTS = (".svg", ".pdf", ".png", ".html")
_WINDOW = re.compile(r".+:-?[0-9]{1,18}", re.DOTALL)


def note(text: str) -> None:
    print(text, file=sys.stderr)


def read(
    files: Sequence[Path | None], examples: Sequence[str | None], settings: dict[str, Any], **columns: str | None
) -> Scenario:
    """`settings` are the query's flags, None where not given. Those that are given override a scenario's own."""
    given = [source for source in (*files, *examples) if source is not None]
    if len(given) != 1:
        raise BadInput("Name one trace: FILE, --input FILE, --mode ordered|unordered|total or --example NAME.")
    source = given[0]
    engines: tuple[str, ...] = MAIN
    settings = {name: setting for name, setting in settings.items() if setting is not None}
    is_scenario = isinstance(source, Path) and source.suffix.lower() == ".toml"
    if any(columns.values()) and (is_scenario or not isinstance(source, Path)):
        raise BadInput("--time, --key, --value and --tick-key are for a CSV file.")
    if is_scenario:
        trace, saved, engines = Scenario.read(source)
        query = Query(**saved.settings() | settings)
    elif "window" not in settings:
        raise BadInput("Name a window with -w, as in -w tumbling:10s.")
    else:
        query = Query(**settings)
        trace = Trace.read(source, **columns) if isinstance(source, Path) else example(str(source))
    note(" ".join([f"Read {trace.summary()}.", *trace.notes]))
    return Scenario(trace, query, engines)


def chosen_view(why: str | None, format: str, **flags: bool) -> str:
    """Which of a comparison's tables to print."""
    views = [name for name, given in {**flags, "why": why is not None}.items() if given]
    if len(views) > 1:
        raise BadInput(f"Choose one of {listing(f'--{view}' for view in views)}.")
    if why is not None and (format != "table" or not _WINDOW.fullmatch(why)):
        raise BadInput("--why takes a window's key and start, as in --why A:14, and prints text only.")
    return views[0] if views else "results"


def show(run: Comparison, format: str, view: str, why: str | None) -> None:
    if why is not None:
        key, _, start = why.rpartition(":")
        print(run.why(key, int(start)))
    elif format == "json":
        frames = {name: getattr(run, name).to_dict("records") for name in ("status", "results", "steps", view)}
        whole = {"format": JSON_FORMAT, "query": run.query.settings(), **frames}
        print(msgspec.json.Encoder(decimal_format="number").encode(whole).decode())
    elif format == "csv":
        print_csv(getattr(run, view))
    elif view == "results":
        print(table.as_text(table.side_by_side(run, most=None, remarks=False), colour=sys.stdout.isatty()))
    else:
        frame = flat(getattr(run, view)).drop(columns="explanation", errors="ignore").astype(object)
        cells = [[table.Cell([printable(str(c))]) for c in row] for row in frame.where(frame.notna(), "").to_numpy()]
        print(table.as_text(table.Table(str(run.query), [table.Cell([str(name)]) for name in frame], cells)))
    for remark in run._remarks():
        note(remark)


def print_csv(frame: pd.DataFrame) -> None:
    if guarded := formulas(frame):
        note(f"Put ' before {plural(len(guarded), 'key')} that a spreadsheet would run. --format json has exact keys.")
    sys.stdout.reconfigure(newline="")  # type: ignore[union-attr]
    sys.stdout.write(as_csv(frame))


def check_chart(path: Path | None) -> None:
    """Before the engines run, so that nobody waits for a chart that cannot be saved."""
    if path and path.suffix.lower() not in _CHARTS:
        raise BadInput(f"The chart {path} must end in {listing(_CHARTS, 'or')}.")
    if path and not path.parent.is_dir():
        raise BadInput(f"Cannot save the chart: there is no folder {path.parent}.")


def save_chart(run: Comparison, path: Path | None) -> None:
    if path and not run._ran:
        note("No engine ran to the end, so there is no chart.")
    elif path:
        from labkit.charts.figure import stacked

        try:
            stacked(run.lifecycle_chart(), run.divergence_chart()).save(path)
        except OSError as error:
            raise BadInput(f"Cannot save the chart {path}: {error.strerror}.") from None
        note(f"Saved {path}.")
