"""A model's run on one trace, indexed for questions."""

from collections.abc import Iterable
from functools import cached_property

from labkit.compare.groups import Group, Holding, holding
from labkit.compare.results import Result, results
from labkit.model.maintenance import Refusal
from labkit.model.operator import predict
from labkit.model.rules import Rules
from labkit.trace import Trace


class Forecast:
    def __init__(self, trace: Trace, rules: Rules) -> None:
        self.trace, self.rules = trace, rules
        self.log, self._refusals, self._watermarks = predict(trace, rules)

    @cached_property
    def results(self) -> list[Result]:
        return results(self.log, self.rules.query, self.trace)

    def holding(self, group: Group) -> Holding:
        """The sets of rows that this model has where the group is."""
        links: Iterable[object] = group.rows if self.rules.query.kind == "session" else [(group.key, group.start)]
        found = {id(result): result for link in links for result in self._index.get(link, ())}
        return holding(list(found.values()))

    def watermark(self, row: int) -> float:
        """As the row met it."""
        return self._watermarks[row - 1]

    def refusals(self, row: int) -> list[Refusal]:
        return self._refusals_by_row.get(row, [])

    def clock_words(self, row: int) -> str:
        """`watermark, 30`: what the row met, in the engine's own terms."""
        if self.rules.profile.clock_shows == "stream_time":
            return f"stream time{' less grace' * bool(self.rules.trail)}, {self.trace.when(self.watermark(row))}"
        inclusive = " inclusive" * (self.rules.profile.clock_shows == "last_closed_ms")
        return f"watermark, {self.trace.when(self.watermark(row) + self.rules.clock_lead)}{inclusive}"

    def label(self, refusal: Refusal) -> str:
        return self.rules.label(*self.trace.when.ends(refusal.start, refusal.end - self.rules.unlabelled))

    @cached_property
    def _index(self) -> dict[object, list[Result]]:
        query = self.rules.query
        index: dict[object, list[Result]] = {}
        for result in self.results:
            if not (result.superseded and query.transient):
                for link in result.rows if query.kind == "session" else [(result.key, result.start)]:
                    index.setdefault(link, []).append(result)
        return index

    @cached_property
    def _refusals_by_row(self) -> dict[int, list[Refusal]]:
        by_row: dict[int, list[Refusal]] = {}
        for refusal in self._refusals:
            by_row.setdefault(refusal.row, []).append(refusal)
        return by_row


class Forecasts(dict[Rules, Forecast]):
    """Runs each model of a trace once, when it is first asked for."""

    def __init__(self, trace: Trace) -> None:
        super().__init__()
        self.trace = trace

    def __missing__(self, rules: Rules) -> Forecast:
        self[rules] = Forecast(self.trace, rules)
        return self[rules]
