"""`atlas`: every behaviour on every engine."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from labkit.compare.comparison import Comparison
from labkit.compare.results import visible
from labkit.engines.catalog import MAIN
from labkit.engines.choice import Engines
from labkit.errors import EngineWarning
from labkit.runner import run
from labkit.survey.behaviours import BEHAVIOURS, Behaviour, Seen
from labkit.trace.examples import example

if TYPE_CHECKING:
    import altair as alt


class Atlas(Mapping[str, Comparison]):
    """From each behaviour's name to the run that shows it."""

    def __init__(self, runs: Mapping[str, Comparison]) -> None:
        self._runs = runs

    @cached_property
    def cells(self) -> pd.DataFrame:
        """`behaviour, claim, engine, answer, source`. The answer is `yes` or `no`, or the state if it did not run."""
        lines = [
            (behaviour.name, behaviour.claim, engine, self._answer(behaviour, engine), outcome.source)
            for behaviours in BEHAVIOURS.values()
            for behaviour in behaviours
            for engine, outcome in self[behaviour.name]._outcomes.items()
        ]
        return pd.DataFrame(lines, columns=["behaviour", "claim", "engine", "answer", "source"])

    def chart(self) -> alt.VConcatChart:
        """The matrix of behaviours against engines."""
        from labkit.charts.atlas import atlas_chart

        return atlas_chart(self.cells, list(self["boundary"]._outcomes.values()))

    def _answer(self, behaviour: Behaviour, engine: str) -> str:
        one = self[behaviour.name]
        outcome = one._outcomes[engine]
        if outcome.state != "ok":
            return outcome.state
        flags = {flag.name for flag in one._explainer.flags[engine].values()}
        seen = Seen(one._results[engine], visible(outcome.log, one.query, one.trace), flags, one._verdicts[engine])
        return "yes" if behaviour.holds(seen) else "no"

    def __getitem__(self, name: str) -> Comparison:
        return self._runs[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._runs)

    def __len__(self) -> int:
        return len(self._runs)

    def __repr__(self) -> str:
        matrix = self.cells.pivot_table("answer", "behaviour", "engine", aggfunc="first", sort=False)
        return matrix.to_string()


def atlas(*, engines: Engines = MAIN, cache: bool = True) -> Atlas:
    """Run every behaviour's trace through the engines. `labkit.example` has each trace under the behaviour's name."""
    engines = list(engines) if isinstance(engines, Iterator) else engines
    with warnings.catch_warnings(record=True, action="always", category=EngineWarning) as troubles:
        runs = {
            behaviour.name: run(example(behaviour.name), behaviour.query, engines=engines, cache=cache)
            for behaviours in BEHAVIOURS.values()
            for behaviour in behaviours
        }
    for trouble in dict.fromkeys(str(each.message) for each in troubles or ()):  # once, not for each behaviour
        warnings.warn(trouble, EngineWarning, stacklevel=2)
    return Atlas(runs)
