"""A comparison narrowed to one key and a range of event time. Its clocks are those of the whole trace."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from labkit.compare.comparison import Comparison
from labkit.compare.results import Result
from labkit.dates import When
from labkit.errors import BadInput
from labkit.explain.explainer import Explainer
from labkit.model.profile import Profile
from labkit.steplog import StepLog
from labkit.trace import Trace
from labkit.words import listing, printable

if TYPE_CHECKING:
    import altair as alt

MAX_LINES = 30


class Zoom(Comparison):
    """Its tables and charts hold only the windows in view. Rows keep their numbers."""

    def __init__(self, whole: Comparison, key: str | None, start: When | None, end: When | None) -> None:
        self._whole: Comparison = whole._whole if isinstance(whole, Zoom) else whole
        super().__init__(whole.trace, whole.query, whole._outcomes.values())
        trace, size = self.trace, self.query.size
        if key is not None and key not in trace.key_names:
            raise BadInput(f"The trace has no key {key!r}. It has {listing(map(repr, trace.key_names))}.")
        low, high = (None if when is None else trace.when.read(when, "A zoom's bound") for when in (start, end))
        if low is not None and high is not None and low >= high:
            raise BadInput(f"A zoom's start must be before its end, unlike {trace.when.span(low, high)}.")
        if low is not None or high is not None:
            low, high = low if low is not None else high - size, high if high is not None else low + size  # type: ignore[operator]
        self.key, self.start, self.end = worst_place(self._whole, key, low, high)
        if not self._rows:
            raise BadInput(f"Key {self.key!r} has no row from {trace.when.span(self.start, self.end)}.")

    def shrink(self, a: str | Profile | None = None, b: str | Profile | None = None, *, cache: bool = True) -> Trace:
        """The few rows that make two engines differ here, as `labkit.shrink` gives them.

        By default, the first two that differ. If none do, an engine that loses a row, against its ideal.
        """
        from labkit.search.nearby import shrink_nearby

        return shrink_nearby(self, a, b, cache)

    def lifecycle_chart(
        self, *, keys: Iterable[str] | None = None, steps: tuple[int, int] | None = None
    ) -> alt.VConcatChart:
        """Each window's life. With many rows it draws a sample, in which each kind of fate has its share."""
        if keys is not None or steps is not None:
            raise BadInput("A zoom has its key and rows already. Zoom again for others.")
        return super().lifecycle_chart(keys=[self.key])

    def _in_view(self, start: int, end: int) -> bool:
        closed = self.query.kind != "tumbling" and self.query.kind != "hopping"
        return start < self.end and end + closed > self.start

    @cached_property
    def _results(self) -> dict[str, list[Result]]:
        if self.query.kind == "session":  # a whole group, though one engine's session in it is out of range
            groups = [g for g in self._whole._groups if g.key == self.key and self._in_view(g.start, g.end)]
            return {engine: [r for g in groups for r in g.results.get(engine, ())] for engine in self._outcomes}
        return {
            engine: [r for r in own if r.key == self.key and self._in_view(r.start, r.end)]
            for engine, own in self._whole._results.items()
        }

    @cached_property
    def _rows(self) -> list[int]:
        """The key's rows that are in range or in a window in view."""
        shown = [result for own in self._results.values() for result in own]
        low, high = min([self.start, *(r.start for r in shown)]), max([self.end, *(r.end for r in shown)])
        rows = enumerate(zip(self.trace.keys, self.trace.times, strict=True), 1)
        inside = {row for row, (key, time) in rows if key == self.key and low <= time < high}
        return sorted(inside.union(*(result.rows for result in shown)))

    @cached_property
    def _verdicts(self) -> dict[str, dict[int, str]]:
        return {engine: {row: own[row] for row in self._rows} for engine, own in self._whole._verdicts.items()}

    @cached_property
    def _explainer(self) -> Explainer:
        return self._whole._explainer

    @cached_property
    def _logs(self) -> dict[str, StepLog]:
        rows, logs = set(self._rows), {}
        for engine, outcome in self._outcomes.items():
            own = [e for e in outcome.log.emissions if e.key == self.key]
            if self.query.kind == "session":
                labels = {e[1:3] for e in own if not rows.isdisjoint(e.rows)}
                own = [e for e in own if e[1:3] in labels]
            else:
                own = [e for e in own if self._in_view(e.start, e.end)]
            steps = sorted({self.trace.steps[row - 1] for row in rows} | {e.step for e in own})
            logs[engine] = StepLog(own, {s: outcome.log.clocks[s] for s in steps if s in outcome.log.clocks})
        return logs

    def _log(self, engine: str) -> StepLog:
        return self._logs[engine]

    def _rows_in_view(self) -> list[int]:
        """Rows are sorted into kinds, by what they did and what became of them, and each kind has a share."""
        final = [result for own in self._results.values() for result in own]
        kinds: dict[object, set[int]] = {
            "fires": {result.step for result in final},
            "opens": {result.rows[0] for result in final if result.rows},
            "updates": {e.step for log in self._logs.values() for e in log.emissions},
        }
        for row in self._rows:
            kinds.setdefault(tuple(own[row] for own in self._verdicts.values()), set()).add(row)
        chosen: set[int] = set()
        for done, rows in enumerate(sorted(kinds.values(), key=len)):
            new = sorted(rows - chosen - ({self.trace.flush_step} if not self.query.flush else set()))
            room = min(max((MAX_LINES - len(chosen)) // (len(kinds) - done), 1), len(new))
            chosen.update(new[at * len(new) // room] for at in range(room))
        return sorted(chosen)

    @property
    def _title(self) -> str:
        return f"{self._whole._title}; key {printable(self.key, 40)}, {self.trace.when.span(self.start, self.end)}"


def worst_place(run: Comparison, key: str | None, low: int | None, high: int | None) -> tuple[str, int, int]:
    """Whatever of the key and the range was not given is chosen."""
    trace, size = run.trace, run.query.size
    grid, phase = run.query.slide or size, run.query.phase

    def wanted(place: tuple[str, int, int]) -> bool:
        return bool(place[0]) and key in (None, place[0]) and (low is None or (place[1] < high and place[2] > low))  # type: ignore[operator]

    def around(row: int) -> tuple[str, int, int]:
        start = trace.times[row - 1] - (trace.times[row - 1] - phase) % grid
        return trace.keys[row - 1], start, start + grid

    weights: Counter[tuple[str, int, int]] = Counter()
    for group in run._divergent if key is None or low is None else ():
        common = set.intersection(*({row for rows in group.holding(e) for row in rows} for e in run._ran))
        weights[group.key, max(group.start, group.end - 3 * size), group.end] = 1 + len(group.rows - common)
    lost = Counter(around(row) for own in run._lost.values() for row in own)
    for places in (weights, lost):
        if place := max(filter(wanted, places), key=places.__getitem__, default=None):
            break
    else:
        place = next(filter(wanted, map(around, range(1, len(trace) + 1))), None)
    if low is not None and high is not None and (key or place):
        return key or place[0], low, high  # type: ignore[index]
    if not place:
        raise BadInput("There is no row there to zoom in on.")
    return place[0], place[1], max(place[2], place[1] + 1)
