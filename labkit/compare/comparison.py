"""Comparison: step logs as results, verdicts and divergences. A pure function of the logs."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from labkit.compare import table
from labkit.compare.groups import Group, line_up
from labkit.compare.results import Result, results, verdicts, visible
from labkit.csv_text import as_csv
from labkit.dates import When
from labkit.errors import BadInput
from labkit.explain.explainer import Explainer
from labkit.explain.story import story
from labkit.query import Query
from labkit.steplog import Emission, Outcome, StepLog, remarks
from labkit.trace import Trace

if TYPE_CHECKING:
    import altair as alt

    from labkit.compare.zoom import Zoom

RESULTS_CSV = "application/vnd.labkit.results+csv"
_WHOLE = ("group", "step", "start", "end", "count", "clock", "row")


class Comparison:
    """What several engines made of one trace and one query. `labkit.run` gives one.

    In a notebook it shows as the results side by side. Its tables are DataFrames, in which `engine` is the name as it
    was asked for, times are integer ms, and `total` is exact: an integer, or a `Decimal` if the values have decimals.
    """

    def __init__(self, trace: Trace, query: Query, outcomes: Iterable[Outcome]) -> None:
        self.trace = trace
        self.query = query
        self._outcomes = {outcome.engine: outcome for outcome in outcomes}
        # A failed engine's log is cut short: it shows, but a row that it lacks proves nothing.
        self._ran = [engine for engine, outcome in self._outcomes.items() if outcome.state == "ok"]

    @cached_property
    def results(self) -> pd.DataFrame:
        """The last emission for each window that was not retracted, labelled as its engine labels it.

        `flag` is `split tie` for a result that no reading of its window could give, `counted twice` for a session
        that shares a row with another, and otherwise blank.
        """
        rows = [
            (engine, each.start, each.end, each.key, *self._tally(each), each.superseded, self._flag(engine, each))
            for engine, own in self._results.items()
            for each in own
        ]
        return self._frame(rows, "engine start end key count total rows superseded flag").astype({"superseded": bool})

    @cached_property
    def steps(self) -> pd.DataFrame:
        """Every `emit` and `retract`, and the `clock` after each step but the flush."""
        rows = []
        for engine in self._outcomes:
            own: list[tuple[object, ...]] = [
                (engine, e.step, "retract", e.start, e.end, e.key, None, None, [], None)
                if e.retracts
                else (engine, e.step, "emit", e.start, e.end, e.key, *self._tally(e), None)
                for e in visible(self._log(engine), self.query, self.trace)
            ]
            own += [(engine, step, "clock", *[None] * 6, clock) for step, clock in self._log(engine).clocks.items()]
            rows += sorted(own, key=lambda row: row[1:2])
        return self._frame(rows, "engine step kind start end key count total rows clock")

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """What became of each row that is not a tick: `counted`, `partly counted`, `pending` or `dropped`, and why."""
        rows = [
            (engine, row, own[row], reason)
            for engine, own in self._verdicts.items()
            for row, reason in self._explainer.reasons(engine, own).items()
        ]
        return self._frame(rows, "engine row verdict reason")

    @cached_property
    def divergences(self) -> pd.DataFrame:
        """The groups of results in which the engines that ran hold different rows; nulls where one has no result.

        `cause` names the axes that part an engine from the largest camp, and `explanation` says it with the rows.
        Engines in that camp have the causes of the whole group.
        """
        rows: list[tuple[object, ...]] = []
        for number, group in enumerate(self._divergent, 1):
            for engine in self._ran:
                account = self._explainer.account(group).by_engine[engine]
                own = [
                    (r.start, r.end, *self._tally(r), *account, self._flag(engine, r)) for r in group.results[engine]
                ]
                rows += [(number, group.key, engine, *cells) for cells in own or [(*[None] * 5, *account, "")]]
        return self._frame(rows, "group key engine start end count total rows cause explanation flag")

    @cached_property
    def status(self) -> pd.DataFrame:
        """For each engine: its version, where its result came from, whether it ran, and at what cadence."""
        rows = [(o.engine, o.version, o.source, o.state, o.message, o.seconds) for o in self._outcomes.values()]
        frame = self._frame(rows, "engine version source state message seconds").astype({"seconds": float})
        return frame.assign(cadence=self.trace.cadence)

    def why(self, key: str, start: When) -> str:
        """The story, in each engine, of the window with this key and start, whether or not the engines agree."""
        return story(self._explainer, key, self.trace.when.read(start, "A window's start"))

    def zoom(self, key: str | None = None, start: When | None = None, end: When | None = None) -> Zoom:
        """One key's windows from `start` to `end`, under the clock of the whole trace.

        With no key or no times, it goes to where engines differ most or, if they agree, lose most.
        """
        from labkit.compare.zoom import Zoom

        return Zoom(self, key, start, end)

    def export(self, engine: str, folder: str | os.PathLike[str] | None = None) -> Path:
        """Write a project in the engine's own API, with no labkit in it, that replays the trace and asserts the result.

        The folder must be new or empty; by default it is `replay-` and the engine's name.
        """
        from labkit.export.project import export

        return export(self, engine, folder)

    def overview_chart(self) -> alt.VConcatChart:
        """Where in event time, and on which keys, rows are lost and engines differ. For a trace of any size."""
        from labkit.charts.overview import overview_chart

        return overview_chart(self)

    def lifecycle_chart(
        self, *, keys: Iterable[str] | None = None, steps: tuple[int, int] | None = None
    ) -> alt.VConcatChart:
        """Each window's life, in a panel an engine and a band a key.

        A large trace shows its first keys and steps, and says so. `keys` and `steps=(first, last)` choose others.
        """
        from labkit.charts.lifecycle import lifecycle_chart

        return lifecycle_chart(self, keys, steps)

    def divergence_chart(self, *, keys: Iterable[str] | None = None) -> alt.VConcatChart:
        """One line a window, with each engine's count. With many windows, it shows those that differ."""
        from labkit.charts.divergence import divergence_chart

        return divergence_chart(self, keys)

    @cached_property
    def _results(self) -> dict[str, list[Result]]:
        return {engine: results(outcome.log, self.query, self.trace) for engine, outcome in self._outcomes.items()}

    @cached_property
    def _verdicts(self) -> dict[str, dict[int, str]]:
        return {engine: verdicts(self._outcomes[engine], self.trace) for engine in self._ran}

    @cached_property
    def _groups(self) -> list[Group]:
        return line_up({engine: self._results[engine] for engine in self._ran}, self.query)

    @cached_property
    def _divergent(self) -> list[Group]:
        return [group for group in self._groups if len(group.camps(self._ran)) > 1]

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self.trace, [self._outcomes[engine] for engine in self._ran], self._results)

    @cached_property
    def _lost(self) -> dict[str, list[int]]:
        """The rows that each engine dropped or counted only in part."""
        lost = ("dropped", "partly counted")
        return {e: [row for row, verdict in own.items() if verdict in lost] for e, own in self._verdicts.items()}

    @property
    def _title(self) -> str:
        return f"{self.query}, {self.trace.cadence}"

    def _log(self, engine: str) -> StepLog:
        """As much of it as is in view."""
        return self._outcomes[engine].log

    def _rows_in_view(self) -> list[int] | None:
        """The rows to draw, if they are not simply a page of steps."""
        return None

    def _in_view(self, start: int, end: int) -> bool:
        return True

    def _flag(self, engine: str, result: Result) -> str:
        flag = self._explainer.flags.get(engine, {}).get(result)
        return flag.name if flag else ""

    def _with_output(self) -> list[Outcome]:
        return [outcome for outcome in self._outcomes.values() if outcome.state == "ok" or outcome.log.emissions]

    def _drawn(self) -> list[Outcome]:
        if outcomes := self._with_output():
            return outcomes
        raise BadInput(" ".join(["No engine ran, so there is nothing to draw.", *self._remarks()]))

    def _remarks(self) -> list[str]:
        return remarks(self._outcomes.values())

    def _tally(self, output: Emission | Result) -> tuple[object, ...]:
        return len(output.rows), self.trace.amount(output.units), list(output.rows)

    def _frame(self, rows: Sequence[Sequence[object]], names: str) -> pd.DataFrame:
        frame = pd.DataFrame(rows, columns=names.split(), dtype=object)  # never through floats, which would round
        whole = (*_WHOLE, *(() if self.trace.scale else ("total",)))
        return frame.astype({name: "Int64" for name in whole if name in frame})

    def __repr__(self) -> str:
        return table.as_text(table.side_by_side(self))

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        """The results also travel with the notebook as CSV, which is where `labkit reproduce` finds its tables."""
        return {RESULTS_CSV: as_csv(self.results)} if len(self.trace) <= 1000 else {}

    def _repr_html_(self) -> str:
        return table.as_html(table.side_by_side(self))
