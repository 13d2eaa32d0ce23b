"""`run`: one trace and one query through several engines."""

import warnings
from collections.abc import Iterable

from labkit import progress
from labkit.compare import Comparison
from labkit.engines import pool
from labkit.engines.catalog import MAIN
from labkit.engines.choice import Choice, choose
from labkit.errors import BadInput, EngineWarning
from labkit.query import Query
from labkit.steplog import Outcome, remarks
from labkit.trace import Trace

MAX_MEMBERSHIPS = 50_000_000


def run(trace: Trace, query: Query | str, *, engines: str | Iterable[str] = MAIN, cache: bool = True) -> Comparison:
    """Run a trace through engines, side by side, and compare what they emit.

    Raises `ValueError` for bad input alone. An engine's trouble goes to `Comparison.status`, with a warning.

    Args:
        trace: The rows.
        query: A `Query`, or just its window, such as `"session:10"`.
        engines: Names of the form `name[@version][:option=value]...`, or `"paper"`.
        cache: Whether to read and write step logs on disk.
    """
    query = checked(trace, query)
    outcomes = outcomes_of(trace, query, choose(engines), cache=cache)
    for trouble in remarks(outcome for outcome in outcomes if outcome.state in ("unavailable", "failed")):
        warnings.warn(trouble, EngineWarning, stacklevel=2)
    return Comparison(trace, query, outcomes)


def checked(trace: Trace, query: Query | str) -> Query:
    """The query, once it and the trace are known to be fit to run together."""
    if not isinstance(trace, Trace):
        raise BadInput(f"The trace is a Trace, not {type(trace).__name__}. Use Trace.read, parse or from_frame.")
    query = query if isinstance(query, Query) else Query(query)
    if len(trace) * query.windows_a_row > MAX_MEMBERSHIPS:
        raise BadInput(
            f"{len(trace):,} rows in {query.windows_a_row:,} windows each is past the limit of {MAX_MEMBERSHIPS:,} "
            "rows times windows. Use a longer slide or fewer rows."
        )
    return query


def outcomes_of(trace: Trace, query: Query, choices: Iterable[Choice], *, cache: bool) -> list[Outcome]:
    jobs: list[pool.Job] = []
    try:
        jobs.extend(pool.submit(choice, trace, query, use_cache=cache) for choice in choices)
        progress.watch({job.choice.asked: (job.future, job.task) for job in jobs}, len(trace))
    except BaseException:
        for job in jobs:
            job.abort()
        raise
    return [job.future.result() for job in jobs]
