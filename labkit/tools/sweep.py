"""What each delay buys, and what it costs, by the models."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from labkit.analysis.reasons import held_back
from labkit.core import MAX_DURATION, ROUND, UNITS, BadInput, Query, StepLog, Trace
from labkit.engines.real import RealEngine
from labkit.model import Engine, Model, Outcome, Rules, predict, remarks
from labkit.tools.delays import ideal_of, least, needs, plain
from labkit.tools.disorder import Lags
from labkit.tools.losses import Members, losses, members
from labkit.tools.run import outcomes_of


class Score(NamedTuple):
    rows_lost: int
    completeness: float
    windows_wrong: int
    windows: int
    wait_median: int | None
    wait_p99: int | None
    unfired: int


class Costs:
    """Of some engines on one trace. Engines whose rules are alike here share their runs."""

    def __init__(self, trace: Trace, query: Query, engines: Sequence[Engine]) -> None:
        self.trace, self.query = trace, query
        self.planned = {engine.name: Outcome.planned(Model.of(engine), trace, query) for engine in engines}
        self.engines = {engine.name: engine for engine in engines if self.planned[engine.name].state == "ok"}
        if not self.engines:
            raise BadInput(" ".join(["No engine can run this query.", *remarks(self.planned.values())]))
        usual_lag = abs(np.median(np.subtract(trace.arrivals, trace.times))) if trace.arrivals else np.inf
        self.on_arrivals = usual_lag < 30 * UNITS["d"]  # an arrival column may hold mere sequence numbers
        self._wall_clock = (trace if self.on_arrivals else replace(trace, arrivals=())).wall_clock
        self._rules = {name: plain(self.planned[name].rules, trace) for name in self.engines}
        self._counted = len(trace) - trace.keys.count("")
        self._ideals: dict[Rules, Members] = {}
        self._scores: dict[Rules, Score] = {}

    def at(self, engine: str, delay: int) -> Score:
        if (rules := replace(self._rules[engine], delay=delay)) not in self._scores:
            self._scores[rules] = self._score(predict(self.trace, rules, clocks=False).log, rules)
        return self._scores[rules]

    def smallest(self, completeness: float, cache: bool) -> Iterator[tuple[object, ...]]:
        """(engine, delay, rows lost, completeness, source, message). The real engines run what the models find."""
        spare = int(round((1 - completeness) * self._counted, 6))
        one_of_each = {rules: name for name, rules in self._rules.items()}
        by_rules = {rules: self._least_delay(name, spare) for rules, name in one_of_each.items()}
        delays = {name: by_rules[rules] for name, rules in self._rules.items()}
        real = [
            replace(engine, options={**engine.options, "delay": str(delays[name])})
            for name, engine in self.engines.items()
            if delays[name] is not None and isinstance(engine, RealEngine)
        ]
        outcomes = {outcome.engine.name: outcome for outcome in outcomes_of(self.trace, self.query, real, cache)}
        for name, delay in delays.items():
            if delay is None:
                yield name, None, None, None, "model", "No delay reaches it."
                continue
            score, source, message = self.at(name, delay), "model", ""
            if (outcome := outcomes.get(name)) and outcome.state == "ok":
                score, source = self._score(outcome.log, outcome.rules), outcome.engine.source
                if score.rows_lost > spare:
                    message = "The real engine falls short of its model."
            elif outcome:
                message = f"Not confirmed. {outcome.message}"
            message = f"{message} {self.stalled(name, score)}".strip()
            yield name, delay, score.rows_lost, score.completeness, source, message

    def stalled(self, engine: str, score: Score) -> str:
        """With a watermark that stands still no row is late, and no result comes either."""
        rules = replace(self.planned[engine].rules, delay=0)
        why = score.wait_median is None and held_back(rules, self.trace, self.trace.earliest + self.query.size)
        return f"No window fires before the flush{why}, so no delay helps." if why else ""

    def _least_delay(self, engine: str, spare: int) -> int | None:
        trace, undelayed = self.trace, replace(self._rules[engine], delay=0)
        by_row = {refusal.row: need for need, refusal in sorted(needs(predict(trace, undelayed), undelayed, trace))}
        guess = next(iter(sorted(by_row.values(), reverse=True)[spare:]), 0)
        most = min(max(trace.times) - trace.earliest + self.query.size + 1, MAX_DURATION)
        return least(lambda delay: self.at(engine, delay).rows_lost <= spare, guess, most)

    def _score(self, log: StepLog, rules: Rules) -> Score:
        held = ideal_of(rules, self.trace)
        if held not in self._ideals:
            self._ideals[held] = members(predict(self.trace, held, clocks=False).log.emissions, held)
        ideal = self._ideals[held]
        lost = losses(members(log.emissions, rules), ideal, rules)
        first = {each.window: each.step for each in reversed(log.emissions)}
        now, flush, past_label = self._wall_clock, self.trace.flush_step, rules.windowing.past_label
        waits = [now[step - 1] - end - past_label for (_, _, end), step in first.items() if step != flush]
        median, p99 = np.quantile(waits, [0.5, 0.99], method="higher").tolist() if waits else (None, None)
        complete = 1 - len(lost.rows) / max(self._counted, 1)
        return Score(len(lost.rows), complete, lost.windows, len(ideal), median, p99, len(first) - len(waits))


def spanning(trace: Trace) -> list[int]:
    """Up to ten round delays that span the trace's disorder."""
    most = max(Lags(trace).summary.lag_max, 1)
    ladder = [ms for ms in ROUND if ms < most]
    return [0, *ladder[-8:], next((ms for ms in ROUND if ms >= most), most)]
