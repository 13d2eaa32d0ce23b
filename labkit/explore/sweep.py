"""`sweep`: what each delay buys, and what it costs."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice
from numbers import Real
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from labkit import progress
from labkit.display import Shown
from labkit.engines.catalog import MAIN
from labkit.engines.choice import Choice, Engines, choose
from labkit.errors import BadInput, EngineWarning
from labkit.explain.wording import held_back
from labkit.explore.delays import ideal_of, least, needs, plain
from labkit.explore.losses import Members, losses, members
from labkit.model.operator import predict
from labkit.model.rules import Rules
from labkit.query import MAX_DURATION, ROUND, UNITS, Duration, Query, milliseconds, roughly, spell
from labkit.runner import checked, outcomes_of
from labkit.steplog import StepLog, remarks
from labkit.trace import Trace
from labkit.words import percent

if TYPE_CHECKING:
    import altair as alt

MAX_DELAYS = 100


class Score(NamedTuple):
    rows_lost: int
    completeness: float
    windows_wrong: int
    windows: int
    wait_median: int | None
    wait_p99: int | None
    unfired: int


class Sweep(Shown):
    """The models of some engines, at several delays. `labkit.sweep` gives one."""

    def __init__(self, trace: Trace, query: Query, choices: list[Choice], delays: list[int]) -> None:
        self._trace, self._query, self._delays = trace, query, delays
        self._outcomes = {choice.asked: choice.model().outcome(trace, query) for choice in choices}
        self._choices = [choice for choice in choices if self._outcomes[choice.asked].state == "ok"]
        if not self._choices:
            raise BadInput(" ".join(["No engine can run this query.", *remarks(self._outcomes.values())]))
        self._rules = {choice.asked: plain(choice.rules(query), trace) for choice in self._choices}
        self._counted = len(trace) - trace.keys.count("")
        self._ideals: dict[Rules, Members] = {}
        self._scores: dict[Rules, Score] = {}
        lines = []
        with progress.working("sweep") as say:
            for name, rules in self._rules.items():
                say(f"the model of {name}")
                lines += [(name, delay, *self._at(rules, delay)) for delay in delays]
        table = pd.DataFrame(lines, columns=["engine", "delay", *Score._fields]).astype(
            {"wait_median": "Int64", "wait_p99": "Int64"}
        )
        #: `engine, delay, rows_lost, completeness, windows_wrong, windows, wait_median, wait_p99, unfired, source,
        #: cadence`. Durations are in ms.
        self.table = table.assign(source="model", cadence=trace.cadence)

    def chart(self) -> alt.VConcatChart:
        """Rows lost, windows wrong and the wait, against the delay."""
        from labkit.charts.sweep import sweep_chart

        return sweep_chart(self.table, self._outcomes, self._title, self._notes)

    def smallest_delay(self, completeness: float = 1.0, *, cache: bool = True) -> pd.DataFrame:
        """For each engine, the delay at which this share of rows is counted in full, and 1 ms less would not do.

        The models find it, and each real engine then runs it. The columns are `engine, delay, rows_lost, completeness,
        source, cadence, message`; where `source` is `engine`, the figures are that run's.
        """
        if isinstance(completeness, bool) or not isinstance(completeness, Real) or not 0 < completeness <= 1:
            raise BadInput(f"completeness is a share above 0 and up to 1, such as 0.999, not {completeness!r}.")
        spare = int(round((1 - completeness) * self._counted, 6))
        found = {rules: self._smallest(rules, spare) for rules in set(self._rules.values())}
        delays = {name: found[rules] for name, rules in self._rules.items()}
        real = [
            replace(choice, options=choice.options | {"delay": str(delay)})
            for choice in self._choices
            if (delay := delays[choice.asked]) is not None and not choice.is_model
        ]
        outcomes = {outcome.engine: outcome for outcome in outcomes_of(self._trace, self._query, real, cache=cache)}
        lines: list[tuple[object, ...]] = []
        for name, delay in delays.items():
            if delay is None:
                lines.append((name, None, None, None, "model", "No delay reaches it."))
                continue
            score, source, message = self._at(self._rules[name], delay), "model", ""
            if (outcome := outcomes.get(name)) and outcome.state == "ok":
                score, source = self._score(outcome.log, outcome.rules), outcome.source
                message = "The real engine falls short of its model." * (score.rows_lost > spare)
            elif outcome:
                message = f"Not confirmed. {outcome.message}"
            message = f"{message} {self._stalled(name, score)}".strip()
            if message:
                warnings.warn(f"{name}: {message}", EngineWarning, stacklevel=2)
            lines.append((name, delay, score.rows_lost, score.completeness, source, message))
        frame = pd.DataFrame(lines, columns=["engine", "delay", "rows_lost", "completeness", "source", "message"])
        frame.insert(5, "cadence", self._trace.cadence)
        return frame.astype({"delay": "Int64", "rows_lost": "Int64"})

    def _stalled(self, engine: str, score: Score) -> str:
        """With a clock that stands still no row is late, and no result comes either."""
        rules = replace(self._outcomes[engine].rules, delay=0)
        why = score.wait_median is None and held_back(rules, self._trace, min(self._trace.times) + self._query.size)
        return f"No window fires before the flush{why}, so no delay helps." if why else ""

    def _smallest(self, rules: Rules, spare: int) -> int | None:
        trace, none = self._trace, replace(rules, delay=0)
        by_row = {refusal.row: need for need, refusal in sorted(needs(predict(trace, none), none, trace))}
        guess = next(iter(sorted(by_row.values(), reverse=True)[spare:]), 0)
        most = min(max(trace.times) - min(trace.times) + rules.query.size + 1, MAX_DURATION)
        return least(lambda delay: self._at(rules, delay).rows_lost <= spare, guess, most)

    def _at(self, rules: Rules, delay: int) -> Score:
        if (rules := replace(rules, delay=delay)) not in self._scores:
            self._scores[rules] = self._score(predict(self._trace, rules, clocks=False).log, rules)
        return self._scores[rules]

    def _score(self, log: StepLog, rules: Rules) -> Score:
        held = ideal_of(rules, self._trace)
        if held not in self._ideals:
            self._ideals[held] = members(predict(self._trace, held, clocks=False).log.emissions, held)
        ideal = self._ideals[held]
        lost = losses(members(log.emissions, rules), ideal, rules)
        first = {each[1:4]: each.step for each in reversed(log.emissions)}
        now, flush = self._wall_clock, self._trace.flush_step
        waits = [now[step - 1] - end - rules.unlabelled for (_, end, _), step in first.items() if step != flush]
        median, p99 = np.quantile(waits, [0.5, 0.99], method="higher").tolist() if waits else (None, None)
        complete = 1 - len(lost.rows) / max(self._counted, 1)
        return Score(len(lost.rows), complete, lost.windows, len(ideal), median, p99, len(first) - len(waits))

    @cached_property
    def _on_arrivals(self) -> bool:
        """An arrival column may hold mere sequence numbers."""
        trace = self._trace
        return bool(trace.arrivals) and abs(np.median(np.subtract(trace.arrivals, trace.times))) < 30 * UNITS["d"]

    @cached_property
    def _wall_clock(self) -> list[int]:
        return list((self._trace if self._on_arrivals else replace(self._trace, arrivals=())).wall_clock)

    @property
    def _title(self) -> str:
        return f"What each delay costs: {self._query.but(delay=0)}, {self._trace.cadence}"

    @property
    def _notes(self) -> list[str]:
        clock = "arrival time" if self._on_arrivals else "the largest event time seen"
        return [
            "Predicted by the models, each against its own result with nothing late. "
            f"The wait is from a window's end to its first result, in {clock}.",
            *(
                f"{name}: {said}"
                for name, own in self._rules.items()
                if (said := self._stalled(name, self._at(own, self._delays[0])))
            ),
            *remarks(
                outcome for outcome in self._outcomes.values() if outcome.state != "ok" or not outcome.rules.lateness
            ),
        ]

    def _parts(self) -> Iterator[str | pd.DataFrame]:
        yield self._title
        alike: dict[object, list[str]] = {}
        for name, rules in self._rules.items():
            alike.setdefault(tuple(self._at(rules, delay) for delay in self._delays), []).append(name)
        yield pd.DataFrame(
            {
                "model of": ", ".join(names) * (delay == self._delays[0]),
                "delay": spell(delay, " "),
                "rows lost": f"{score.rows_lost:,}",
                "complete": percent(score.completeness, 2),
                "windows wrong": f"{score.windows_wrong:,} of {score.windows:,}",
                "median wait": None if score.wait_median is None else roughly(score.wait_median),
                "never fired": f"{score.unfired:,}",
            }
            for names in alike.values()
            for delay in self._delays
            for score in [self._at(self._rules[names[0]], delay)]
        )
        yield from self._notes


def sweep(
    trace: Trace,
    query: Query | str,
    *,
    delays: Iterable[Duration] | None = None,
    engines: Engines = MAIN,
    batch_size: int | None = None,
    batch_every: Duration | None = None,
) -> Sweep:
    """For each engine's model and each delay: the rows lost, the windows wrong, and how long results wait.

    It looks at final results with the flush, whatever the query's `report`, `flush` and `delay` are.

    Args:
        delays: By default, up to ten round ones that span the trace's disorder.
        batch_size, batch_every: As for `labkit.run`.
    """
    query = checked(trace, query).but(report="final", flush=True)
    if isinstance(delays, str):
        delays = delays.split(",")
    elif delays is not None and not isinstance(delays, Iterable):
        delays = [delays]
    chosen = _spanning(trace) if delays is None else [milliseconds(d, "delay") for d in islice(delays, MAX_DELAYS + 1)]
    if not 1 <= len(chosen) <= MAX_DELAYS:
        raise BadInput(f"A sweep takes from 1 to {MAX_DELAYS} delays.")
    return Sweep(trace.batched(batch_size, batch_every), query, choose(engines), sorted(set(chosen)))


def _spanning(trace: Trace) -> list[int]:
    most = max(trace.profile().summary.lag_max, 1)
    ladder = [ms for ms in ROUND if ms < most]
    return [0, *ladder[-8:], next((ms for ms in ROUND if ms >= most), most)]
