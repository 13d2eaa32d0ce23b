"""A step log against its engine's ideal: the rows that it lost, and the windows that are wrong."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from labkit.model.rules import Rules
from labkit.steplog import Emission

Members = dict[tuple[str, int, int], Collection[int]]


class Losses(NamedTuple):
    rows: set[int]  # each is missing from a fixed window that should have it, or from every session
    windows: int  # of the ideal's


def members(emissions: Iterable[Emission], rules: Rules) -> Members:
    """The rows that each window ever held, by key, start and true end."""
    found: Members = {}
    for each in emissions:
        window = each.key, each.start, each.end + rules.unlabelled
        found[window] = tuple(sorted({*found[window], *each.rows})) if window in found else each.rows
    return found


def losses(found: Members, ideal: Members, rules: Rules) -> Losses:
    wrong = [window for window, rows in ideal.items() if found.get(window) != rows]
    if rules.query.slide:
        return Losses(set().union(*(set(ideal[w]).difference(found.get(w, ())) for w in wrong)), len(wrong))
    # A session can be right and still have a stale piece of itself beside it.
    stray = {row for window, rows in found.items() if ideal.get(window) != rows for row in rows}
    spoilt = {*wrong, *(w for w, rows in ideal.items() if rules.query.kind == "session" and not stray.isdisjoint(rows))}
    missing = {row for window in wrong for row in ideal[window]}
    return Losses(missing.difference(*found.values()), len(spoilt))
