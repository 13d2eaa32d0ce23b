"""The lifecycle timeline: event time runs right, steps run down, and each engine has a panel."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from numbers import Integral
from typing import TYPE_CHECKING

import altair as alt

from labkit.charts.figure import Figure, Mark, TimeAxis, chosen_keys, figure, layers, legend
from labkit.charts.panel import Facts, Frame, Panel
from labkit.compare.lives import Pane, panes
from labkit.compare.table import FLAG
from labkit.errors import BadInput
from labkit.query import Query, spell
from labkit.words import plural, printable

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
    first, last = _page(run, steps, len(bands))
    columns = len(outcomes) if len(bands) > 1 or len(outcomes) <= 6 else (len(outcomes) + 1) // 2
    # Lanes fire at nearly every step, so each line needs room for counts below it.
    row_height = 27 if has_lanes(query) else min(max(700 / ((last - first + 1) * len(bands)), 18), 27)
    panels = panels_of(run, bands, first, last, min(max(1000 // columns - 14, 196), 520), row_height)
    frame = panels[0].frame
    heading_lines = max(len(outcome.heading) for outcome in outcomes)
    marks: list[Mark] = []
    for number, panel in enumerate(panels):
        titles = _titles(panel, heading_lines if panel.key == bands[0] else 0, len(trace.key_names) > 1)
        marks += ({**mark, "panel": number} for mark in (*panel.marks(), *titles))

    notes = [*lane_note(query), *_warnings(run, bands, first, last), *run._remarks()]
    if len(bands) < len(trace.key_names) and keys is None:
        notes.append(f"The first {len(bands)} of {len(trace.key_names):,} keys (in Python, keys= chooses).")
    if first > 1 or last < len(trace):
        notes.append(f"Steps {first:,} to {min(last, len(trace)):,} of {len(trace):,} (in Python, steps= chooses).")
    width = max(columns * (frame.time.width + 14), 420)
    used = {mark["mark"] for mark in marks}
    key_chart, key_marks = legend(
        "lifecycle key", {name: meaning for name, meaning in LEGEND.items() if name in used}, width
    )
    parts = [_panels(marks, frame, columns, trace.flush_step), key_chart]
    chart = figure(parts, {"marks": marks, "lifecycle key": key_marks}, f"Each window's life: {query}", notes, width)
    hover = alt.PointSelectionConfig(type="point", fields=["row"], on="pointerover", clear="pointerout")
    chart.params = [alt.TopLevelSelectionParameter(name="hover", select=hover, views=["rows"])]
    return chart


def has_lanes(query: Query) -> bool:
    return query.windows_a_row > 1 or query.kind == "difference"


def lane_note(query: Query) -> list[str]:
    note = f"Windows overlap, so each is a lane just past its end. It covers the {spell(query.size, ' ')} before."
    return [note] * has_lanes(query)


def panels_of(
    run: Comparison, keys: Sequence[str], first: int, last: int, width: int, row_height: float
) -> list[Panel]:
    """For each key, a panel for each engine that has something to show."""
    trace, outcomes = run.trace, run._drawn()
    lives = [
        (key, o, [p for p in panes(o, trace, key, last) if p.until.row >= first]) for key in keys for o in outcomes
    ]
    shown = [pane for _, _, own in lives for pane in own]
    if len(shown) > MAX_PANES:
        raise BadInput(f"That is {len(shown):,} panes to draw; the limit is {MAX_PANES:,}. Draw fewer keys or steps.")
    frame = _frame(run, keys, shown, first, last, width, row_height)
    facts = {outcome.engine: _facts(run, outcome.engine, first, last) for outcome in outcomes}
    return [Panel(frame, trace, outcome, key, own, facts[outcome.engine]) for key, outcome, own in lives]


def _facts(run: Comparison, engine: str, first: int, last: int) -> Facts:
    if engine not in run._ran:
        return Facts({}, {}, ())
    verdicts = run._verdicts[engine]
    reasons = run._explainer.reasons(engine, {row: verdicts[row] for row in range(first, last + 1) if row in verdicts})
    return Facts(verdicts, reasons, {(r.step, r.start, r.end, r.key) for r in run._explainer.flags[engine]})


def _warnings(run: Comparison, keys: Sequence[str], first: int, last: int) -> list[str]:
    flags = (item for own in run._explainer.flags.values() for item in own.items())
    sentences = (f"{FLAG} {flag.sentence}" for r, flag in flags if r.key in keys and first <= r.step <= last)
    return list(dict.fromkeys(sentences))[:4]


def _page(run: Comparison, steps: tuple[int, int] | None, bands: int) -> tuple[int, int]:
    """The first and last line. The flush has one if the page reaches the end of the trace."""
    rows = len(run.trace)
    steps = (1, DEFAULT_STEPS // (1 + (bands > 2))) if steps is None else steps
    whole = isinstance(steps, Sequence) and [isinstance(step, Integral) for step in steps] == [True, True]
    if not (whole and 1 <= steps[0] <= min(steps[1], rows)):
        raise BadInput(f"steps is (first, last), from 1 to {rows:,}, not {steps!r}.")
    first, last = map(int, steps)
    if (min(last, rows) - first + 1) * bands > MAX_ROWS:
        raise BadInput(f"That is past the limit of {MAX_ROWS:,} steps times keys in one chart. Choose fewer.")
    return first, rows + run.query.flush if last >= rows else last


def _frame(
    run: Comparison, keys: Sequence[str], shown: Sequence[Pane], first: int, last: int, width: int, row_height: float
) -> Frame:
    """The axis covers these keys' rows and windows, and ticks only if they are near: a far one sits at the edge."""
    rows = list(zip(run.trace.times, run.trace.keys, strict=True))[first - 1 : last]
    lanes = has_lanes(run.query)
    times = [time for time, key in rows if key in keys] + [pane.end for pane in shown]
    times += [] if lanes else [pane.start for pane in shown]
    if times:
        low, high = min(times), max(times)
        times += [time for time, _ in rows if low - (high - low) / 3 <= time <= high + (high - low) / 3]
    times = times or [time for time, _ in rows]
    right = 14 + 8 * lanes + 14 * (max(time for time, _ in rows) > max(times))  # room for a lane, and a far tick's time
    time = TimeAxis.around(times, width, right=right)
    pitch = min((b - a for a, b in pairwise(sorted({pane.end for pane in shown}))), default=run.query.size)
    lane = min(max(0.72 * (run.query.slide or pitch) / time.ms(1), 1.5), 14) if lanes else 0
    return Frame(time, first, last, row_height, lane)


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
    verdicts = Counter(
        panel.verdicts[row] for row in panel.rows if panel.key and panel.trace.keys[row - 1] == panel.key
    )
    short = {"dropped": "dropped", "partly counted": "partly", "pending": "pending"}
    lost = [f"{verdicts[verdict]} {word}" for verdict, word in short.items() if verdicts[verdict]]
    return f"{plural(verdicts.total(), 'row')}, " + (", ".join(lost) or "none dropped")


def _panels(marks: Sequence[Mark], frame: Frame, columns: int, flush_step: int) -> alt.FacetChart:
    axis = alt.Axis(
        title="arrival (row)",
        values=list(range(frame.first, frame.last + 1)),
        labelExpr=f"datum.value == {flush_step} ? 'flush' : datum.value",
        labelOverlap=False,
    )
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
