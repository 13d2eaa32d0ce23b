"""The marks of one lifecycle panel: one engine, one key."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from labkit.charts.axis import TimeAxis
from labkit.charts.figure import Mark
from labkit.charts.theme import text_width
from labkit.compare.clocks import Clock
from labkit.compare.lives import Moment, Pane
from labkit.compare.table import FLAG
from labkit.query import UNITS
from labkit.steplog import Emission, Outcome
from labkit.trace import Trace
from labkit.words import listing, printable

# A row and the clock that it moves sit on the step's line. What the step emits is drawn just below that, and what it
# retracts just above, so that none hides another.
FIRING = 0.32

Box = tuple[float, float, float, float]  # left, top, right, bottom in pixels


@dataclass(frozen=True)
class Frame:
    """What every panel shares."""

    time: TimeAxis
    rows: Sequence[int]  # a line each; the last may be the flush
    row_height: float
    lane: float  # in pixels; 0 unless windows overlap, and are drawn as lanes at their ends

    @property
    def top(self) -> float:
        return self.rows[0] - 0.7

    @property
    def bottom(self) -> float:
        return self.line(self.rows[-1]) + FIRING + 19 / self.row_height

    @property
    def height(self) -> float:
        return (self.bottom - self.top) * self.row_height

    def line(self, row: int) -> float:
        """A row's own number, unless rows are left out. One that is left out falls between two lines."""
        if isinstance(self.rows, range) and row in self.rows:
            return row
        return self.rows[0] + bisect_left(self.rows, row) - 0.5 * (row not in self.rows)

    def y(self, moment: Moment) -> float:
        if not self.rows[0] <= moment.row <= self.rows[-1]:
            return self.top if moment.row < self.rows[0] else self.bottom
        return self.line(moment.row) + FIRING * moment.ends_step

    def span(self, start: int, end: int) -> tuple[float, float]:
        """Where a window is drawn, in ms. Never so narrow that it cannot be seen."""
        if self.lane:
            return end + self.time.ms(1), end + self.time.ms(1 + self.lane)
        spare = max(self.time.ms(4) - (end - start), 0) / 2
        return start - spare, end + spare


class Facts(NamedTuple):
    """What the comparison knows of one engine and key."""

    emissions: Sequence[Emission]
    clock: Clock
    panes: Sequence[Pane]
    in_view: Callable[[int, int], bool]  # of a window's start and end
    verdicts: Mapping[int, str]
    reasons: Mapping[int, str]
    flagged: Container[tuple[int, int, int, str]]  # step, start, end, key


class Panel:
    def __init__(self, frame: Frame, trace: Trace, outcome: Outcome, key: str, facts: Facts) -> None:
        self.frame, self.trace, self.outcome, self.key = frame, trace, outcome, key
        self.panes, self.facts, self.verdicts = facts.panes, facts, facts.verdicts
        self.rows = frame.rows[:-1] if frame.rows[-1] == trace.flush_step else frame.rows
        self._drawn = frozenset(self.rows)
        self.emissions = [emission for emission in facts.emissions if emission.step in frame.rows]
        # By line: what a label should not cover, and how much that would matter.
        self.taken: dict[int, list[tuple[Box, float]]] = defaultdict(list)

    def marks(self) -> list[Mark]:
        """Labels come last, to go where nothing else is."""
        parts = (self._batches, self._panes, self._clock, self._emissions, self._pips, self._rows, self._labels)
        return [mark for part in parts for mark in part()]

    def _shape(
        self, name: str, xs: tuple[float, float], ys: tuple[float, float], weight: float = 0, **more: object
    ) -> Mark:
        time = self.frame.time
        if weight:
            self._occupy(xs, ys, weight)
        return {"mark": name, "x": time.x(xs[0]), "x2": time.x(xs[1]), "y": ys[0], "y2": ys[1], **more}

    def _occupy(self, xs: tuple[float, float], ys: tuple[float, float], weight: float) -> None:
        (left, top), (right, bottom) = self._pixels(xs[0], ys[0]), self._pixels(xs[1], ys[1])
        self._take((left - 1, top - 1, right + 1, bottom + 1), weight)

    def _take(self, box: Box, weight: float) -> None:
        height = self.frame.row_height
        for line in range(round(box[1] / height), round(box[3] / height) + 1):
            self.taken[line].append((box, weight))

    def _point(self, name: str, time: float, y: float, radius: float, **more: object) -> Mark:
        left, top = self._pixels(time, y)
        self._take((left - radius, top - radius, left + radius, top + radius), 10)
        return {"mark": name, "x": self.frame.time.x(time), "y": y, **more}

    def _pixels(self, time: float, y: float) -> tuple[float, float]:
        return self.frame.time.pixel(time), y * self.frame.row_height

    def _label(self, window: Pane | Emission) -> str:
        return self.outcome.rules.label(*self.trace.when.ends(window.start, window.end))

    def _batches(self) -> Iterator[Mark]:
        for _, members in groupby(self.rows, lambda row: self.trace.steps[row - 1]):
            first, *rest = map(self.frame.line, members)
            if rest:
                yield self._shape("batch", (self.frame.time.low, self.frame.time.high), (first - 0.45, rest[-1] + 0.45))

    def _panes(self) -> Iterator[Mark]:
        for pane in self.panes:
            ys = (self.frame.y(pane.since), self.frame.y(pane.until))
            tip = f"{self._label(pane)} {'is ' * (pane.state == 'open')}{pane.state}"
            xs = self.frame.span(pane.start, pane.end)
            yield self._shape(pane.state, xs, ys, tip=tip)
            yield self._shape("lit", xs, ys, rows=sorted(pane.rows.intersection(self._drawn)))
            for x in xs * (pane.state == "lingers" and not self.frame.lane):
                self._occupy((x, x), ys, 1)

    def _clock(self) -> Iterator[Mark]:
        """Where the clock is stream time, windows fire a grace period behind it, so that line is drawn too."""
        yield from self._staircase("clock", 0)
        time, first = self.frame.time, self.facts.clock.before(self.frame.rows[0])
        if first is not None and first > time.high:  # in a zoom, it may be out of sight from the start
            y = self.frame.line(self.frame.rows[-1]) + FIRING + 11 / self.frame.row_height
            yield self._point("far", time.high - time.ms(4), y, 0, text=f"clock: past {time.when(first)} →")
        if (grace := self.outcome.rules.clock_lead) > 0:
            yield from self._staircase("less grace", grace)

    def _staircase(self, name: str, behind: int) -> Iterator[Mark]:
        frame, time, own = self.frame, self.frame.time, self.facts.clock
        moves: list[tuple[float, int]] = []
        for row in frame.rows:  # a row that is not drawn may have moved it too
            above = frame.top if row == frame.rows[0] else frame.line(row) - 0.5
            for y, reading in ((above, own.before(row)), (frame.line(row), own.by_step.get(row))):
                if reading is not None and (not moves or reading - behind != moves[-1][1]):
                    moves.append((y, reading - behind))
        last = frame.rows[-1] if self.outcome.state == "ok" else max(own.steps, default=0)
        ended, flushed = frame.line(last), last == self.trace.flush_step
        for (since, clock), (until, following) in zip(moves, [*moves[1:], (ended, None)], strict=False):
            tip = f"clock{' less grace' * bool(behind)}: {time.when(clock)}"
            if time.low <= clock <= time.high:
                yield self._shape(name, (clock, clock), (since, until), 2, tip=tip)
            reach = time.high if following is None and flushed else following
            if reach is not None and clock < time.high and reach > time.low:
                yield self._shape(name, (clock, reach), (until, until), 3, tip=tip)

    def _emissions(self) -> Iterator[Mark]:
        for emission in self.emissions:
            xs = self.frame.span(emission.start, emission.end)
            if emission.retracts:
                y = self.frame.line(emission.step) - FIRING
                yield self._shape("retracted", xs, (y, y), 10, tip=f"{self._label(emission)} is retracted")
                continue
            y = self.frame.line(emission.step) + FIRING
            yield self._shape("emitted", xs, (y, y), 10, tip=self._tip(emission))
            if not self.frame.lane:
                for bracket, x in zip(self.outcome.rules.brackets, xs, strict=True):
                    yield self._point(bracket, x, y, 2)

    def _tip(self, emission: Emission) -> str:
        rows = listing(emission.rows, most=20) or "none"
        total = self.trace.amount(emission.units)
        return f"{self._label(emission)}: count {len(emission.rows)}, total {total}, rows {rows}"

    def _pips(self) -> Iterator[Mark]:
        """A row's dot is not inside its lanes, so a pip in each says that it went there."""
        if self.frame.lane < 3.5:
            return
        query, middle = self.outcome.rules.query, self.frame.time.ms(1 + self.frame.lane / 2)
        ends = {(row, pane.end) for pane in self.panes for row in pane.rows if row in self.rows}
        for row, end in sorted(ends):
            yield self._point("taken", end + middle, self.frame.line(row), 2)
        for row in self.rows:
            if self.verdicts.get(row) == "partly counted" and self.trace.keys[row - 1] == self.key:
                for start in self.outcome.rules.starts(self.trace.times[row - 1]):
                    if (row, start + query.size) not in ends and self.facts.in_view(start, start + query.size):
                        yield self._point("refused", start + query.size + middle, self.frame.line(row), 2)

    def _rows(self) -> Iterator[Mark]:
        axis = self.frame.time
        for row in self.rows:
            clock, line = self.facts.clock.before(row), self.frame.line(row)
            time, key = self.trace.times[row - 1], self.trace.keys[row - 1]
            verdict = self.verdicts.get(row, "pending")
            behind = clock is not None and time < clock - self.outcome.rules.clock_lead
            name = "tick" if not key else "other key" if key != self.key else verdict
            name = "late" if name == "counted" and behind else name
            what = f"key {printable(key, 40)}" + f", {verdict}" * (row in self.verdicts) if key else "a tick"
            what += f": {self.facts.reasons[row]}" if row in self.facts.reasons else ""
            where = f"partition {printable(self.trace.partitions[row - 1], 40)}, " if self.trace.partitions else ""
            yield self._point(name, time, line, 5, row=row, tip=f"row {row}: time {axis.when(time)}, {where}{what}")
            if time > axis.high and time < 10**7 and name != "other key":
                text = f"{(time - axis.origin) / UNITS[axis.unit]:.7g}"
                y = line - 9 / self.frame.row_height
                yield self._point("far", axis.high - axis.ms(6), y, 0, text=text)
                right, middle = self._pixels(axis.high, y)
                self._take((right - 6 - text_width(text, 10), middle - 5, right, middle + 5), 10)

    def _labels(self) -> Iterator[Mark]:
        """Each count goes to the free place nearest its line. With no free place, the tooltip still has it."""
        axis, height = self.frame.time, self.frame.row_height
        for emission in {e[:3]: e for e in self.emissions if not e.retracts}.values():
            at = int(self.frame.line(emission.step))
            line = (at + FIRING) * height
            near = {item for step in range(at, at + 3) for item in self.taken[step]}
            options = []
            for rank, text, x, y in self._places(emission, line):
                half = text_width(text, 10.5) / 2 + (0.3 if self.frame.lane else 2)
                box = (x - half, y - 4.5, x + half, y + 4.5)
                if box[0] >= 0 and box[2] <= axis.width:
                    cost = sum(weight for other, weight in near if _overlap(box, other))
                    options.append((cost + rank, cost, text, x, y, box))
            if options and min(options)[0] < 10:
                _, cost, text, x, y, box = min(options)
                self._take(box, 10)
                place = {"x": axis.x(axis.low + axis.ms(x)), "y": round(y / height, 3), "text": text}
                place["step"] = emission.step
                if cost:
                    yield {"mark": "halo", **place}
                yield {"mark": "count", **place, "tip": self._tip(emission)}

    def _places(self, emission: Emission, line: float) -> Iterator[tuple[float, str, float, float]]:
        """(rank, text, x, y). A session's label has its bounds if there is room, as the grid does not give them."""
        left, right = map(self.frame.time.pixel, self.frame.span(emission.start, emission.end))
        middle = (left + right) / 2
        count = str(len(emission.rows)) + (FLAG if self.frame.lane else f" {FLAG}") * (
            emission[:4] in self.facts.flagged
        )
        if self.frame.lane:
            yield from [(0, count, middle, line + 8), (0.1, count, middle, line + 18)]
            return
        full = f"{self._label(emission)} = {count}"
        session = self.outcome.rules.query.kind == "session"
        for penalty, text in [(0, full), (1.8, count)] if session and len(full) < 19 else [(0, count)]:
            half = text_width(text, 10.5) / 2
            places = [(middle, line + 9), (left + half + 4, line + 10), (right - half - 4, line + 10)]
            places += [(right + half + 7, line), (left - half - 7, line)] * session + [(middle, line - 8)]
            yield from ((penalty + rank / 10, text, x, y) for rank, (x, y) in enumerate(places))


def _overlap(a: Box, b: Box) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]
