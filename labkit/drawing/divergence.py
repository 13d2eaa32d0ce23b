"""The divergence timeline: one line a window, its span, then each engine's count."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from labkit.analysis import Analysis, Group
from labkit.analysis.flags import FLAG
from labkit.core import BadInput, Emission, listing, printable
from labkit.drawing.axis import TimeAxis
from labkit.drawing.table import MARK, MAX_LINES, page
from labkit.drawing.theme import Mark, text_width
from labkit.model import CAUSES, Outcome

LINE, CAUSE_LINE = 22, 14  # pixels
LEGEND = {
    "span": "no difference",
    "differing span": "engines differ",
    "closed end": "closed end",
    "open end": "open end",
    "differs": f"{MARK} where engines part ways",
}
_ENDS = {"[": "closed end", "]": "closed end", "(": "open end", ")": "open end"}

Line = dict[str, Emission]  # by engine: the results that have one start and end


class Layout(NamedTuple):
    time: TimeAxis
    spans: list[Mark]  # on the time axis
    cells: list[Mark]  # in pixels, to its right
    cells_width: float
    height: float
    notes: list[str]


def layout(run: Analysis, keys: Collection[str], time_width: int) -> Layout:
    run.drawable()
    if not run.finished:
        raise BadInput("No engine ran to the end, so there is nothing to compare. See status.")
    groups, cut = page([group for group in run.groups if group.key in keys], MAX_LINES)
    edges = [edge for group in groups for edge in (group.start, group.end)]
    time = TimeAxis.around(edges, time_width, run.trace.when, 14, 14)
    headings = {engine: _heading(outcome) for engine, outcome in run.finished.items()}
    column = max(text_width(line, 11.5) for heading in headings.values() for line in heading) + 10
    centres = {engine: (at + 0.5) * column for at, engine in enumerate(headings)}
    heading_top, right_edge = 4 - 14 * max(map(len, headings.values())), column * len(centres)

    spans: list[Mark] = []
    cells: list[Mark] = [
        {
            "mark": "cell" if at else "column",
            "x": centres[engine],
            "y": heading_top + 14 * at,
            "text": text,
            "tip": text,
        }
        for engine, heading in headings.items()
        for at, text in enumerate(heading)
    ]
    top = 0
    for group in groups:
        if top:
            spans.append({"mark": "separator", "x": time.x(time.low), "x2": time.x(time.high), "y": top, "y2": top})
            cells.append({"mark": "separator", "x": 0, "x2": right_edge, "y": top, "y2": top})
        for line in _lines(group):
            y = top + LINE / 2
            odd = [engine for engine in group.outliers if _stands_out(group, line, engine)]
            spans += _spans(run, line, "differing span" if odd else "span", time, y)
            for engine, x in centres.items():
                if engine in odd:
                    box = {"x": x - column / 2 + 1, "x2": x + column / 2 - 1, "y": y - 10, "y2": y + 10}
                    cells.append({"mark": "differs", **box})
                if engine in odd or engine in line:
                    cells.append({**_cell(run, engine, line.get(engine), engine in odd), "x": x, "y": y})
            causes = _causes(run, group, odd)
            for at, (text, tip) in enumerate(causes.items()):
                cells.append({"mark": "cause", "x": right_edge + 8, "y": y + at * CAUSE_LINE, "text": text, "tip": tip})
            top += LINE + CAUSE_LINE * max(len(causes) - 1, 0)

    if any(mark["mark"] == "cause" for mark in cells):
        cells.append({"mark": "column left", "x": right_edge + 8, "y": heading_top, "text": "Cause"})
    spans = spans or [{"mark": "note", "x": time.x(time.low + time.ms(8)), "y": LINE / 2, "text": "No window fired."}]
    warnings = dict.fromkeys(f"{FLAG} {each}" for group in groups for each in run.warnings(group))
    return Layout(time, spans, cells, right_edge, max(top, LINE), [*list(warnings)[:4], *cut])


def _heading(outcome: Outcome) -> list[str]:
    heading = [outcome.engine.title, outcome.edition, *outcome.options]
    if not outcome.rules.windowing.merges:
        heading.append(outcome.rules.windowing.label("start", "end"))
    return heading


def _lines(group: Group) -> list[Line]:
    """Engines that label a session differently get a line for each label, in the order that they first fired."""
    lines: dict[tuple[int, int], Line] = {}
    for engine, results in group.results.items():
        for result in results:
            lines.setdefault((result.start, result.end), {})[engine] = result
    return [lines[at] for at in sorted(lines, key=lambda at: (min(each.step for each in lines[at].values()), at))]


def _spans(run: Analysis, line: Line, style: str, time: TimeAxis, y: float) -> Iterator[Mark]:
    """A bar for each way in which the engines on this line close their ends."""
    key, start, end = next(iter(line.values())).window
    name = time.when.span(start, end)
    if len(run.trace.key_names) > 1:
        name = f"{printable(key, 24)}:  {name}"
    yield {"mark": "note right", "x": time.x(time.low), "y": y, "text": name}
    ways: dict[str, list[str]] = {}  # by label
    for engine in line:
        ways.setdefault(run.outcomes[engine].rules.windowing.label(*time.when.ends(start, end)), []).append(engine)
    for at, (label, engines) in enumerate(sorted(ways.items(), reverse=True)):
        level, tip = y + 8 * (at - (len(ways) - 1) / 2), f"{label} in {listing(engines)}"
        yield {"mark": style, "x": time.x(start), "x2": time.x(end), "y": level, "y2": level, "tip": tip}
        for bracket, edge in ((label[0], start), (label[-1], end)):
            if bracket in _ENDS:
                yield {"mark": _ENDS[bracket], "x": time.x(edge), "y": level, "tip": tip}


def _stands_out(group: Group, line: Line, outlier: str) -> bool:
    """Whether this is a line where an outlier parts from the usual: it has other rows here, or only lacks these."""
    if outlier in line:
        return line[outlier].rows not in group.usual
    own = group.holdings[outlier]
    return own <= group.usual and any(result.rows not in own for result in line.values())


def _causes(run: Analysis, group: Group, odd: Sequence[str]) -> dict[str, str]:
    """Each cause on a line, with its explanation. Where there are several, each says whose it is."""
    accounts = {engine: run.explainer.account(group).by_engine[engine] for engine in odd}
    engines: dict[str, list[str]] = {}
    for engine in [engine for engine in odd if engine not in group.camps[0]] or odd:
        for cause in accounts[engine].cause.split("; "):
            engines.setdefault(cause, []).append(engine)
    found = {}
    for cause, own in engines.items():
        title = " + ".join(CAUSES[axis].title if axis in CAUSES else axis for axis in cause.split(" + "))
        if len(engines) > 1:
            title = f"{listing(run.explainer.names[engine] for engine in own)}: {title}"
        found[title] = accounts[own[0]].explanation
    return found


def _cell(run: Analysis, engine: str, result: Emission | None, odd: bool) -> Mark:
    text, tip = "none", "no result"
    if result:
        text, tip = str(result.count), f"rows {listing(result.rows, most=20)}, at step {result.step}"
    if result in run.flags[engine]:
        text += f" {FLAG}"
    if result in run.results[engine].superseded:
        tip += ", superseded"
    return {"mark": "differing cell" if odd else "cell", "text": f"{MARK} {text}" if odd else text, "tip": tip}
