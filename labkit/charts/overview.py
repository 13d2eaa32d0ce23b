"""The overview of a large trace: strips of bars along event time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import altair as alt
import numpy as np

from labkit.charts.axis import TimeAxis
from labkit.charts.figure import Figure, Mark, figure, layers
from labkit.compare.table import summary
from labkit.compare.zoom import worst_place
from labkit.words import plural, printable

if TYPE_CHECKING:
    from labkit.compare.comparison import Comparison

WIDTH, BARS, KEYS = 760, 190, 5
STRIP, HEADING = 34, 26  # pixels


class Strip(NamedTuple):
    name: str
    times: Any


def overview_chart(run: Comparison) -> Figure:
    trace, outcomes = run.trace, [outcome for outcome in run._drawn() if outcome.state == "ok"]
    times = np.array(trace.times)
    axis, beyond = _axis(times, run)
    lost = sorted({row for own in run._lost.values() for row in own})
    worst = Counter(trace.keys[row - 1] for row in lost).most_common(KEYS) if len(trace.key_names) > 1 else []

    def of(rows: Sequence[int]) -> Any:
        return times[np.array(rows, int) - 1]

    sections = [
        ("All rows", "volume", [Strip("", times)]),
        ("Rows lost, by engine", "lost", [Strip(" ".join(o.heading), of(run._lost[o.engine])) for o in outcomes]),
        (
            "Windows on which they differ",
            "differing",
            [Strip("", np.array([(g.start + g.end) // 2 for g in run._divergent], int))] * (len(outcomes) > 1),
        ),
        (
            f"Rows lost in any engine, on the {'worst ' * (len(worst) == KEYS)}keys",
            "lost",
            [Strip(printable(key, 24), of([row for row in lost if trace.keys[row - 1] == key])) for key, _ in worst],
        ),
    ]
    marks: list[Mark] = []
    top = 0
    for heading, style, strips in sections:
        top = _section(marks, heading, style, strips, axis, top) if strips else top

    notes = ["Lost rows are dropped or only partly counted. Each is drawn at its own time."]
    notes += [
        f"{plural(beyond, 'row')} far outside this range {'is' if beyond == 1 else 'are'} drawn at its edge."
    ] * bool(beyond)
    if lost or run._divergent:
        key, start, end = worst_place(run, None, None, None)
        notes.append(f"zoom() goes to key {printable(key, 40)}, {trace.when.span(start, end)}.")
    drawn = layers(marks, axis.channel(), alt.Y("y:Q", scale=None))
    view = alt.ViewBackground(stroke=None)
    chart = alt.LayerChart(
        data=alt.NamedData("overview"), layer=list(drawn.values()), width=WIDTH, height=top, view=view
    )
    return figure(
        [chart], {"overview": marks}, f"{run._title}: {summary(run)}", [" ".join(notes), *run._remarks()], WIDTH
    )


def _axis(times: Any, run: Comparison) -> tuple[TimeAxis, int]:
    """A few rows from the far past or future must not squash the rest."""
    low, high = np.quantile(times, [0.01, 0.99], method="nearest")
    near = times[(times >= low - (high - low) / 3) & (times <= high + (high - low) / 3)]
    return TimeAxis.around([int(near.min()), int(near.max())], WIDTH, run.trace.when, 2, 2), len(times) - len(near)


def _section(marks: list[Mark], heading: str, style: str, strips: Sequence[Strip], axis: TimeAxis, top: int) -> int:
    """Its strips share one scale. Returns where it ends."""
    edges = np.linspace(axis.low, axis.high, BARS + 1)
    counts = [np.histogram(np.clip(strip.times, axis.low, axis.high), edges)[0] for strip in strips]
    tallest = max(int(own.max()) for own in counts)
    left, right = axis.x(axis.low), axis.x(axis.high)
    marks.append({"mark": "column left", "x": left, "y": top + HEADING - 10, "text": heading})
    if tallest:
        marks.append({"mark": "note right", "x": right, "y": top + HEADING - 10, "text": f"tallest bar: {tallest:,}"})
    top += HEADING
    for strip, own in zip(strips, counts, strict=True):
        top += STRIP
        name = f"{strip.name}:  " * bool(strip.name) + f"{len(strip.times):,}"
        marks.append({"mark": "note right", "x": left, "y": top - 6, "text": name})
        marks.append({"mark": "separator", "x": left, "x2": right, "y": top, "y2": top})
        for at in np.flatnonzero(own).tolist():
            start, end = edges[at : at + 2].tolist()
            height = round(max((STRIP - 4) * int(own[at]) / tallest, 1.5), 1)
            tip = f"{own[at]:,} from {axis.when.span(round(start), round(end))}"
            place = {"x": axis.x(start), "x2": axis.x(end - axis.ms(0.6)), "y": top - height, "y2": top}
            marks.append({"mark": style, **place, "tip": tip})
    return top + 6
