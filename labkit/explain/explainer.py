"""What a Comparison asks about its engines: causes, reasons and flags. Each is worked out when first asked for."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from labkit.compare.groups import Group
from labkit.compare.results import Result
from labkit.explain.causes import MOST_AXES, UNEXPLAINED, Cause, Pair, value
from labkit.explain.flags import Flag, flags
from labkit.explain.forecast import Forecast, Forecasts
from labkit.explain.reasons import reasons
from labkit.explain.sentences import Side, explanation
from labkit.steplog import Outcome
from labkit.trace import Trace
from labkit.words import listing


class Account(NamedTuple):
    cause: str
    explanation: str


class GroupAccount(NamedTuple):
    causes: list[str]
    sentences: list[str]
    by_engine: dict[str, Account]


class Explainer:
    def __init__(self, trace: Trace, outcomes: Sequence[Outcome], results: Mapping[str, Sequence[Result]]) -> None:
        """For the engines that ran to the end."""
        self.trace, self._results = trace, results
        self.outcomes = {outcome.engine: outcome for outcome in outcomes}
        titles = {o.engine: o.title + " model" * (o.source == "model" and o.title != o.engine) for o in outcomes}
        uses = Counter(titles.values())
        self.names = {engine: title if uses[title] == 1 else engine for engine, title in titles.items()}
        self._forecasts = Forecasts(trace)
        self._pairs: dict[tuple[str, str], Pair] = {}
        self._accounts: dict[Group, GroupAccount] = {}

    @cached_property
    def models(self) -> dict[str, Forecast]:
        """Only of the engines whose model gives their very emissions on this trace."""
        forecasts = {engine: self._forecasts[outcome.rules] for engine, outcome in self.outcomes.items()}
        return {e: f for e, f in forecasts.items() if f.log.emissions == self.outcomes[e].log.emissions}

    @cached_property
    def flags(self) -> dict[str, dict[Result, Flag]]:
        return {e: flags(self._results[e], o.rules, self.trace, self.names[e]) for e, o in self.outcomes.items()}

    def reasons(self, engine: str, verdicts: Mapping[int, str]) -> dict[int, str]:
        model = self.models.get(engine)
        return reasons(model, verdicts) if model else dict.fromkeys(verdicts, UNEXPLAINED)

    def account(self, group: Group) -> GroupAccount:
        """Each engine outside the largest camp has its own cause. Those inside have the whole group's."""
        if group not in self._accounts:
            self._accounts[group] = self._account(group)
        return self._accounts[group]

    def warnings(self, group: Group) -> list[str]:
        found = (self.flags[e].get(result) for e in self.outcomes for result in group.results[e])
        return list(dict.fromkeys(flag.sentence for flag in found if flag))

    def _account(self, group: Group) -> GroupAccount:
        camps = group.camps(list(self.outcomes))
        by_engine: dict[str, Account] = {}
        alike: dict[object, list[str]] = {}
        for at, camp in enumerate(camps[1:], 1):
            for engine in camp:
                found = self._against(group, engine, camps[0])
                # Too far from the largest camp, it may still be near another.
                found = found or self._against(
                    group, engine, [e for other in camps[1:] if other is not camp for e in other]
                )
                by_engine[engine] = self._say(group, engine, *found) if found else self._give_up(engine, camps[0])
                rules = self.outcomes[engine].rules
                same = (at, found[0], *((axis, value(rules, axis)) for axis in found[1].axes)) if found else engine
                alike.setdefault(same, []).append(engine)
        sentences = [
            by_engine[first].explanation + f" The same goes for {listing(self.names[e] for e in rest)}." * bool(rest)
            for first, *rest in alike.values()
        ]
        causes = list(dict.fromkeys(account.cause for account in by_engine.values()))
        whole = Account("; ".join(causes), " ".join(dict.fromkeys(sentences)))
        return GroupAccount(causes, list(dict.fromkeys(sentences)), dict.fromkeys(camps[0], whole) | by_engine)

    def _against(self, group: Group, engine: str, others: Sequence[str]) -> tuple[str, Cause] | None:
        """The nearest of the others, and the cause that parts this engine from it."""
        others = [other for other in others if other in self.models] if engine in self.models else []
        for size in range(1, MOST_AXES + 1):
            for other in others:
                if (engine, other) not in self._pairs:
                    rules = self.outcomes[engine].rules, self.outcomes[other].rules
                    self._pairs[engine, other] = Pair(*rules, self._forecasts)
                if cause := self._pairs[engine, other].cause(group, size):
                    return other, cause
        return None

    def _say(self, group: Group, engine: str, other: str, cause: Cause) -> Account:
        sides = [Side(self.names[each], self.models[each], group.holding(each)) for each in (engine, other)]
        mover, target = sides if cause.mover == self.outcomes[engine].rules else reversed(sides)
        return Account(cause.name, explanation(group, cause, mover, target, self._forecasts))

    def _give_up(self, engine: str, others: Sequence[str]) -> Account:
        suspects = [engine] if engine not in self.models else [] if self.models.keys() & others else others
        if suspects:
            names = listing(self.names[each] for each in suspects)
            return Account(UNEXPLAINED, f"No model matches what {names} did on this trace, so no cause is given.")
        return Account(UNEXPLAINED, f"{self.names[engine]} differs here by more than {MOST_AXES} rules at once.")
