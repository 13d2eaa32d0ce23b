"""`run`: one trace and one query through several engines."""

import time
import warnings
from collections.abc import Sequence
from dataclasses import replace

from labkit import progress
from labkit.compare.comparison import Comparison
from labkit.engines import pool
from labkit.engines.catalog import MAIN
from labkit.engines.choice import Choice, Engines, choose
from labkit.errors import BadInput, EngineWarning
from labkit.model.operator import predict
from labkit.query import Query
from labkit.steplog import Outcome, remarks
from labkit.trace import Trace

MAX_MEMBERSHIPS = 50_000_000


def run(trace: Trace, query: Query | str, *, engines: Engines = MAIN, cache: bool = True) -> Comparison:
    """Run a trace through engines, side by side, and compare what they emit.

    Raises `ValueError` for bad input alone. An engine's trouble goes to `Comparison.status`, with a warning.

    Args:
        trace: The rows.
        query: A `Query`, or just its window, such as `"session:10"`.
        engines: Names of the form `name[@version][:option=value]...`, `"paper"`, models such as
            `"flink-model"`, or profiles.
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


def outcomes_of(trace: Trace, query: Query, choices: Sequence[Choice], *, cache: bool) -> list[Outcome]:
    """Models run here, while the workers run the real engines."""
    jobs: dict[str, pool.Job] = {}
    try:
        jobs.update((c.asked, pool.submit(c, trace, query, use_cache=cache)) for c in choices if not c.is_model)
        models = {choice.asked: modelled(choice, trace, query) for choice in choices if choice.is_model}
        progress.watch({name: (job.future, job.task) for name, job in jobs.items()}, len(trace))
    except BaseException:
        for job in jobs.values():
            job.abort()
        raise
    return [models[c.asked] if c.is_model else jobs[c.asked].future.result() for c in choices]


def modelled(choice: Choice, trace: Trace, query: Query) -> Outcome:
    started = time.perf_counter()
    outcome = choice.model().outcome(trace, query)
    if outcome.state != "ok":
        return outcome
    return replace(outcome, log=predict(trace, outcome.rules).log, seconds=time.perf_counter() - started)
