"""`find_divergence`: a minimal trace from nothing."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from labkit.errors import BadInput
from labkit.model.profile import Profile
from labkit.model.rules import FOREVER
from labkit.query import Query
from labkit.search.duel import Duel, fewest
from labkit.trace import Trace

LONGEST = 5
TRIES = 1500  # for each length and family; fewer if each row is in many windows


def find_divergence(
    query: Query | str, a: str | Profile, b: str | Profile, *, cause: str | None = None, cache: bool = True
) -> Trace | None:
    """A trace on which engines `a` and `b` differ, and from which no row can be removed.

    The search is seeded and tries short traces first, of up to five rows on one key. It turns to batches, to times
    below 0 and to two partitions only if it must. `None` means that it found nothing, which proves nothing.
    The trace's `notes` say whether the real engines confirmed it.

    Args:
        cause: A cause to look for, as `Comparison.divergences` names it. By default, any.
    """
    duel = Duel(query if isinstance(query, Query) else Query(query), a, b, cause)
    if refusals := duel.refusals(_trace([duel.query.phase], False)):
        raise BadInput(" ".join(refusals))
    for trace in _candidates(duel):
        if not duel.refusals(trace) and (axes := duel.predicted(trace, duel.wanted)):
            kept = fewest(range(1, len(trace) + 1), lambda some: bool(duel.predicted(trace.take(some), axes)))  # noqa: B023
            return duel.confirmed(trace.take(kept), " + ".join(axes), [], cache)
    return None


def _candidates(duel: Duel) -> Iterator[Trace]:
    dice = random.Random(0)
    tries = max(TRIES // max(duel.query.windows_a_row // 5, 1), 20)
    times = _times(duel)
    below = [time - times[len(times) // 2] - 2 * duel.query.size for time in times]
    for pool, batched in ((times, False), (times, True), (below, False)) * (duel.wanted != ("partitions",)):
        for length in range(1 + batched, LONGEST + 1):
            every = len(pool) ** length <= tries
            picks = product(pool, repeat=length) if every else (dice.choices(pool, k=length) for _ in range(tries))
            yield from (_trace(pick, batched) for pick in sorted(picks, key=lambda pick: sum(map(abs, pick))))
    for length in range(2, LONGEST + 1):
        for _ in range(tries):
            names = dice.choices("01", k=length)
            own = _trace(dice.choices(times, k=length), False)
            yield replace(own, keys=tuple("AB"[int(name)] for name in names), partitions=tuple(names))


def _times(duel: Duel) -> list[int]:
    """Rules part ways at edges: the multiples of a window's lengths, moved on by the waits, give or take 1 ms."""
    query = duel.query
    waits = {wait for r in duel.rules for wait in (0, r.delay, r.delay + r.lateness) if wait < FOREVER}
    lengths = {0, query.slide, query.size // 2, query.size, query.size + query.size // 2, 2 * query.size}
    edges = {query.phase + length + wait + nudge for length in lengths for wait in waits for nudge in (-1, 0, 1)}
    return sorted(time for time in edges if time > 0)


def _trace(times: Sequence[int], batched: bool) -> Trace:
    count = len(times)
    steps = (count,) * count if batched else tuple(range(1, count + 1))
    return Trace(tuple(times), ("A",) * count, (1,) * count, steps)
