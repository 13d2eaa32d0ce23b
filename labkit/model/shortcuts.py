"""Quicker ways with the commonest row: one that is taken into windows that are open and have not fired.

They change no result, and a test holds them to that. To learn the rules, skip this file.
"""

from math import gcd

from labkit.model.rules import Rules
from labkit.model.sessions import Sessions
from labkit.model.state import GridWindows
from labkit.model.trigger import Trigger, Window


class QuickSessions(Sessions):
    """The row falls in its key's latest session, which simply grows; or it comes after it, and starts the next."""

    def take(self, row: int, time: int, key: str) -> None:
        sessions = self.sessions[key]
        if sessions and time >= self.watermark and not self.rules.reports_early:
            latest = sessions[-1]
            if latest.start <= time < latest.end and not latest.due:
                if time + self.size > latest.end:
                    latest.end = time + self.size
                latest.new_rows.append(row)
                return
            if time > latest.end:
                sessions.append(self.open(key, time, time + self.size, [row]))
                return
        super().take(row, time, key)


class QuickGridWindows(GridWindows):
    """None of the row's windows is due. Often they are the same as for an earlier row of its key."""

    def __init__(self, rules: Rules, trigger: Trigger) -> None:
        super().__init__(rules, trigger)
        self.grain = gcd(self.size, rules.query.slide)  # no window starts or ends within a stretch this long
        self.first_edge = rules.query.phase + 1 if self.profile.closed_end == "end" else rules.query.phase
        self.recent: dict[str, tuple[int, int, list[Window]]] = {}  # by key: a stretch of time, and its windows

    def take(self, row: int, time: int, key: str) -> None:
        if not key or self.rules.reports_early:
            return super().take(row, time, key)
        low, high, windows = self.recent.get(key, (0, 0, []))
        if time <= self.watermark or not low <= time < high:
            starts = self.rules.windowing.starts(time)
            if not starts or starts[-1] + self.size <= self.watermark or self.row_is_late(time):
                return super().take(row, time, key)
            windows = [self.windows.get((key, start)) or self.add_window(key, start) for start in starts]
            low = time - (time - self.first_edge) % self.grain
            if time > self.watermark and low > 0:  # below 0, engines are odd
                self.recent[key] = low, low + self.grain, windows
        for window in windows:
            window.new_rows.append(row)
