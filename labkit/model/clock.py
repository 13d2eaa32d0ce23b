"""The clock: whose event time an operator follows, when the rows come from several partitions."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from math import inf
from operator import eq, ne
from typing import Any

from labkit.model.rules import Rules
from labkit.trace import Trace

# A row as an operator gets it: number, time, key, step, whether it is the step's last, and the top: the time from
# which the watermark is worked out once the row is in.
Delivery = tuple[int, int, str, int, bool, float]


def tasks(trace: Trace, rules: Rules) -> Iterator[Iterator[Delivery]]:
    """The rows of each operator. There is one for the whole trace, or one for each partition."""
    times, keys, steps, rows = trace.times, trace.keys, trace.steps, range(1, len(trace) + 1)
    signals: Sequence[float] = times
    if rules.query.clock == "ticks":
        signals = [-inf if key else time for time, key in zip(times, keys, strict=True)]

    if trace.partition_count > 1 and rules.profile.partitions == "separate":
        for own in trace.partition_rows:
            columns: Sequence[Sequence[Any]] = (times, keys, steps, signals)
            time, key, step, signal = ([column[row - 1] for row in own] for column in columns)
            last = map(ne, step, [*step[1:], 0])
            yield zip(own, time, key, step, last, accumulate(signal, max), strict=True)
    else:
        slowest = trace.partition_count > 1 and rules.profile.partitions == "slowest"
        tops = _slowest(trace, signals, rules.idleness) if slowest else accumulate(signals, max)
        yield zip(rows, times, keys, steps, map(eq, rows, steps), tops, strict=True)


def _slowest(trace: Trace, signals: Sequence[float], idleness: int) -> Iterator[float]:
    """A partition that is silent holds time still, for ever or until it counts as idle.

    Silence is timed as in Flink: from the first step's end that finds no new row, to one more than `idleness` later.
    """
    tops = [-inf] * trace.partition_count
    silent_since: list[int | None] = [None] * len(tops)
    heard: set[int] = set()
    top = -inf
    for row, (partition, signal, step) in enumerate(zip(trace.inputs, signals, trace.steps, strict=True), 1):
        if signal > (was := tops[partition]):
            tops[partition] = signal
            if was <= top and not idleness:
                top = min(tops)
        if idleness:
            heard.add(partition)
            if row == step:
                now = trace.wall_clock[row - 1]
                silent_since = [None if p in heard else now if t is None else t for p, t in enumerate(silent_since)]
                active = (own for own, t in zip(tops, silent_since, strict=True) if t is None or now - t <= idleness)
                top, heard = max(top, min(active)), set()
        yield top
