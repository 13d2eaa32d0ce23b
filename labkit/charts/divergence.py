"""The divergence timeline: one line a window, its span, then each engine's count."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import altair as alt

from labkit.charts.axis import TimeAxis
from labkit.charts.figure import Figure, Mark, canvas, chosen_keys, figure, layers, legend
from labkit.charts.theme import text_width
from labkit.compare.groups import Group
from labkit.compare.results import Result
from labkit.compare.table import FLAG, MARK, MAX_LINES, page, summary
from labkit.errors import BadInput
from labkit.explain.wording import title
from labkit.steplog import Outcome
from labkit.words import listing, printable

if TYPE_CHECKING:
    from labkit.compare.comparison import Comparison

LINE, CAUSE_LINE = 22, 14  # pixels
LEGEND = {
    "span": "no difference",
    "differing span": "engines differ",
    "closed end": "closed end",
    "open end": "open end",
    "differs": f"{MARK} where engines part ways",
}

Line = dict[str, Result]  # by engine: the results that have one start and end


class Layout(NamedTuple):
    time: TimeAxis
    spans: list[Mark]  # on the time axis
    cells: list[Mark]  # in pixels, to its right
    cells_width: float
    height: float
    notes: list[str]


def divergence_chart(run: Comparison, keys: Iterable[str] | None) -> Figure:
    time, spans, cells, cells_width, height, notes = layout(run, keys, 320)
    drawn = layers(spans, time.channel(), alt.Y("y:Q", scale=None))
    left = alt.LayerChart(data=alt.NamedData("spans"), layer=list(drawn.values()), width=time.width, height=height)
    width = time.width + cells_width
    used = {mark["mark"] for mark in (*spans, *cells)}
    key_chart, key_marks = legend(
        "divergence key", {name: text for name, text in LEGEND.items() if name in used}, width
    )
    parts = [alt.hconcat(left, canvas("cells", cells, cells_width, height), spacing=6), *[key_chart] * bool(key_marks)]
    data = {"spans": spans, "cells": cells, "divergence key": key_marks}
    return figure(parts, data, f"{run._title}: {summary(run)}", [*notes, *run._remarks()], width)


def layout(run: Comparison, keys: Iterable[str] | None, time_width: int) -> Layout:
    outcomes = [outcome for outcome in run._drawn() if outcome.state == "ok"]
    if not outcomes:
        raise BadInput("No engine ran to the end, so there is nothing to compare. See status.")
    chosen = set(chosen_keys(run.trace, keys))
    groups, cut = page([group for group in run._groups if group.key in chosen], run._ran, MAX_LINES)
    time = TimeAxis.around(
        [t for group in groups for t in (group.start, group.end)], time_width, run.trace.when, 14, 14
    )
    column = max(text_width(line, 11.5) for outcome in outcomes for line in _heading(outcome)) + 10
    centres = {outcome.engine: (at + 0.5) * column for at, outcome in enumerate(outcomes)}

    spans: list[Mark] = []
    cells = list(_headings(outcomes, centres))
    right_edge = column * len(centres)
    top = 0
    for group in groups:
        if top:
            spans.append({"mark": "separator", "x": time.x(time.low), "x2": time.x(time.high), "y": top, "y2": top})
            cells.append({"mark": "separator", "x": 0, "x2": right_edge, "y": top, "y2": top})
        name = f"{printable(group.key, 24)}:  " * (len(run.trace.key_names) > 1)
        for line in _lines(group):
            y = top + LINE / 2
            odd = [engine for engine in run._ran if _stands_out(group, line, engine, run._ran)]
            spans += _spans(line, outcomes, bool(odd), time, y, name)
            for engine, x in centres.items():
                result = line.get(engine)
                cells += _cell(result, engine in odd, bool(result and run._flag(engine, result)), x, y, column)
            causes = _causes(run, group, odd)
            for at, (text, tip) in enumerate(causes.items()):
                cells.append({"mark": "cause", "x": right_edge + 8, "y": y + at * CAUSE_LINE, "text": text, "tip": tip})
            top += LINE + CAUSE_LINE * max(len(causes) - 1, 0)

    height = max(top, LINE)
    if any(mark["mark"] == "cause" for mark in cells):
        depth = max(len(_heading(outcome)) for outcome in outcomes)
        cells.append({"mark": "column left", "x": right_edge + 8, "y": 4 - 14 * depth, "text": "Cause"})
    spans = spans or [{"mark": "note", "x": time.x(time.low + time.ms(8)), "y": LINE / 2, "text": "No window fired."}]
    warnings = dict.fromkeys(f"{FLAG} {each}" for group in groups for each in run._explainer.warnings(group))
    return Layout(time, spans, cells, right_edge, height, [*list(warnings)[:4], *[cut] * bool(cut)])


def _heading(outcome: Outcome) -> list[str]:
    ends = [outcome.rules.label("start", "end")] * (outcome.rules.query.kind != "session")
    return [outcome.title, outcome.edition, *outcome.options, *ends]


def _headings(outcomes: Sequence[Outcome], centres: dict[str, float]) -> Iterator[Mark]:
    depth = max(len(_heading(outcome)) for outcome in outcomes)
    for outcome in outcomes:
        for at, text in enumerate(_heading(outcome)):
            y = 4 - 14 * (depth - at)
            yield {"mark": "cell" if at else "column", "x": centres[outcome.engine], "y": y, "text": text, "tip": text}


def _lines(group: Group) -> list[Line]:
    """Engines that label a session differently get a line for each label, in the order that they first fired."""
    lines: dict[tuple[int, int], Line] = {}
    for engine, results in group.results.items():
        for result in results:
            lines.setdefault((result.start, result.end), {})[engine] = result
    return [lines[at] for at in sorted(lines, key=lambda at: (min(r.step for r in lines[at].values()), at))]


def _spans(
    line: Line, outcomes: Sequence[Outcome], differs: bool, time: TimeAxis, y: float, key: str
) -> Iterator[Mark]:
    """A bar for each way in which the engines on this line close their ends."""
    _, start, end, *_ = next(iter(line.values()))
    ways: dict[str, list[str]] = {}
    for outcome in outcomes:
        if outcome.engine in line:
            ways.setdefault(outcome.rules.brackets, []).append(outcome.engine)
    yield {"mark": "note right", "x": time.x(time.low), "y": y, "text": key + time.when.span(start, end)}
    for at, (ends, engines) in enumerate(sorted(ways.items(), reverse=True)):
        level = y + 8 * (at - (len(ways) - 1) / 2)
        tip = f"{ends[0]}{', '.join(time.when.ends(start, end))}{ends[1]} in {listing(engines)}"
        place = {"x": time.x(start), "x2": time.x(end), "y": level, "y2": level}
        yield {"mark": "differing span" if differs else "span", **place, "tip": tip}
        for bracket, edge in zip(ends, (start, end), strict=True):
            yield {"mark": "closed end" if bracket in "[]" else "open end", "x": time.x(edge), "y": level, "tip": tip}


def _stands_out(group: Group, line: Line, engine: str, engines: Sequence[str]) -> bool:
    """Whether this is a line where an outlier parts from the usual: it has other rows here, or only lacks these."""
    if engine not in group.outliers(engines):
        return False
    usual = group.usual(engines)
    if engine in line:
        return line[engine].rows not in usual
    own = group.holding(engine)
    return own <= usual and any(result.rows not in own for result in line.values())


def _causes(run: Comparison, group: Group, odd: Sequence[str]) -> dict[str, str]:
    """Each cause on a line, with its explanation. Where there are several, each says whose it is."""
    usual = group.camps(run._ran)[0]
    accounts = {engine: run._explainer.account(group).by_engine[engine] for engine in odd}
    engines: dict[str, list[str]] = {}
    for engine in [engine for engine in odd if engine not in usual] or odd:
        for cause in accounts[engine].cause.split("; "):
            engines.setdefault(cause, []).append(engine)
    return {
        f"{listing(run._explainer.names[e] for e in own)}: " * (len(engines) > 1) + title(cause): accounts[
            own[0]
        ].explanation
        for cause, own in engines.items()
    }


def _cell(result: Result | None, odd: bool, flagged: bool, x: float, y: float, width: float) -> Iterator[Mark]:
    if odd:
        yield {"mark": "differs", "x": x - width / 2 + 1, "x2": x + width / 2 - 1, "y": y - 10, "y2": y + 10}
    if result:
        tip = f"rows {listing(result.rows, most=20)}, at step {result.step}" + ", superseded" * result.superseded
        text = f"{MARK} " * odd + str(len(result.rows)) + f" {FLAG}" * flagged
        yield {"mark": "differing cell" if odd else "cell", "x": x, "y": y, "text": text, "tip": tip}
    elif odd:
        yield {"mark": "differing cell", "x": x, "y": y, "text": f"{MARK} none", "tip": "no result"}
