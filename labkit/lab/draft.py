"""What is in the editor, as text: it may be wrong, and nothing in it is lost for that."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from labkit.errors import BadInput
from labkit.query import Query, milliseconds, spell
from labkit.scenario import Scenario
from labkit.trace import Trace
from labkit.trace.table import Table

MAX_ROWS = 500
COLUMNS = ["time", "key", "value", "batch"]

Draft = dict[str, Any]  # rows, kind, size, slide, delay, lateness, offset, report, flush, engines


class Problem(NamedTuple):
    place: str  # a control's name, or `row:column` from 0
    message: str


def draft_of(scenario: Scenario) -> Draft:
    trace, query, engines = scenario
    if len(trace) > MAX_ROWS:
        raise BadInput(f"The lab edits up to {MAX_ROWS} rows, and this trace has {len(trace):,}. Shrink it first.")
    batched = len(trace.step_numbers) < len(trace)
    rows = [
        [str(time), key, str(trace.amount(units)) if key else "", str(step) if batched else ""]
        for time, key, units, step in zip(trace.times, trace.keys, trace.units, trace.steps, strict=True)
    ]
    slide = query.slide if query.kind == "hopping" else max(query.size // 5, 1)
    lengths = {
        "size": query.size,
        "slide": slide,
        "delay": query.delay,
        "lateness": query.lateness,
        "offset": query.offset,
    }
    switches = {"kind": query.kind, "report": query.report, "flush": query.flush, "engines": list(engines)}
    return {"rows": rows, **{name: spell(ms) for name, ms in lengths.items()}, **switches}


def read(draft: Draft) -> Scenario | list[Problem]:
    """The scenario, or everything that is wrong with the draft."""
    try:
        if not draft["engines"]:
            raise BadInput("Turn on at least one engine.")
        if len(draft["rows"]) > MAX_ROWS:
            raise BadInput(f"The lab edits up to {MAX_ROWS} rows.")
        return Scenario(_trace(draft["rows"]), _query(draft), tuple(draft["engines"]))
    except BadInput as error:
        return list(_problems(draft)) or [Problem("", str(error))]


def _trace(rows: Sequence[Sequence[str]], first: int = 1) -> Trace:
    table = Table("The trace", COLUMNS, list(zip(*rows, strict=True)), range(first, first + len(rows)), "row")
    return Trace._build(table, None, None, None, None)


def _query(draft: Draft) -> Query:
    durations = {name: milliseconds(draft[name].strip() or 0, name, signed=name == "offset") for name in _used(draft)}
    window = f"{draft['kind']}:{durations.pop('size')}" + (f"/{durations.pop('slide')}" if "slide" in durations else "")
    return Query(window, report=draft["report"], flush=draft["flush"], **durations)


def _used(draft: Draft) -> list[str]:
    """The controls that this kind of window reads. The others keep their text for later."""
    on_grid = {"tumbling": ["offset"], "hopping": ["slide", "offset"]}.get(draft["kind"], [])
    return ["size", "delay", "lateness", *on_grid]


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
    for at, (time, key, value, _) in enumerate(draft["rows"][:MAX_ROWS]):
        yield from attempt(f"{at}:0", _trace, [[time, "", "", ""]], at + 1)
        yield from attempt(f"{at}:2", _trace, [["0", key, value, ""]], at + 1)
