"""`shrink`: the few rows of a trace that make two engines differ."""

from labkit.errors import BadInput
from labkit.explain.causes import UNEXPLAINED
from labkit.model.profile import Profile
from labkit.query import Query
from labkit.runner import checked
from labkit.search.duel import Duel, fewest
from labkit.trace import Trace
from labkit.words import listing

MOST_ROWS_WITHOUT_MODELS = 200


def shrink(
    trace: Trace,
    query: Query | str,
    a: str | Profile,
    b: str | Profile,
    *,
    cause: str | None = None,
    cache: bool = True,
) -> Trace:
    """A sub-trace on which engines `a` and `b` still differ for the same cause, and from which no row can be removed.

    Its `notes` say which rows it kept, and whether the real engines confirmed it; if they did not, there is a warning.
    Raises `ValueError` if the engines do not differ.

    Args:
        cause: Which cause to keep, as `Comparison.divergences` names it. By default, the first divergence's.
    """
    duel = Duel(checked(trace, query), a, b, None if cause == UNEXPLAINED else cause)
    if refusals := duel.refusals(trace):
        raise BadInput(" ".join(refusals))
    rows = range(1, len(trace) + 1)
    if cause != UNEXPLAINED and (axes := duel.predicted(trace, duel.wanted)):
        kept = fewest(rows, lambda some: duel.predicted(trace.take(some), axes) is not None)
        cause = " + ".join(axes)
    else:
        # The models see nothing, but an engine may still stray from its model. Only real runs can follow that.
        def strays(some: Trace) -> bool:
            run = duel.run(some, cache)
            return any(run._explainer.account(group).causes == [UNEXPLAINED] for group in run._divergent)

        short = len(trace) <= MOST_ROWS_WITHOUT_MODELS
        if duel.wanted or not (short and strays(trace)):
            because = f" for the cause {cause}" * bool(cause)
            unchecked = f" Past {MOST_ROWS_WITHOUT_MODELS} rows, the real engines are not searched." * (not short)
            raise BadInput(f"Nothing to shrink: the models of {duel.names} do not differ here{because}.{unchecked}")
        kept, cause = fewest(rows, lambda some: strays(trace.take(some))), UNEXPLAINED
    return duel.confirmed(trace.take(kept), cause, [kept_note(kept, trace)], cache)


def kept_note(kept: list[int], trace: Trace) -> str:
    return f"Kept row{'s' * (len(kept) > 1)} {listing(kept, most=50)} of {len(trace):,}, numbered from 1 again."
