"""Results that are wrong in themselves, whatever the other engines say. Read from the step log, with no model."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from labkit.compare.results import Result
from labkit.explain.wording import rows_at
from labkit.model.rules import Rules
from labkit.trace import Trace


class Flag(NamedTuple):
    name: str
    sentence: str


def flags(results: Sequence[Result], rules: Rules, trace: Trace, engine: str) -> dict[Result, Flag]:
    return _counted_twice(results, rules, trace, engine) | _split_ties(results, rules, trace, engine)


def _split_ties(results: Sequence[Result], rules: Rules, trace: Trace, engine: str) -> dict[Result, Flag]:
    """A window holds a row, fires, and so lacks a second row with the same time, though that row was not late."""
    apart = trace.inputs if rules.profile.partitions == "separate" else bytes(len(trace))
    places = list(zip(trace.keys, trace.times, apart, strict=True))
    seen: set[tuple[str, int, int]] = set()
    twins: dict[tuple[str, int, int], list[int]] = {}
    for row, (place, top) in enumerate(zip(places, accumulate(trace.times, max), strict=True), 1):
        if place in seen and place[1] >= top - rules.delay:
            twins.setdefault(place, []).append(row)
        seen.add(place)
    found = {}
    for result in results if twins else ():
        for row in result.rows if rules.query.kind != "session" else ():
            same = twins.get(places[row - 1], [])
            for twin in same[bisect_right(same, result.step) :][:1]:
                label, time = rules.label(*trace.when.ends(result.start, result.end)), trace.when(trace.times[row - 1])
                sentence = (
                    f"No reading of {label} gives {engine}'s count: it holds row {row} but not row {twin}, both at "
                    f"time {time}, because it fired between them."
                )
                found[result] = Flag("split tie", sentence)
    return found


def _counted_twice(results: Sequence[Result], rules: Rules, trace: Trace, engine: str) -> dict[Result, Flag]:
    """In transient mode a consumer expects a session to be superseded, so those do not count."""
    if rules.query.kind != "session":
        return {}
    standing = [result for result in results if not (result.superseded and rules.query.transient)]
    held = Counter(row for result in standing for row in result.rows)
    found = {}
    for result in standing:
        if twice := [row for row in result.rows if held[row] > 1]:
            sentence = f"{engine} counts {rows_at(twice, trace)} in more than one session, and retracts none."
            found[result] = Flag("counted twice", sentence)
    return found
