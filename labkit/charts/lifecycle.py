"""The lifecycle timeline: event time runs right, steps run down, and each engine has a panel."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from numbers import Integral
from typing import TYPE_CHECKING

import altair as alt

from labkit.charts.axis import TimeAxis, labelled
from labkit.charts.figure import Figure, Mark, chosen_keys, figure, layers, legend
from labkit.charts.panel import Facts, Frame, Panel
from labkit.compare.clocks import Clock
from labkit.compare.lives import Pane, panes
from labkit.compare.table import FLAG
from labkit.errors import BadInput
from labkit.query import Query, spell
from labkit.steplog import Outcome
from labkit.trace import Trace
from labkit.words import listing, plural, printable

if TYPE_CHECKING:
    from labkit.compare.comparison import Comparison

DEFAULT_KEYS, DEFAULT_STEPS = 4, 60
MAX_ROWS, MAX_PANES = 2000, 5000  # rows times keys; panes over all panels

LEGEND = {
    "counted": "counted",
    "late": "behind the clock, yet counted",
    "partly counted": "partly counted",
    "pending": "pending",
    "dropped": "dropped",
    "tick": "tick",
    "other key": "another key's row",
    "clock": "clock",
    "less grace": "clock less grace",
    "open": "window open",
    "taken": "takes this row",
    "refused": "refuses it",
    "emitted": "emitted, with its count",
    "retracted": "retracted",
    "lingers": "fired, still kept",
    "never fired": "never fired",
    "batch": "one batch",
}


def lifecycle_chart(run: Comparison, keys: Iterable[str] | None, steps: tuple[int, int] | None) -> Figure:
    trace, query, outcomes = run.trace, run.query, run._drawn()
    bands = chosen_keys(trace, keys)[: DEFAULT_KEYS if keys is None else None] or [""]
    rows = run._rows_in_view() or _page(run, steps, len(bands))
    columns = len(outcomes) if len(bands) > 1 or len(outcomes) <= 6 else (len(outcomes) + 1) // 2
    # Lanes fire at nearly every step, so each line needs room for counts below it.
    row_height = 27 if has_lanes(query) else min(max(700 / (len(rows) * len(bands)), 18), 27)
    panels = panels_of(run, bands, rows, min(max(1000 // columns - 14, 196), 520), row_height)
    frame = panels[0].frame
    heading_lines = max(len(outcome.heading) for outcome in outcomes)
    marks: list[Mark] = []
    for number, panel in enumerate(panels):
        titles = _titles(panel, heading_lines if panel.key == bands[0] else 0, len(trace.key_names) > 1)
        marks += ({**mark, "panel": number} for mark in (*panel.marks(), *titles))

    notes = [*lane_note(query), *_partition_note(run), *_warnings(run, panels), *run._remarks()]
    if len(bands) < len(trace.key_names) and keys is None:
        notes.append(f"The first {len(bands)} of {len(trace.key_names):,} keys (in Python, keys= chooses).")
    if isinstance(rows, list):
        sample = any(row not in rows for own in run._verdicts.values() for row in own)
        notes.append("A sample of the rows, with some of each fate. " * sample + "The clock is the whole trace's.")
    elif rows[0] > 1 or rows[-1] < len(trace):
        notes.append(
            f"Steps {rows[0]:,} to {min(rows[-1], len(trace)):,} of {len(trace):,} (in Python, steps= chooses)."
        )
    width = max(columns * (frame.time.width + 14), 420)
    used = {mark["mark"] for mark in marks}
    key_chart, key_marks = legend(
        "lifecycle key", {name: meaning for name, meaning in LEGEND.items() if name in used}, width
    )
    parts = [_panels(marks, frame, columns, trace), key_chart]
    chart = figure(
        parts, {"marks": marks, "lifecycle key": key_marks}, f"Each window's life: {run._title}", notes, width
    )
    hover = alt.PointSelectionConfig(type="point", fields=["row"], on="pointerover", clear="pointerout")
    chart.params = [alt.TopLevelSelectionParameter(name="hover", select=hover, views=["rows"])]
    return chart


def has_lanes(query: Query) -> bool:
    return query.windows_a_row > 1 or query.kind == "difference"


def lane_note(query: Query) -> list[str]:
    note = f"Windows overlap, so each is a lane just past its end. It covers the {spell(query.size, ' ')} before."
    return [note] * has_lanes(query)


def _partition_note(run: Comparison) -> list[str]:
    apart = [run._explainer.names[e] for e in run._ran if run._outcomes[e].rules.profile.partitions == "separate"]
    note = f"In {listing(apart)}, the clock is that of the key's own partition."
    return [note] * (bool(apart) and run.trace.partition_count > 1)


def panels_of(run: Comparison, keys: Sequence[str], rows: Sequence[int], width: int, row_height: float) -> list[Panel]:
    """For each key, a panel for each engine that has something to show."""
    facts = [(key, outcome, _facts(run, outcome, key, rows)) for key in keys for outcome in run._drawn()]
    shown = [pane for _, _, own in facts for pane in own.panes]
    if len(shown) > MAX_PANES:
        raise BadInput(f"That is {len(shown):,} panes to draw; the limit is {MAX_PANES:,}. Draw fewer keys or steps.")
    frame = _frame(run, keys, shown, rows, width, row_height)
    return [Panel(frame, run.trace, outcome, key, own) for key, outcome, own in facts]


def _facts(run: Comparison, outcome: Outcome, key: str, rows: Sequence[int]) -> Facts:
    engine, clock = outcome.engine, Clock(outcome, run.trace, key)
    emissions = [emission for emission in run._log(engine).emissions if emission.key == key]
    own = [pane for pane in panes(outcome, run.trace, emissions, clock, rows[-1]) if pane.until.row >= rows[0]]
    if engine not in run._ran:
        return Facts(emissions, clock, own, run._in_view, {}, {}, ())
    verdicts = run._verdicts[engine]
    drawn = {row: verdicts[row] for row in rows if row in verdicts}
    flagged = {(r.step, r.start, r.end, r.key) for r in run._explainer.flags[engine]}
    counted = drawn if isinstance(rows, range) else verdicts  # a zoom counts the rows that it leaves out too
    return Facts(emissions, clock, own, run._in_view, counted, run._explainer.reasons(engine, drawn), flagged)


def _warnings(run: Comparison, panels: Sequence[Panel]) -> list[str]:
    shown = {emission[:4] for panel in panels for emission in panel.emissions}
    flags = (item for own in run._explainer.flags.values() for item in own.items())
    sentences = (f"{FLAG} {flag.sentence}" for r, flag in flags if (r.step, r.start, r.end, r.key) in shown)
    return list(dict.fromkeys(sentences))[:4]


def _page(run: Comparison, steps: tuple[int, int] | None, bands: int) -> range:
    """The flush has a line if the page reaches the end of the trace."""
    rows = len(run.trace)
    steps = (1, DEFAULT_STEPS // (1 + (bands > 2))) if steps is None else steps
    whole = isinstance(steps, Sequence) and [isinstance(step, Integral) for step in steps] == [True, True]
    if not (whole and 1 <= steps[0] <= min(steps[1], rows)):
        raise BadInput(f"steps is (first, last), from 1 to {rows:,}, not {steps!r}.")
    first, last = map(int, steps)
    if (min(last, rows) - first + 1) * bands > MAX_ROWS:
        raise BadInput(f"That is past the limit of {MAX_ROWS:,} steps times keys in one chart. Choose fewer.")
    return range(first, 1 + (rows + run.query.flush if last >= rows else last))


def _frame(
    run: Comparison, keys: Sequence[str], shown: Sequence[Pane], numbers: Sequence[int], width: int, row_height: float
) -> Frame:
    """The axis covers these keys' rows and windows, and ticks only if they are near: a far one sits at the edge."""
    rows = [(run.trace.times[row - 1], run.trace.keys[row - 1]) for row in numbers if row <= len(run.trace)]
    lanes = has_lanes(run.query)
    times = [time for time, key in rows if key in keys] + [pane.end for pane in shown]
    times += [] if lanes else [pane.start for pane in shown]
    if times:
        low, high = min(times), max(times)
        times += [time for time, _ in rows if low - (high - low) / 3 <= time <= high + (high - low) / 3]
    times = times or [time for time, _ in rows]
    right = 14 + 8 * lanes + 14 * (max(time for time, _ in rows) > max(times))  # room for a lane, and a far tick's time
    time = TimeAxis.around(times, width, run.trace.when, right=right)
    pitch = min((b - a for a, b in pairwise(sorted({pane.end for pane in shown}))), default=run.query.size)
    lane = min(max(0.72 * (run.query.slide or pitch) / time.ms(1), 1.5), 14) if lanes else 0
    return Frame(time, numbers, row_height, lane)


def _titles(panel: Panel, heading_lines: int, name_key: bool) -> Iterator[Mark]:
    frame = panel.frame
    lines = [*panel.outcome.heading, *[""] * heading_lines][:heading_lines]
    lines.append((f"{printable(panel.key, 12)}: " if name_key else "") + losses(panel))
    for at, text in enumerate(lines):
        y = frame.top - (10 + 15 * (len(lines) - 1 - at)) / frame.row_height
        style = "heading" if heading_lines and not at else "note"
        yield {"mark": style, "x": frame.time.x(frame.time.low), "y": round(y, 3), "text": text}


def losses(panel: Panel) -> str:
    if panel.outcome.state != "ok":
        return "failed: partial"
    verdicts = Counter(verdict for row, verdict in panel.verdicts.items() if panel.trace.keys[row - 1] == panel.key)
    short = {"dropped": "dropped", "partly counted": "partly", "pending": "pending"}
    lost = [f"{verdicts[verdict]} {word}" for verdict, word in short.items() if verdicts[verdict]]
    return f"{plural(verdicts.total(), 'row')}, " + (", ".join(lost) or "none dropped")


def _panels(marks: Sequence[Mark], frame: Frame, columns: int, trace: Trace) -> alt.FacetChart:
    def name(row: int) -> str:
        where = f"{printable(trace.partitions[row - 1], 8)} · " if trace.partitions and row <= len(trace) else ""
        return "flush" if row == trace.flush_step else f"{where}{row}"

    title = "arrival (partition · row)" if trace.partitions else "arrival (row)"
    axis = labelled([(frame.line(row), name(row)) for row in frame.rows], title=title)
    y = alt.Y("y:Q", scale=alt.Scale(domain=[frame.bottom, frame.top], nice=False, zero=False), axis=axis)
    drawn = layers(marks, frame.time.channel(), y)
    if "lit" in drawn:
        drawn["lit"] = drawn["lit"].transform_filter("isValid(hover.row) && indexof(datum.rows, hover.row[0]) >= 0")
    # One unseen target over every row, larger than its dot, so that a single selection serves them all.
    target = alt.Chart(name="rows").mark_circle(size=200, opacity=0, aria=False).transform_filter("isValid(datum.row)")
    target = target.encode(x=frame.time.channel(), y=y, tooltip="tip:N")
    panel = alt.layer(*drawn.values(), target, width=frame.time.width, height=frame.height)
    facet = alt.Facet("panel:O", header=alt.Header(labelExpr="''", labelFontSize=0, labelPadding=0, title=None))
    chart = panel.facet(facet, data=alt.NamedData("marks"), columns=columns, spacing={"row": 12, "column": 14})
    return chart
