"""Maintenance with a buffer a window: which rows enter which windows, and when a window is evicted."""

from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections import defaultdict
from heapq import heappop, heappush
from itertools import count
from math import inf
from operator import attrgetter
from typing import Literal, NamedTuple

from labkit.model.reporting import Reporting, Window
from labkit.model.rules import Rules

_START = attrgetter("start")


class Refusal(NamedTuple):
    """A window did not take a row, because the row or the window was behind the watermark."""

    row: int
    start: int
    end: int
    behind: Literal["row", "window", "merged"]


class Maintenance(ABC):
    def __init__(self, rules: Rules, reporting: Reporting) -> None:
        self.rules, self.profile, self.size, self.reporting = rules, rules.profile, rules.query.size, reporting
        self.watermark: float = 0 if self.profile.clock_begins == "zero" and not rules.held else -inf
        self.refusals: list[Refusal] = []
        self.timers: list[tuple[int, int, Window]] = []
        self.serial = count()

    @abstractmethod
    def take(self, row: int, time: int, key: str) -> None:
        """Put a row in the windows that will have it. A tick's key is blank."""

    def evict(self, window: Window) -> None:  # noqa: B027
        """Forget a window that takes no more rows."""

    def open(self, key: str, start: int, end: int, rows: list[int]) -> Window:
        window = Window(key, start, end, rows, due=end <= self.watermark)
        heappush(self.timers, (end, next(self.serial), window))
        return window

    def advance(self, watermark: float) -> None:
        """A window's timer rings at its end, to fire it, and again after the lateness, to evict it."""
        self.watermark = watermark
        while self.timers and self.timers[0][0] <= watermark:
            _, serial, window = heappop(self.timers)
            if window.merged:
                continue
            if window.end > watermark:  # a session that has grown since
                heappush(self.timers, (window.end, serial, window))
                continue
            if not window.due:
                window.due = True
                self.reporting.on_due(window)
            if window.end + self.rules.linger > watermark:
                heappush(self.timers, (window.end + self.rules.linger, serial, window))
            elif not self.rules.complete:
                self.evict(window)

    def row_is_late(self, time: int) -> bool:
        return self.profile.late_test == "row" and time + self.rules.linger < self.watermark


class FixedWindows(Maintenance):
    """Tumbling and hopping windows."""

    def __init__(self, rules: Rules, reporting: Reporting) -> None:
        super().__init__(rules, reporting)
        self.windows: dict[tuple[str, int], Window] = {}
        self.starts, self.same_starts = range(0), range(0)  # the last row's, and the times that share them

    def take(self, row: int, time: int, key: str) -> None:
        if time not in self.same_starts:
            self.starts, self.same_starts = self.rules.starts(time), self.rules.same_starts(time)
        late_row = time < self.watermark and self.row_is_late(time)
        closed = self.watermark - self.rules.linger - self.size  # a window that starts here or before takes no row
        for start in self.starts if key else ():
            if (late_row or start <= closed) and not self.rules.complete:
                self.refusals.append(Refusal(row, start, start + self.size, "row" if late_row else "window"))
                continue
            window = self.windows.get((key, start))
            if window is None:
                window = self.windows[key, start] = self.open(key, start, start + self.size, [])
            window.rows.append(row)
            if window.due or self.rules.eager:
                self.reporting.on_row(window)

    def evict(self, window: Window) -> None:
        del self.windows[window.key, window.start]


class Sessions(Maintenance):
    """Each row brings the window [time, time + gap), and windows that meet become one."""

    def __init__(self, rules: Rules, reporting: Reporting) -> None:
        super().__init__(rules, reporting)
        self.sessions: dict[str, list[Window]] = defaultdict(list)  # by key, in order of time

    def take(self, row: int, time: int, key: str) -> None:
        if not key:
            return
        sessions = self.sessions[key]
        latest = sessions[-1] if sessions and time >= self.watermark and not self.rules.eager else None
        if latest and latest.start <= time < latest.end and not latest.due:  # a short cut for most rows
            if time + self.size > latest.end:
                latest.end = time + self.size
            latest.rows.append(row)
            return
        apart = self.profile.touching_sessions == "split"
        first = last = bisect_right(sessions, time + self.size - apart, key=_START)
        while first and sessions[first - 1].end >= time + apart:
            first -= 1
        met = sessions[first:last]
        start, end = time, time + self.size
        for session in met:
            start, end = session.start if session.start < start else start, session.end if session.end > end else end

        tested = (start, end) if self.profile.late_test == "merged" else (time, time + self.size)
        closes = tested[1] + self.rules.linger + (self.profile.session_closes == "past_end")
        if closes <= self.watermark or (time < self.watermark and self.row_is_late(time)):
            self.refusals.append(Refusal(row, *tested, self.profile.late_test))
            return
        if len(met) == 1 and not (met[0].due or self.rules.eager):  # nobody has seen it yet, so it simply grows
            met[0].start, met[0].end = start, end
            met[0].rows.append(row)
            return

        # The longest list is reused, or a long session would be slow.
        rows = max([session.rows for session in met], key=len) if met else []
        for session in met:
            session.merged = True
            if session.rows is not rows:
                rows += session.rows
        rows.append(row)
        sessions[first:last] = [self.open(key, start, end, rows)]
        self.reporting.on_row(sessions[first], met)

    def evict(self, window: Window) -> None:
        if self.profile.closed_sessions == "evicted":
            sessions = self.sessions[window.key]
            del sessions[bisect_left(sessions, window.start, key=_START)]
