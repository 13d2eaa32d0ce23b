"""A quicker search for causes where windows overlap: of rows that must share their fate, only the first is run.

It changes no cause and no sentence, and a test holds it to that. To learn how causes are found, skip this file.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from math import gcd, inf

from labkit.core import Trace
from labkit.model import Rules, predict

FEWEST_WINDOWS_A_ROW = 5  # with fewer, sorting the rows costs more than it saves
FEWEST_ROWS = 1000
_LEAVE_THE_WATERMARK = {"closed_end", "grid", "negative_starts", "late_test", "buffer"}


def followers(trace: Trace, a: Rules, b: Rules, axes: Sequence[str]) -> dict[int, int]:
    """By row: an earlier one that is in the same windows, under any mix of these rules on these axes."""
    if len(trace) < FEWEST_ROWS or a.query.windows_a_row < FEWEST_WINDOWS_A_ROW or trace.earliest < 0:
        return {}
    each_row_shows = a.query.transient or any(x.in_complete_mode or x.profile.panes == "discarding" for x in (a, b))
    if each_row_shows or len(set(axes) - _LEAVE_THE_WATERMARK) > 1:  # with two, a mix has a watermark of its own
        return {}
    leaders: dict[object, int] = {}
    found = {}
    situations = zip(trace.keys, trace.inputs, _situations(trace, a), _situations(trace, b), strict=True)
    for row, situation in enumerate(situations, 1):
        if None in situation:
            continue
        leader = leaders.setdefault(situation, row)
        if trace.times[row - 1] < trace.times[leader - 1]:
            leaders[situation] = row  # a shared buffer moves on when its earliest time is reached
        elif leader != row:
            found[row] = leader
    return found


def _situations(trace: Trace, rules: Rules) -> Iterator[tuple[float, ...] | None]:
    """For each row, all that the operator asks of it. None if it is on an edge, or a window of its own may be due."""
    grain, phase, delay = gcd(rules.query.size, rules.query.slide), rules.query.phase, rules.watermark_delay
    watermarks = predict(trace, rules, clocks=False, skipped=range(1, len(trace) + 1)).watermarks
    for time, largest, watermark in zip(trace.times, accumulate(trace.times, max), watermarks, strict=True):
        stretch, within = divmod(time - phase, grain)
        reached = -inf if watermark == -inf else (watermark - phase) // grain
        if within == 0 or reached > stretch:
            yield None
        else:
            is_late = time + rules.allowed_lateness < watermark
            # The last two say which scans of a shared buffer stop at this row, and which stop before it.
            yield stretch, reached, is_late, (time - delay - phase - 1) // grain, (largest - delay - phase - 1) // grain
