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
from labkit.query import Duration, Query
from labkit.recordings import recorded
from labkit.settings import SETTINGS
from labkit.steplog import Outcome, remarks
from labkit.trace import Trace

MAX_MEMBERSHIPS = 50_000_000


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
            `"flink-model"`, or profiles.
        cache: Whether to read and write step logs on disk.
        batch_size, batch_every: A step for so many rows, or for each such stretch of arrival time, in place of the
            trace's own steps.
    """
    query = checked(trace, query)
    trace = trace.batched(batch_size, batch_every)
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
    """Models and recordings are made ready here, while the workers run the real engines."""
    source, cache = SETTINGS.source, cache and SETTINGS.cache
    real = [choice for choice in choices if not choice.is_model and source in ("engine", "auto")]
    jobs: dict[str, pool.Job] = {}
    try:
        jobs.update((choice.asked, pool.submit(choice, trace, query, use_cache=cache)) for choice in real)
        others = {c.asked: stand_in(c, trace, query, source != "model") for c in choices if c.asked not in jobs}
        progress.watch({name: (job.future, job.task) for name, job in jobs.items()}, len(trace))
    except BaseException:
        for job in jobs.values():
            job.abort()
        raise
    for choice in real:
        others[choice.asked] = outcome = jobs[choice.asked].future.result()
        if source == "auto" and outcome.state == "unavailable":
            message = f"The real engine is unavailable. {outcome.message}"
            others[choice.asked] = replace(stand_in(choice, trace, query, True), message=message)
    return [others[choice.asked] for choice in choices]


def stand_in(choice: Choice, trace: Trace, query: Query, recordings: bool) -> Outcome:
    """The engine's recording of this run if one is wanted and there is one, and otherwise its model."""
    return (recordings and not choice.is_model and recorded(choice, trace, query)) or modelled(choice, trace, query)


def modelled(choice: Choice, trace: Trace, query: Query) -> Outcome:
    started = time.perf_counter()
    outcome = choice.model().outcome(trace, query)
    if outcome.state != "ok":
        return outcome
    return replace(outcome, log=predict(trace, outcome.rules).log, seconds=time.perf_counter() - started)
