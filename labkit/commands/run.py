"""`labkit run`: data goes to stdout, and notes to stderr."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

import msgspec
import pandas as pd

from labkit.compare import Comparison, table
from labkit.errors import BadInput
from labkit.trace import Trace
from labkit.trace.examples import example
from labkit.words import listing, plural, printable

JSON_FORMAT = 1
_CHARTS = (".svg", ".pdf", ".png", ".html")
_FORMULA = re.compile(r"(?![-+]?[0-9.]+$)\s*[-+=@]")


def note(text: str) -> None:
    print(text, file=sys.stderr)


def read(files: Sequence[Path | None], examples: Sequence[str | None], **columns: str | None) -> Trace:
    given = [source for source in (*files, *examples) if source is not None]
    if len(given) != 1:
        raise BadInput("Name one trace: FILE, --input FILE, --mode ordered|unordered|total or --example NAME.")
    if isinstance(given[0], Path):
        trace = Trace.read(given[0], **columns)
    elif any(columns.values()):
        raise BadInput("--time, --key, --value and --tick-key are for a file, not for an example.")
    else:
        trace = example(str(given[0]))
    note(" ".join([f"Read {trace.summary()}.", *trace.notes]))
    return trace


def show(run: Comparison, format: str, steps: bool) -> None:
    if format == "json":
        frames = {name: getattr(run, name).to_dict("records") for name in ("status", "results", "steps")}
        whole = {"format": JSON_FORMAT, "query": run.query.settings(), **frames}
        print(msgspec.json.Encoder(decimal_format="number").encode(whole).decode())
    elif format == "csv":
        frame = _flat(run.steps if steps else run.results)
        keys = frame["key"].map(lambda key: f"'{key}" if _FORMULA.match(key) else key, na_action="ignore")
        if guarded := keys[keys.fillna("") != frame["key"].fillna("")].nunique():
            note(f"Put ' before {plural(guarded, 'key')} that a spreadsheet would run. --format json has exact keys.")
        sys.stdout.reconfigure(newline="")  # type: ignore[union-attr]
        frame.assign(key=keys).to_csv(sys.stdout, index=False, lineterminator="\n")
    elif steps:
        frame = _flat(run.steps).astype(object)
        cells = [
            [table.Cell([printable(str(cell))]) for cell in row] for row in frame.where(frame.notna(), "").to_numpy()
        ]
        _print(table.SideBySide(str(run.query), [table.Cell([str(name)]) for name in frame], cells, []))
    else:
        _print(table.side_by_side(run, most=None, remarks=False))
    for remark in run._remarks():
        note(remark)


def _flat(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(rows=frame["rows"].map(lambda rows: " ".join(map(str, rows)), na_action="ignore"))


def _print(shown: table.SideBySide) -> None:
    print(table.as_text(shown, colour=sys.stdout.isatty()))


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
