"""Maintenance of difference windows, which include both ends and begin where rows happen to be.

A row at t has the window that ends on it, [t - size, t], and, once a row falls there, the one just after it,
[t + 1, t + 1 + size]. Rows before `size` share [0, size]. No rows are stored: a new window is a copy of a neighbour.
"""

from bisect import bisect_left, insort
from collections import defaultdict
from math import inf

from labkit.model.maintenance import Maintenance, Refusal
from labkit.model.reporting import Reporting, Window
from labkit.model.rules import Rules


class DifferenceWindows(Maintenance):
    def __init__(self, rules: Rules, reporting: Reporting) -> None:
        super().__init__(rules, reporting)
        self.starts: dict[str, list[int]] = defaultdict(list)  # by key, in order
        self.windows: dict[tuple[str, int], Window] = {}
        self.newest: dict[Window, int] = {}  # the largest time in each
        self.last_start = -inf  # of any key: the store's own clock

    def take(self, row: int, time: int, key: str) -> None:
        size = self.size
        if time + size + self.rules.linger < self.watermark:
            self.refusals += [Refusal(row, time, time + size, "window")] * bool(key)
            return
        near = self._stored(key, time - 2 * size, time + 1)
        starts = {window.start for window in near}
        holding = [window for window in near if window.start <= time <= window.end]
        left = next((window for window in holding if window.start == max(time - size, 0)), None)
        before = next((window for window in reversed(near) if window.end < time), None)
        repeat = left is not None and self.newest[left] >= time
        neighbour = None if repeat else before or left
        previous = self.newest[neighbour] if neighbour else None  # the time of the row before this one
        later = holding[-1] if holding else None  # has the rows after this one, if there are any
        ahead = (list(later.rows), self.newest[later]) if later and self.newest[later] > time else None

        early = time < size
        for window in [w for w in holding if w is not left] if early else reversed(holding):
            self._add(window.key, window.start, row, time, window)
        if repeat and not early:
            return
        # The window after the previous row may be the one that ends on this row. A cache writes it once, not twice.
        reach = size + (self.profile.updates_each == "write")
        if previous is not None and previous + 1 not in starts and previous + reach >= time:
            self._add(key, previous + 1, row, time)
        if early:
            self._add(key, 0, row, time, left)
        elif left is None:
            inherited = before.rows if before and previous is not None and previous >= time - size else []
            self._add(key, time - size, row, time, rows=inherited)
        if ahead and time + 1 not in starts:
            self._changed(self._create(key, time + 1, *ahead))

    def _stored(self, key: str, low: int, high: int) -> list[Window]:
        """Those that start from `low` to `high`. With no cache, the store hides what is past its retention."""
        if self.profile.closed_sessions == "evicted":
            low = int(max(low, self.last_start - 2 * self.size - self.rules.trail - self.rules.linger + 1))
        starts = self.starts[key]
        return [self.windows[key, start] for start in starts[bisect_left(starts, low) : bisect_left(starts, high + 1)]]

    def _add(
        self, key: str, start: int, row: int, time: int, window: Window | None = None, rows: list[int] | None = None
    ) -> None:
        if start + self.size + self.rules.linger < self.watermark:
            self.refusals += [Refusal(row, start, start + self.size, "window")] * bool(key)
            return
        window = window or self._create(key, start, list(rows or []), time)
        window.rows.append(row)
        self.newest[window] = max(self.newest[window], time)
        self._changed(window)

    def _create(self, key: str, start: int, rows: list[int], newest: int) -> Window:
        if (key, start) in self.windows:
            self.windows[key, start].merged = True
        else:
            insort(self.starts[key], start)
        window = self.windows[key, start] = self.open(key, start, start + self.size, rows)
        self.newest[window] = newest
        self.last_start = max(self.last_start, start)
        return window

    def _changed(self, window: Window) -> None:
        """A clock that moves with each row moves at the row's first update, so a window can fire twice on one row."""
        self.reporting.on_row(window)
        if self.profile.clock_moves == "each_row":
            self.advance(max(self.watermark, self.newest[window] - self.rules.trail))
