"""From one engine's step log: its results, and what became of each row."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from labkit.query import Query
from labkit.steplog import Emission, Outcome, StepLog
from labkit.trace import Trace


class Result(NamedTuple):
    """What a consumer that upserts is left with for one window."""

    key: str
    start: int
    end: int
    rows: tuple[int, ...]
    units: int
    step: int
    superseded: bool = False


def visible(log: StepLog, query: Query, trace: Trace) -> list[Emission]:
    return log.emissions if query.flush else [each for each in log.emissions if each.step != trace.flush_step]


def results(log: StepLog, query: Query, trace: Trace) -> list[Result]:
    """The last emission for each window that was not retracted, by key and then by start."""
    last = {(each.key, each.start, each.end): each for each in visible(log, query, trace)}
    found = [Result(*window, e.rows, e.units, e.step) for window, e in sorted(last.items()) if not e.retracts]
    return _mark_superseded(found) if query.kind == "session" else found


def _mark_superseded(sessions: Sequence[Result]) -> list[Result]:
    newest: dict[int, frozenset[int]] = {}  # by row: the rows of the latest session that holds it
    marked = []
    for session in sorted(sessions, key=lambda each: (each.step, len(each.rows)), reverse=True):
        later = newest.get(session.rows[0]) if session.rows else None
        if later is not None and later.issuperset(session.rows):
            session = session._replace(superseded=True)
        else:
            newest.update(dict.fromkeys(session.rows, frozenset(session.rows)))
        marked.append(session)
    return sorted(marked)


def verdicts(outcome: Outcome, trace: Trace) -> dict[int, str]:
    """By row, ticks left out: counted, partly counted, pending or dropped."""
    query = outcome.rules.query
    shown = {row for emission in visible(outcome.log, query, trace) for row in emission.rows}
    members: dict[tuple[int, int, str], set[int]] = {}
    for emission in outcome.log.emissions:
        members.setdefault(emission[1:4], set()).update(emission.rows)
    held = Counter(row for rows in members.values() for row in rows)

    def verdict(row: int, time: int) -> str:
        if row not in shown:
            return "pending" if held[row] else "dropped"
        partly = query.windows_a_row > 1 and held[row] < len(outcome.rules.starts(time))
        return "partly counted" if partly else "counted"

    return {row: verdict(row, time) for row, time in enumerate(trace.times, 1) if trace.keys[row - 1]}
