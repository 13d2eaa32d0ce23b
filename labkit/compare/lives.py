"""Each window's life, read from a step log: when it was open, how sessions joined, how long it lingered."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from labkit.compare.clocks import Clock
from labkit.steplog import Emission, Outcome
from labkit.trace import Trace


class Moment(NamedTuple):
    """A row's arrival, or the end of a step, when windows fire."""

    row: int
    ends_step: bool


class Pane(NamedTuple):
    """A window with the same bounds and state from one moment to another."""

    state: Literal["open", "lingers", "never fired"]
    start: int
    end: int
    since: Moment
    until: Moment
    rows: frozenset[int]


@dataclass
class _Window:
    start: int
    end: int
    since: Moment
    rows: frozenset[int]
    emitted: bool = False


def panes(outcome: Outcome, trace: Trace, emissions: Iterable[Emission], clock: Clock, last: int) -> list[Pane]:
    """Those of one key that begin by row `last`. A row is in a window from its arrival, if an emission holds it."""
    rules, query = outcome.rules, outcome.rules.query
    session = query.kind == "session"
    beyond = rules.unlabelled

    def reached(time: int) -> Moment:
        return Moment((not rules.complete and clock.reaches(time)) or trace.flush_step, True)

    def life(window: _Window, until: Moment | None, hidden: bool = False) -> Iterator[Pane]:
        """The panes of a window that changes at `until`, or else lives as long as the engine keeps it."""
        if not window.emitted:
            yield Pane("never fired" if hidden else "open", window.start, window.end, window.since, until, window.rows)  # type: ignore[arg-type]
            return
        deadline = window.end + beyond + rules.clock_lead
        until = until or reached(deadline + rules.linger)
        fired = max(window.since, min(reached(deadline), until))
        yield Pane("open", window.start, window.end, window.since, fired, window.rows)
        yield Pane("lingers", window.start, window.end, fired, until, window.rows)

    def continues(emission: Emission, earlier: _Window) -> bool:
        if session and rules.profile.panes == "discarding":
            return emission.start <= earlier.start and earlier.end <= emission.end
        return not earlier.rows.isdisjoint(emission.rows) if session else True

    found: list[Pane] = []
    kept: dict[object, list[_Window]] = {}  # emitted windows that a later emission may continue
    for emission in emissions:
        if emission.retracts or min(emission.rows, default=emission.step) > last:
            continue
        hidden = emission.step == trace.flush_step and not query.flush
        earlier = kept.setdefault(None if session else emission[1:3], [])
        parts = [window for window in earlier if continues(emission, window)]
        earlier[:] = [window for window in earlier if window not in parts]
        rows = frozenset(emission.rows).union(*(part.rows for part in parts))
        for row in sorted(rows.difference(*(part.rows for part in parts))):
            time, arrival = trace.times[row - 1], Moment(row, False)
            start, end = (time, time + query.size - beyond) if session else (emission.start, emission.end)
            joined = [p for p in parts if p.start <= end + beyond and start <= p.end + beyond]
            found += (pane for part in joined for pane in life(part, max(arrival, part.since), hidden))
            start, end = min([start, *(p.start for p in joined)]), max([end, *(p.end for p in joined)])
            since = max([arrival, *(part.since for part in joined)])
            parts = [*(p for p in parts if p not in joined), _Window(start, end, since, rows)]
        now = Moment(emission.step, True)
        found += (pane for part in parts for pane in life(part, now, hidden))
        if not hidden:
            earlier.append(_Window(emission.start, emission.end, now, rows, emitted=True))
    found += (pane for windows in kept.values() for window in windows for pane in life(window, None))
    return _joined([pane for pane in found if pane.since < pane.until and pane.since.row <= last])


def _joined(pieces: list[Pane]) -> list[Pane]:
    """One pane for pieces that follow each other with nothing changed, or a renderer would show the seams."""
    whole: list[Pane] = []
    for piece in sorted(pieces):
        if whole and whole[-1][:3] == piece[:3] and whole[-1].until == piece.since:
            whole[-1] = whole[-1]._replace(until=piece.until, rows=whole[-1].rows | piece.rows)
        else:
            whole.append(piece)
    return whole
