"""Reporting: when a window's result comes out.

Stateless reporting speaks once, when a window is due. Refinable reporting also speaks early, and the consumer
overwrites. Retractable reporting is a table's changelog: it withdraws a session that it replaces, and has nothing to
add when a window is due.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from labkit.model.rules import Rules
from labkit.steplog import Emission, StepLog
from labkit.trace import Trace


@dataclass(eq=False, slots=True)
class Window:
    key: str
    start: int
    end: int  # a session's is its last row plus the gap, however it is labelled
    rows: list[int]
    due: bool = False  # the watermark has reached its end
    reported: bool = False
    merged: bool = False  # into a larger session, which has its rows now


class Reporting:
    def __init__(self, rules: Rules, trace: Trace, log: StepLog) -> None:
        self.rules, self.profile, self.units, self.log = rules, rules.profile, trace.units, log
        self.changelog = rules.complete or (rules.eager and self.profile.updates == "retractable")
        self.step = 0
        self.updated: dict[Window, None] = {}
        self.withdrawn: list[Window] = []

    def on_row(self, window: Window, replaces: Sequence[Window] = ()) -> None:
        """A row entered the window. If the window was due already, the row is late and fires it again."""
        if self.rules.eager or window.due:
            self.updated[window] = None
            if self.changelog:
                # A closed session that lives on in a cache is gone from the store, which is what sends retractions.
                self.withdrawn += (old for old in replaces if old.reported and (self.rules.complete or not old.due))
            if self.profile.updates_each != "step":
                self.send_updates()

    def on_due(self, window: Window) -> None:
        if not self.changelog:
            self.emit(window)

    def send_updates(self) -> None:
        current = [window for window in self.updated if not window.merged]
        overwritten = {(w.key, w.start, w.end) for w in current if self._overwrites(w)} if self.withdrawn else ()
        for old in self.withdrawn:
            if (old.key, old.start, old.end) not in overwritten:
                self._log(old, (), retracts=True)
        for window in current:
            self.emit(window)
        self.updated, self.withdrawn = {}, []

    def emit(self, window: Window) -> None:
        self._log(window, tuple(sorted(window.rows)))
        window.reported = True
        if self.profile.panes == "discarding":
            window.rows = []

    def _overwrites(self, session: Window) -> bool:
        """Whether it needs no retraction of a session with its own bounds. One instant is updated in place."""
        return self.profile.updates_each != "write" or session.end - session.start == self.rules.query.size

    def _log(self, window: Window, rows: tuple[int, ...], retracts: bool = False) -> None:
        if window.key:
            end, total = window.end - self.rules.unlabelled, sum([self.units[row - 1] for row in rows])
            self.log.emissions.append(Emission(self.step, window.start, end, window.key, rows, total, retracts))
