"""Two engines and a query: do they differ on a trace, and for what cause?"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace

from labkit.compare.comparison import Comparison
from labkit.compare.groups import Group, line_up
from labkit.engines.choice import choose_one
from labkit.errors import BadInput, EngineWarning
from labkit.explain.causes import SETTINGS, Axes, Pair
from labkit.explain.forecast import Forecasts
from labkit.model.profile import AXES, Profile
from labkit.query import Query
from labkit.runner import outcomes_of
from labkit.steplog import remarks
from labkit.trace import Trace
from labkit.words import listing


class Duel:
    def __init__(self, query: Query, a: str | Profile, b: str | Profile, cause: str | None) -> None:
        self.query, self.choices = query, [choose_one(a), choose_one(b)]
        self.names = listing(choice.asked for choice in self.choices)
        if self.choices[0].asked == self.choices[1].asked:
            raise BadInput(f"Name two different engines, not {self.names}.")
        self.rules = [choice.rules(query) for choice in self.choices]
        self.wanted = _axes(cause) if cause is not None else None
        self.place: Callable[[Group], bool] = lambda _: True  # where a divergence must be

    def refusals(self, trace: Trace) -> list[str]:
        outcomes = (choice.outcome(trace, self.query) for choice in self.choices)
        return remarks(outcome for outcome in outcomes if outcome.state == "unsupported")

    def predicted(self, trace: Trace, wanted: Axes | None) -> Axes | None:
        """The cause of a divergence between the models: the wanted one, or else the first."""
        forecasts = Forecasts(trace)
        a, b = self.rules
        if forecasts[a].log.emissions == forecasts[b].log.emissions:
            return None
        pair = Pair(b, a, forecasts)
        for group in line_up({"a": forecasts[a].results, "b": forecasts[b].results}, self.query):
            if not self.place(group) or group.holding("a") == group.holding("b"):
                continue
            if wanted and not (pair.removes(wanted, group, True) or pair.removes(wanted, group, False)):
                continue
            if (cause := pair.smallest_cause(group)) and wanted in (None, cause.axes):
                return cause.axes
        return None

    def run(self, trace: Trace, cache: bool) -> Comparison:
        return Comparison(trace, self.query, outcomes_of(trace, self.query, self.choices, cache=cache))

    def confirmed(self, trace: Trace, cause: str, notes: Sequence[str], cache: bool) -> Trace:
        """The trace, with notes on what the real engines made of it."""
        run = self.run(trace, cache)
        accounts = (run._explainer.account(group) for group in run._divergent)
        account = next((account for account in accounts if account.causes == [cause]), None)
        who = listing(" ".join(outcome.heading) for outcome in run._outcomes.values())
        if not account:
            trouble = " ".join(run._remarks()) if len(run._ran) < 2 else "They do not match their models here."
            said = [f"Predicted by the models for the cause {cause}, but not confirmed on {who}. {trouble}"]
            warnings.warn(said[0], EngineWarning, stacklevel=3)
        else:
            verb = "Predicted with" if any(o.source == "model" for o in run._outcomes.values()) else "Confirmed on"
            said = [f"{verb} {who}. Cause: {cause}.", *account.sentences]
        if trace.empty_partitions:
            said.append(f"With its empty partitions, it has {trace.partition_count}.")
        return replace(trace, notes=(*notes, *said))


def _axes(cause: str) -> Axes:
    named = {axis.strip() for axis in str(cause).split("+")}
    if unknown := named - {*SETTINGS, *AXES}:
        raise BadInput(f"There is no cause {min(unknown)!r}. Take one from run.divergences, such as 'late_test'.")
    return tuple(axis for axis in (*SETTINGS, *AXES) if axis in named)


def fewest(rows: Sequence[int], enough: Callable[[Sequence[int]], bool]) -> list[int]:
    """Delta debugging: drop ever smaller runs of rows, until no single row can go."""
    kept, run = list(rows), len(rows)
    while True:
        run = max(run // 2, 1)
        before = len(kept)
        for start in reversed(range(0, len(kept), run)):
            rest = kept[:start] + kept[start + run :]
            if rest and enough(rest):
                kept = rest
        if run == 1 and len(kept) == before:
            return kept
