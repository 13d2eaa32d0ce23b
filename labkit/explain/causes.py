"""A cause is computed: the fewest axes on which one engine must take the other's rule for a difference to go."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

from labkit.compare.groups import Group
from labkit.explain.forecast import Forecast, Forecasts
from labkit.model.profile import AXES
from labkit.model.rules import Rules
from labkit.trace import Trace

MOST_AXES = 3
UNEXPLAINED = "unexplained"
SETTINGS = ("delay", "lateness", "idleness")  # an option can set these apart, and then they are causes like any axis

Axes = tuple[str, ...]


class Cause(NamedTuple):
    """With these axes taken from `target`, `mover` holds what `target` holds."""

    axes: Axes
    mover: Rules
    target: Rules

    @property
    def name(self) -> str:
        return " + ".join(self.axes)


def value(rules: Rules, axis: str) -> object:
    return getattr(rules if axis in SETTINGS else rules.profile, axis)


def moved(mover: Rules, target: Rules, axes: Sequence[str]) -> Rules:
    profile = replace(mover.profile, **{axis: getattr(target.profile, axis) for axis in axes if axis in AXES})
    return replace(mover, profile=profile, **{axis: getattr(target, axis) for axis in axes if axis in SETTINGS})


class Pair:
    """Two engines' rules on one trace."""

    def __init__(self, a: Rules, b: Rules, forecasts: Forecasts) -> None:
        self.a, self.b, self._forecasts = a, b, forecasts
        idle = idle_axes(a, b, forecasts.trace)
        self.axes = [axis for axis in (*SETTINGS, *AXES) if value(a, axis) != value(b, axis) and axis not in idle]
        self._hybrids: dict[tuple[Axes, bool], Forecast] = {}
        self._own = forecasts[a], forecasts[b]

    def cause(self, group: Group, size: int) -> Cause | None:
        """One of exactly this many axes, preferring one that works from both sides.

        From one side only, it may be luck: a mixed profile can lose the same row for a reason that neither engine has.
        So it must still hold when any one further axis moves as well.
        """
        one_way = []
        for axes in combinations(self.axes, size):
            sides = [move_a for move_a in (True, False) if self.removes(axes, group, move_a)]
            if len(sides) == 2:
                return Cause(axes, self.a, self.b)
            one_way += [(axes, move_a) for move_a in sides]
        for axes, move_a in one_way:
            further = (tuple(axis for axis in self.axes if axis in (*axes, one)) for one in self.axes)
            if all(self.removes(more, group, move_a) for more in further):
                return Cause(axes, self.a, self.b) if move_a else Cause(axes, self.b, self.a)
        return None

    def smallest_cause(self, group: Group) -> Cause | None:
        return next(filter(None, (self.cause(group, size) for size in range(1, MOST_AXES + 1))), None)

    def removes(self, axes: Axes, group: Group, move_a: bool) -> bool:
        if (axes, move_a) not in self._hybrids:
            mover, target = (self.a, self.b) if move_a else (self.b, self.a)
            self._hybrids[axes, move_a] = self._forecasts[moved(mover, target, axes)]
        return self._hybrids[axes, move_a].holding(group) == self._own[move_a].holding(group)


def idle_axes(a: Rules, b: Rules, trace: Trace) -> set[str]:
    """Those that cannot change which rows are held here. Leaving them out only saves time."""
    query, earliest = a.query, min(trace.times)
    fixed, session = bool(query.slide), query.kind == "session"
    matters = {
        "closed_end": fixed,
        "grid": fixed and query.size % query.slide,
        "negative_starts": fixed and earliest <= query.size,
        "negative_times": fixed and earliest <= 0,
        "touching_sessions": session,
        "late_test": session or "row" in (a.profile.late_test, b.profile.late_test),
        "session_closes": session,
        "closed_sessions": not fixed,
        "lateness_effect": a.lateness or b.lateness,
        "clock_begins": earliest <= 0,
        "clock_moves": trace.has_batches or query.kind == "difference",
        "partitions": trace.partition_count > 1,
        "idleness": trace.partition_count > 1,
        "buffer": fixed,
        "updates": query.transient,
        "updates_each": "discarding" in (a.profile.panes, b.profile.panes),
        "complete_mode": a.complete != b.complete,
        "session_end": False,
        "clock_shows": False,
    }
    return {axis for axis, does in matters.items() if not does}
