"""The reason for each row's verdict."""

from collections.abc import Mapping
from functools import cache, partial
from math import inf

from labkit.explain.forecast import Forecast
from labkit.explain.wording import held_back
from labkit.words import plural


def reasons(forecast: Forecast, verdicts: Mapping[int, str]) -> dict[int, str]:
    ends: dict[int, int] = {}  # by row: the true end of the first window that reported it
    for emission in reversed(forecast.log.emissions):
        ends.update(dict.fromkeys(emission.rows, emission.end + forecast.rules.unlabelled))
    why = cache(partial(held_back, forecast.rules, forecast.trace))
    last = next(reversed(forecast.log.clocks.values()), -inf) - forecast.rules.clock_lead

    def reason(row: int, verdict: str) -> str:
        if verdict == "pending" and forecast.rules.profile.fires_in == "next_step" and last >= ends[row]:
            return "its window came due, and no further step came to fire it"
        if verdict == "pending":
            end = forecast.trace.when(ends[row])
            return f"the trace ended before the watermark reached its window's end, {end}{why(ends[row])}"
        return _taken(forecast, row, ends[row]) if verdict == "counted" else refused(forecast, row)

    return {row: reason(row, verdict) for row, verdict in verdicts.items()}


def _taken(forecast: Forecast, row: int, end: int) -> str:
    rules, time, watermark = forecast.rules, forecast.trace.times[row - 1], forecast.watermark(row)
    if time >= watermark:
        return "on time"
    if end <= watermark:
        why = "within the lateness" if end + rules.linger > watermark else "its window was still kept"
    elif rules.query.kind == "session" and time + rules.query.size + rules.linger <= watermark:
        why = "it merged into a session that was still open"
    else:
        why = "its window was still open"
    return f"behind the {forecast.clock_words(row)}, but {why}"


def refused(forecast: Forecast, row: int, start: int | None = None) -> str:
    """Why a row is missing from the window with this start, or from all that lack it."""
    rules, time = forecast.rules, forecast.trace.times[row - 1]
    refusals = [each for each in forecast.refusals(row) if start in (None, each.start)]
    clock = forecast.clock_words(row)
    if refusals and refusals[0].behind == "row":
        return f"the row itself was behind the {clock}"
    if len(refusals) > 1:
        return f"{plural(len(refusals), 'window')} that it falls in had closed at the {clock}"
    if refusals and rules.query.kind == "difference" and refusals[0].start == time:
        return f"every window that could hold it had closed at the {clock}"
    if refusals:
        what = "the session that it would make" if refusals[0].behind == "merged" else "its window"
        return f"{what}, {forecast.label(refusals[0])}, had closed at the {clock}"
    starts = rules.starts(time) if start is None else [start]
    if not starts:
        return "no window contains its time"
    if min(starts) + rules.query.size <= forecast.watermark(row):
        return f"its window had fired already, at the {clock}, and a shared buffer computes each window once"
    return "the scan of the shared queue missed it, having stopped at a row far ahead"
