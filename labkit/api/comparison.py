"""`run`, and the Comparison that it gives."""

import os
import warnings
from collections.abc import Iterable
from functools import cached_property, partial
from numbers import Integral
from pathlib import Path

import pandas as pd

from labkit.analysis import Analysis, Zoomed
from labkit.analysis.questions import about_row, about_time
from labkit.api.trace import Trace
from labkit.core import MAIN, BadInput, Duration, EngineWarning, Query
from labkit.drawing.table import as_html, side_by_side
from labkit.engines.choice import Engines, One, choose
from labkit.engines.progress import Preview
from labkit.model import Outcome, remarks
from labkit.readers.when import When, read_time
from labkit.tools.export import export
from labkit.tools.run import checked, outcomes_of
from labkit.tools.shrink import shrink_zoom
from labkit.views import frames
from labkit.views.csv_text import RESULTS_CSV, as_csv
from labkit.views.display import Chart, Story
from labkit.views.text import as_text

_PREVIEWED_UP_TO = 100_000  # rows times windows; a larger preview would hold up the engines that are still running


class Comparison:
    """What several engines made of one trace and one query. `labkit.run` gives one.

    In a notebook it shows as the results side by side. Its tables are DataFrames, in which `engine` is the name as it
    was asked for, times are integer ms, and `total` is exact: an integer, or a `Decimal` if the values have decimals.
    """

    def __init__(self, trace: Trace, query: Query, outcomes: Iterable[Outcome]) -> None:
        self.trace, self.query = trace, query
        self.analysis = Analysis(trace, query, outcomes)

    @cached_property
    def results(self) -> pd.DataFrame:
        """The last emission for each window that was not retracted, labelled as its engine labels it.

        `flag` is `split tie` for a result that no reading of its window could give, `counted twice` for a session
        that shares a row with another, and otherwise blank.
        """
        return frames.results(self.analysis)

    @cached_property
    def steps(self) -> pd.DataFrame:
        """Every `emit` and `retract`, and the `clock` after each step but the flush."""
        return frames.steps(self.analysis)

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """What became of each row, and why: `counted`, `partly counted`, `overwritten`, `pending` or `dropped`."""
        return frames.verdicts(self.analysis)

    @cached_property
    def divergences(self) -> pd.DataFrame:
        """The groups of results in which the engines that ran hold different rows; nulls where one has no result.

        `cause` names the axes that part an engine from the majority, and `explanation` says it with the rows.
        Engines in the majority have the causes of the whole group.
        """
        return frames.divergences(self.analysis)

    @cached_property
    def status(self) -> pd.DataFrame:
        """For each engine: its version, where its result came from, whether it ran, and at what cadence."""
        return frames.status(self.analysis)

    def why(
        self, key: str | None = None, start: When | None = None, *, end: When | None = None, row: int | None = None
    ) -> str:
        """What each engine did with a window or a row, and why, whether or not the engines agree.

        Args:
            key: It may be left out if the trace has three keys or fewer.
            start: A window's start, or any other time; then it tells of the windows around that time.
            end: With `start`, a window that you expected.
            row: In place of the others: one row's number, from 1.
        """
        whole = self.analysis.whole if isinstance(self.analysis, Zoomed) else self.analysis
        if not whole.finished:
            raise BadInput(" ".join(["No engine ran to the end, so there is nothing to explain.", *whole.remarks]))
        if isinstance(row, Integral) and (key, start, end) == (None, None, None):
            return Story(about_row(whole, int(row)))
        if start is None or row is not None:
            raise BadInput("Ask of a key and a time, as in why('A', 14), or of a row's number, as in why(row=3).")
        last = None if end is None else read_time(end, self.trace.when, "A window's end")
        return Story(about_time(whole, key, read_time(start, self.trace.when, "A time"), last))

    def zoom(self, key: str | None = None, start: When | None = None, end: When | None = None) -> "Zoom":
        """One key's windows from `start` to `end`, under the clock of the whole trace.

        With no key or no times, it goes to where engines differ most or, if they agree, lose most.
        """
        bounds = (None if when is None else read_time(when, self.trace.when, "A zoom's bound") for when in (start, end))
        return Zoom(self.trace, Zoomed(self.analysis, key, *bounds))

    def export(self, engine: str, folder: str | os.PathLike[str] | None = None) -> Path:
        """Write a project in the engine's own API, with no labkit in it, that replays the trace and asserts the result.

        The folder must be new or empty; by default it is `replay-` and the engine's name.
        """
        return export(self.analysis, engine, folder)

    def overview_chart(self) -> Chart:
        """Where in event time, and on which keys, rows are lost and engines differ. For a trace of any size."""
        from labkit.views.overview import overview_chart

        return overview_chart(self.analysis)

    def lifecycle_chart(self, *, keys: Iterable[str] | None = None, steps: tuple[int, int] | None = None) -> Chart:
        """Each window's life, in a panel an engine and a band a key.

        A large trace shows its first keys and steps, and says so. `keys` and `steps=(first, last)` choose others.
        """
        from labkit.views.timelines import lifecycle_chart

        return lifecycle_chart(self.analysis, keys, steps)

    def divergence_chart(self, *, keys: Iterable[str] | None = None) -> Chart:
        """One line a window, with each engine's count. With many windows, it shows those that differ."""
        from labkit.views.timelines import divergence_chart

        return divergence_chart(self.analysis, keys)

    def __repr__(self) -> str:
        return as_text(side_by_side(self.analysis))

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        """The results also travel with the notebook as CSV, which is where `labkit reproduce` finds its tables."""
        return {RESULTS_CSV: as_csv(self.results)} if len(self.trace) <= 1000 else {}

    def _repr_html_(self) -> str:
        return as_html(side_by_side(self.analysis))


class Zoom(Comparison):
    """Its tables and charts hold only the windows in view. Rows keep their numbers."""

    analysis: Zoomed

    def __init__(self, trace: Trace, zoomed: Zoomed) -> None:
        self.trace, self.query, self.analysis = trace, zoomed.query, zoomed
        self.key, self.start, self.end = zoomed.key, zoomed.start, zoomed.end

    def shrink(self, a: One | None = None, b: One | None = None, *, cache: bool = True) -> Trace:
        """The few rows that make two engines differ here, as `labkit.shrink` gives them.

        By default, the first two that differ. If none do, an engine that loses a row, against its ideal.
        """
        return shrink_zoom(self.trace, self.analysis, a, b, cache)

    def lifecycle_chart(self, *, keys: Iterable[str] | None = None, steps: tuple[int, int] | None = None) -> Chart:
        """Each window's life. With many rows it draws a sample, in which each kind of fate has its share."""
        if keys is not None or steps is not None:
            raise BadInput("A zoom has its key and rows already. Zoom again for others.")
        return super().lifecycle_chart(keys=[self.key])


def run(
    trace: Trace,
    query: Query | str,
    *,
    engines: Engines = MAIN,
    cache: bool = True,
    batch_size: int | None = None,
    batch_every: Duration | None = None,
) -> Comparison:
    """Run a trace through engines, side by side, and compare what they emit.

    Raises `ValueError` for bad input alone. An engine's trouble goes to `Comparison.status`, with a warning.

    Args:
        trace: The rows.
        query: A `Query`, or just its window, such as `"session:10"`.
        engines: Names of the form `name[@version][:option=value]...`, `"paper"`, models such as
            `"flink-model"`, profiles, or instances of `Engine`.
        cache: Whether to read and write step logs on disk.
        batch_size, batch_every: A step for so many rows, or for each such stretch of arrival time, in place of the
            trace's own steps.
    """
    query = checked(trace, query)
    trace = trace.batched(batch_size, batch_every)
    outcomes = outcomes_of(trace, query, choose(engines), cache, partial(_preview, trace, query))
    for trouble in remarks(outcome for outcome in outcomes if outcome.state in ("unavailable", "failed")):
        warnings.warn(trouble, EngineWarning, stacklevel=2)
    return Comparison(trace, query, outcomes)


def _preview(trace: Trace, query: Query, answered: list[Outcome]) -> Preview:
    """The columns that are there already. It says nothing yet of whether the engines agree, or why not."""
    so_far = Analysis(trace, query, answered)
    if not so_far.finished or len(trace) * query.windows_a_row > _PREVIEWED_UP_TO:
        return Preview()
    table = side_by_side(so_far, causes=False)._replace(title=f"{so_far.title}: the results so far")
    return Preview(as_text(table), as_html(table))
