"""A cause as sentences about rows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from labkit.compare.groups import Group, Holding
from labkit.explain.causes import SETTINGS, Cause, moved, value
from labkit.explain.forecast import Forecast, Forecasts
from labkit.explain.wording import CLAUSES, rows_at
from labkit.model.rules import FOREVER
from labkit.query import spell
from labkit.words import listing


class Side(NamedTuple):
    name: str
    forecast: Forecast
    holding: Holding

    @property
    def rows(self) -> set[int]:
        return {row for rows in self.holding for row in rows}


def explanation(group: Group, cause: Cause, mover: Side, target: Side, forecasts: Forecasts) -> str:
    """A sentence for each axis that moves rows of its own. Axes that act only together share one."""
    differing = mover.rows ^ target.rows
    stages: list[tuple[list[str], set[int]]] = [([], set())]
    before = mover.holding
    for taken, axis in enumerate(cause.axes, 1):
        after = forecasts[moved(cause.mover, cause.target, cause.axes[:taken])].holding(group)
        rows = {row for rows in before for row in rows} ^ {row for rows in after for row in rows}
        stages[-1][0].append(axis)
        if rows := rows & differing:
            stages[-1][1].update(rows)
            stages.append(([], set()))
            differing -= rows
        before = after
    if len(stages) > 1 and cause.mover.query.kind != "session":  # only sessions can differ with the same rows
        stages[-2][0].extend(stages[-1][0])
        stages.pop()
    return " ".join(sentence for axes, rows in stages if axes for sentence in _say(group, axes, rows, mover, target))


def _say(group: Group, axes: Sequence[str], rows: set[int], a: Side, b: Side) -> Iterator[str]:
    if not rows:
        yield f"{_sessions(a, b)} and {_sessions(b, a)}, {_because(axes, a, b, None, group)}."
        return
    facts = []
    for has, lacks in ((b, a), (a, b)):
        if own := sorted(rows & has.rows):
            facts.append(_fact(group, own, has, lacks))
            first, second, witness = has, lacks, own
    yield f"{'; '.join(reversed(facts))}, {_because(axes, first, second, witness, group)}."


def _fact(group: Group, rows: Sequence[int], has: Side, lacks: Side) -> str:
    rules, trace = has.forecast.rules, has.forecast.trace
    them = "them" if len(rows) > 1 else "it"
    if rules.query.kind == "session":
        verb = "drops" if all(map(lacks.forecast.refusals, rows)) else "does not report"
        return f"{has.name} counts {rows_at(rows, trace)} and {lacks.name} {verb} {them}"
    where = rules.label(*trace.when.ends(group.start, group.end))
    return f"{has.name} counts {rows_at(rows, trace)} in {where} and {lacks.name} does not"


def _sessions(side: Side, other: Side) -> str:
    whole = len(side.holding) <= 4
    sets = sorted(side.holding if whole else side.holding - other.holding or side.holding)
    if not sets:
        return f"{side.name} has no session here"
    shown = listing((f"{{{', '.join(map(str, rows[:8]))}{', …' * (len(rows) > 8)}}}" for rows in sets), most=4)
    which = ", among others," if len(sets) < len(side.holding) else " only" * (side.holding < other.holding)
    return f"{side.name} has{which} the session{'s' * (len(sets) > 1)} of rows {shown}"


def _because(axes: Sequence[str], first: Side, second: Side, rows: Sequence[int] | None, group: Group) -> str:
    pairs = (
        f"{first.name} {_clause(axis, first, None, group)}, while {second.name} {_clause(axis, second, rows, group)}"
        for axis in axes
    )
    return "because " + "; and because ".join(pairs)


def _clause(axis: str, side: Side, lacking: Sequence[int] | None, group: Group) -> str:
    """With figures, if the engine refused one of these rows."""
    forecast, setting = side.forecast, value(side.forecast.rules, axis)
    if axis == "idleness":
        wait = f"stops waiting for a partition after {spell(int(str(setting)), ' ')} of silence"
        return wait if setting else "waits for a silent partition for ever"
    if axis in SETTINGS:
        return (
            "holds its clock until the flush"
            if setting == FOREVER
            else f"has a {axis} of {spell(int(str(setting)), ' ')}"
        )
    if setting == "separate" and group.key in forecast.trace.spread_keys:
        return "counts each partition's rows apart, and one partition's result overwrites another's with its label"
    session = forecast.rules.query.kind == "session"
    if setting == "merged" and not session:
        setting = "window"
    if (axis, setting) == ("complete_mode", "transient_sessions") and not forecast.rules.complete:
        setting = "never"
    figures = {"window": "", "clock": "clock" if axis == "partitions" else "watermark"}
    for row in (lacking or ())[:1]:
        for refusal in forecast.refusals(row):
            if session or refusal.start == group.start:
                several = f" at row {row}" * (len(lacking or ()) > 1)
                figures = {"window": f", {forecast.label(refusal)},", "clock": forecast.clock_words(row) + several}
    return CLAUSES[axis, str(setting)].format(**figures)
