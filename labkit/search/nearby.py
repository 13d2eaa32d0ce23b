"""Shrinking from a zoom: the divergence must stay in view, and the search starts from the rows around it."""

from collections.abc import Sequence

from labkit.compare.zoom import Zoom
from labkit.engines.choice import choose_one
from labkit.errors import BadInput
from labkit.model.profile import Profile
from labkit.search.duel import Duel, fewest
from labkit.search.shrink import kept_note
from labkit.trace import Trace


def shrink_nearby(zoom: Zoom, a: str | Profile | None, b: str | Profile | None, cache: bool) -> Trace:
    if (a is None) != (b is None):
        raise BadInput("Name both engines, or neither.")
    a, b = (a, b) if a and b else _rivals(zoom)
    trace, duel = zoom.trace, Duel(zoom.query, a, b, None)
    if refusals := duel.refusals(trace):
        raise BadInput(" ".join(refusals))
    duel.place = lambda group: group.key == zoom.key and zoom._in_view(group.start, group.end)
    if not (axes := duel.predicted(trace, None)):
        raise BadInput(f"Nothing to shrink: the models of {duel.names} do not differ in this zoom.")

    def enough(rows: Sequence[int]) -> bool:
        return duel.predicted(trace.take(rows), axes) is not None

    reach = 16
    while not enough(rows := _around(zoom, reach)):
        reach *= 4
    kept = fewest(rows, enough)
    return duel.confirmed(trace.take(kept), " + ".join(axes), [kept_note(kept, trace)], cache)


def _around(zoom: Zoom, reach: int) -> list[int]:
    """The rows in view with those just before and after, and each partition's furthest row before them."""
    trace = zoom.trace
    first, last = max(zoom._rows[0] - reach, 1), min(zoom._rows[-1] + reach, len(trace))
    earlier = ([row for row in rows if row < first] for rows in trace.partition_rows)
    furthest = (max(rows, key=lambda row: trace.times[row - 1]) for rows in earlier if rows)
    return [*sorted(furthest), *range(first, last + 1)]


def _rivals(zoom: Zoom) -> tuple[str | Profile, str | Profile]:
    def asked(engine: str) -> str | Profile:
        outcome = zoom._outcomes[engine]
        return outcome.rules.profile if outcome.title == engine else engine

    for group in zoom._divergent[:1]:
        usual, odd, *_ = group.camps(zoom._ran)
        return asked(usual[0]), asked(odd[0])
    for engine in (engine for engine, lost in zoom._lost.items() if lost and asked(engine) == engine):
        choice = choose_one(engine)
        return engine, ":".join(
            [f"{choice.name.partition('-')[0]}-model:delay=inf", *map("=".join, choice.switches.items())]
        )
    raise BadInput("Nothing to shrink: in this zoom, the engines agree and lose no row.")
