"""What a job's output says of itself: its window, its offset, and the zone that its times are in."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import gcd

from labkit.core import UNITS, BadInput, Query, Trace, listing
from labkit.readers.output import Line, Output
from labkit.tools.delays import roundest
from labkit.tools.disorder import Lags

Window = tuple[str, int, int | None]  # key, start, and the end as it is labelled, if the output has it
Figures = tuple[int | None, int | None]  # the count and the total's units; None for one that is not compared

_ZONES = sorted(range(-12 * UNITS["h"], 14 * UNITS["h"] + 1, 15 * UNITS["min"]), key=abs)


@dataclass(frozen=True)
class Observed:
    query: Query  # the window alone
    shift: int  # how far the output's times are ahead of the input's
    lines: dict[Window, list[Figures]]  # in the output's order
    counts: bool
    totals: bool
    ends: bool
    trimmed: bool  # to the stretch of time that the input covers
    notes: list[str]


def observed(trace: Trace, output: Output, given: Query | None) -> Observed:
    notes = list(output.notes)
    times: dict[str, list[int]] = {key: [] for key in trace.key_names}
    for time, key in sorted(zip(trace.times, trace.keys, strict=True)):
        times.get(key, []).append(time)
    if "key" not in output.has and len(times) > 1:
        raise BadInput(
            f"{output.source} has no key column. Name it, as in columns={{'key': NAME}} (or --column key=NAME)."
        )
    lines = [line._replace(key=line.key if "key" in output.has else trace.key_names[0]) for line in output.lines]
    if not any(line.key in times for line in lines):
        theirs, ours = (listing(map(repr, dict.fromkeys(keys)), most=3) for keys in ((x.key for x in lines), times))
        raise BadInput(f"The output's keys ({theirs}) are not the input's ({ours}). Name each file's key column.")

    lines, query = _windows(lines, output, given, notes)
    sample = [line for line in lines[:: len(lines) // 200 + 1] if line.key in times]
    shift = min(_ZONES if trace.zone else [0], key=lambda shift: _misfit(sample, shift, query, times))
    lines = [line._replace(start=line.start - shift, end=line.end and line.end - shift) for line in lines]  # type: ignore[operator]
    query = query or Query(f"session:{_gap(lines, times)}")

    lines = _within_input(lines, query, trace, notes)
    counts = "count" in output.has
    totals = "total" in output.has and not (counts and set(trace.units) <= {0, 10**trace.scale})
    if "total" in output.has and not totals:
        notes.append("The input has no values, so totals were not compared.")
    found: dict[Window, list[Figures]] = {}
    for line in lines:
        total = None
        if totals and line.total is not None and line.total.is_finite():
            total = round(line.total * 10**trace.scale)
        found.setdefault((str(line.key), line.start or 0, line.end), []).append((line.number, total))
    return Observed(
        query, shift, found, counts, totals, lines[0].end is not None, len(lines) < len(output.lines), notes
    )


def _windows(
    lines: list[Line], output: Output, given: Query | None, notes: list[str]
) -> tuple[list[Line], Query | None]:
    """The lines, each with a start; and the window, or None for sessions whose gap is still to be found."""
    if not {"start", "end"} <= output.has:
        if not given or ("start" not in output.has and given.windowing.merges):
            raise BadInput(f"{output.source} has only one end of each window. Name the window (-w), or the other end.")
        return [x if x.end is None else x._replace(start=x.end - given.size) for x in lines], given
    lengths = {line.end - line.start for line in lines}  # type: ignore[operator]
    size = min(lengths)
    if len(lengths) > 1 and lengths <= {hours * UNITS["h"] for hours in (23, 24, 25)}:
        raise BadInput(
            f"{output.source} has calendar days, and the clocks change on one of them. No engine's fixed window "
            "follows that, so diagnose the days before and after it apart."
        )
    if len(lengths) == 1 and (size + 1 == given.size and given.slide if given else size % 1000 == 999):
        notes.append("The output gives each window's last millisecond as its end.")
        lines, size = [line._replace(end=line.end + 1) for line in lines], size + 1  # type: ignore[operator]
    slide = gcd(size, *(line.start - lines[0].start for line in lines))  # type: ignore[operator]
    if given or len(lengths) > 1 or size <= 0 or size > 100 * slide:
        return lines, given
    slide = gcd(*(line.start - lines[0].start for line in lines))  # type: ignore[operator]
    return lines, Query(f"hopping:{size}/{slide}" if 0 < slide < size else f"tumbling:{size}")


def _within_input(lines: list[Line], query: Query, trace: Trace, notes: list[str]) -> list[Line]:
    """If the output reaches past an end of the input, the windows near that end lack rows that the job had."""
    spans = [(line.start or 0, line.end or (line.start or 0) + query.size) for line in lines]
    first, last = min(trace.times), max(trace.times)
    early, late = any(end < first for _, end in spans), any(start > last for start, _ in spans)
    if not (early or late):
        return lines
    lag = Lags(trace).summary["lag_max"] + (query.size if query.windowing.merges else 0)
    kept = [
        x
        for x, (start, end) in zip(lines, spans, strict=True)
        if (start >= first + lag or not early) and (end <= last - lag or not late)
    ]
    if not kept:
        raise BadInput("The input covers no whole window of the output. Check the times' columns, units and zones.")
    notes.append(
        f"The output covers more time than the input, so {len(lines) - len(kept):,} of its lines were not compared."
    )
    return kept


def _misfit(lines: Sequence[Line], shift: int, query: Query | None, times: dict[str, list[int]]) -> tuple[int, int]:
    """How badly the windows lie over the rows. A zone must fit clearly better than none."""
    faults = len(lines) // 10 if shift else 0
    for line in lines:
        own, start = times[str(line.key)], (line.start or 0) - shift
        first = bisect_left(own, start)
        if query and query.windowing.on_grid:
            count = bisect_left(own, start + query.size) - first
            checks = [count > 0, line.number in (None, count, count * (count + 1) // 2)]
        else:
            checks = [own[first : first + 1] == [start]]  # a session starts at a row
        faults += checks.count(False)
    return faults, abs(shift)


def _gap(lines: Sequence[Line], times: dict[str, list[int]]) -> int:
    """A session's label ends a gap after its last row or, in Kafka Streams, at that row."""
    sessions = sorted({(str(x.key), x.start or 0, x.end or 0) for x in lines if x.key in times})
    rows = [
        times[key][bisect_left(times[key], start) : bisect_left(times[key], end + 1)] for key, start, end in sessions
    ]
    beyond = Counter(end - own[-1] for (_, _, end), own in zip(sessions, rows, strict=True) if own)
    if not beyond:
        raise BadInput("No window of the output holds a row of the input. Check the times' columns and units.")
    if gap := beyond.most_common(1)[0][0]:
        return gap
    within = max((b - a for own in rows for a, b in pairwise(own)), default=1)
    between = (b[1] - a[2] for a, b in pairwise(sessions) if a[0] == b[0] and b[1] - a[2] > within)
    return roundest(max(within, 1), min(between, default=2 * within + 1) - 1)
