"""What is in the editor, as text: it may be wrong, and nothing in it is lost for that."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from labkit.api.scenario import Scenario
from labkit.api.trace import Trace
from labkit.core import BadInput, Dates, Query, milliseconds, spell, zone_named
from labkit.core.windows import KINDS
from labkit.readers.build import fields_of
from labkit.readers.options import Options
from labkit.readers.table import Table
from labkit.readers.times import times

MAX_ROWS = 500
COLUMNS = ["time", "key", "value", "batch", "partition", "arrival"]
OF_THE_TRACE = ("rows", "zone", "empty")

Draft = dict[str, Any]  # those, and kind, size, slide, delay, lateness, offset, report, flush, clock, engines


class Problem(NamedTuple):
    place: str  # a control's name, or `row:column` from 0
    message: str


def draft_of(scenario: Scenario) -> Draft:
    trace, query, engines = scenario
    if len(trace) > MAX_ROWS:
        raise BadInput(f"The lab edits up to {MAX_ROWS} rows, and this trace has {len(trace):,}. Shrink it first.")
    blank = [""] * len(trace)
    values = [trace.amount(units) if key else "" for key, units in zip(trace.keys, trace.units, strict=True)]
    when, arrived = ([*map(trace.when.in_full, column)] for column in (trace.times, trace.arrivals))
    columns = (when, trace.keys, values, trace.steps if trace.has_batches else (), trace.partitions, arrived)
    rows = [list(map(str, row)) for row in zip(*(column or blank for column in columns), strict=True)]
    controls: Draft = query.settings() | {"kind": query.kind, "size": query.size, "slide": query.slide}
    del controls["window"]
    if "slide" not in query.windowing.lengths:  # ready for a change of kind
        controls["slide"] = max(query.size // 5, 1)
    controls |= {name: spell(controls[name]) for name in ("size", "slide", "delay", "lateness", "offset")}
    return {"rows": rows, "zone": trace.zone, "empty": trace.empty_partitions, "engines": list(engines), **controls}


def read(draft: Draft) -> Scenario | list[Problem]:
    """The scenario, or everything that is wrong with the draft."""
    try:
        if not draft["engines"]:
            raise BadInput("Turn on at least one engine.")
        if len(draft["rows"]) > MAX_ROWS:
            raise BadInput(f"The lab edits up to {MAX_ROWS} rows.")
        trace = _trace(draft["rows"], zone=draft["zone"])
        trace = replace(trace, empty_partitions=draft["empty"] if trace.partitions else 0)
        return Scenario(trace, _query(draft), tuple(draft["engines"]))
    except BadInput as error:
        return list(_problems(draft)) or [Problem("", str(error))]


def _trace(rows: Sequence[Sequence[str]], first: int = 1, zone: str = "") -> Trace:
    """The grid's order is the order of arrival. So when a row moves, the arrival times keep their places."""
    if any(":" in row[0] for row in rows):  # a number among dates is ms
        dates, zone = Dates(zone_named(zone or "UTC")), zone or "UTC"

        def dated(cell: str) -> str:
            return dates.in_full(int(cell)) if cell.isdecimal() and len(cell) < 15 else cell

        rows = [[dated(time), *others, dated(arrival)] for time, *others, arrival in rows]
    table = Table.of_rows("The trace", COLUMNS[:5], rows, range(first, first + len(rows)))
    table.place_word = "row"
    options = Options(zone=zone or None, blank_keys="tick")
    trace = Trace(**fields_of(table, options))
    if not any(row[5] for row in rows):
        return trace
    return replace(trace, arrivals=tuple(sorted(times(table, "arrival", table.fetch(5), options).ms.tolist())))


def _query(draft: Draft) -> Query:
    durations = {name: milliseconds(draft[name].strip() or 0, name, signed=name == "offset") for name in _used(draft)}
    window = f"{draft['kind']}:{durations.pop('size')}" + (f"/{durations.pop('slide')}" if "slide" in durations else "")
    return Query(window, report=draft["report"], flush=draft["flush"], clock=draft["clock"], **durations)


def _used(draft: Draft) -> list[str]:
    """The controls that this kind of window reads. The others keep their text for later."""
    kind = KINDS[draft["kind"]]
    return [*kind.lengths, "delay", "lateness", *(["offset"] if kind.on_grid else [])]


def _problems(draft: Draft) -> Iterator[Problem]:
    """Each cell and control is tried alone, among others that are known to be good."""

    def attempt(place: str, check: Callable[..., object], *arguments: object) -> Iterator[Problem]:
        try:
            check(*arguments)
        except BadInput as error:
            yield Problem(place, str(error).removeprefix("The trace, "))

    good = draft | {"size": "1", "slide": "1d", "delay": "0", "lateness": "0", "offset": "0"}
    for name in _used(draft):
        yield from attempt(name, _query, good | {name: draft[name]})
    for at, (time, key, value, _, _, arrival) in enumerate(draft["rows"][:MAX_ROWS]):
        if not time.isdecimal() or len(time) > 13:
            yield from attempt(f"{at}:0", _trace, [[time, "", "", "", "", ""]], at + 1)
        if not value.isdecimal() or len(value) > 13:
            yield from attempt(f"{at}:2", _trace, [["0", key, value, "", "", ""]], at + 1)
        if arrival and not arrival.isdecimal():
            yield from attempt(f"{at}:5", _trace, [["0", "", "", "", "", arrival]], at + 1)
