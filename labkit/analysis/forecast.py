"""A model's run on one trace, indexed for questions."""

from collections.abc import Hashable
from functools import cached_property

from labkit.analysis.groups import Group, Holding, holding
from labkit.analysis.results import Results, results
from labkit.core import Emission, Trace
from labkit.model import Refusal, Rules, predict
from labkit.model.watermark import runs_apart


class Forecast:
    def __init__(self, trace: Trace, rules: Rules) -> None:
        self.trace, self.rules = trace, rules
        # These are the only rules whose reasons rest on the clocks, and a search is quicker without.
        needs_clocks = runs_apart(trace, rules) or rules.profile.fires_in == "next_step"
        self.log, self._refusals, self._watermarks = predict(trace, rules, clocks=needs_clocks)

    @cached_property
    def results(self) -> Results:
        return results(self.log, self.rules.query, self.trace)

    def holding(self, group: Group) -> Holding:
        """The sets of rows that this model has where the group is."""
        return holding({result for link in group.identity for result in self._by_identity.get(link, ())})

    def watermark(self, row: int) -> float:
        """As the row met it."""
        return self._watermarks[row - 1]

    def refusals(self, row: int) -> list[Refusal]:
        return self._refusals_by_row.get(row, [])

    def clock_words(self, row: int) -> str:
        """`watermark, 30`: what the row met, in the engine's own terms."""
        watermark, when = self.watermark(row), self.trace.when
        if self.rules.profile.clock_shows == "stream_time":
            return f"stream time{' less grace' if self.rules.watermark_delay else ''}, {when(watermark)}"
        if self.rules.profile.clock_shows == "last_closed_ms":
            return f"watermark, {when(watermark - 1)} inclusive"
        return f"watermark, {when(watermark)}"

    def label(self, refusal: Refusal) -> str:
        windowing = self.rules.windowing
        return windowing.label(*self.trace.when.ends(refusal.start, refusal.end - windowing.past_label))

    @cached_property
    def _by_identity(self) -> dict[Hashable, list[Emission]]:
        index: dict[Hashable, list[Emission]] = {}
        for result in self.results.compared:
            for link in self.rules.windowing.identity(result):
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
