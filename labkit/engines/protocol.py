"""What goes to a worker and what comes back: JSON, one object a line, on its stdin and stdout. Internal.

A request has an `id`, a `pipeline` name, the `query`, and the path of a file of `rows`. That file has a line
`number,step,time,key,value` for each row, then one for the flush. Keys travel as their number in the trace, or as
`tick`, so no user's text ever reaches an engine. Replies carry the request's `id` and a `kind`: any number of `emit`,
`retract` and `clock`, then `done` or `error`. A worker says `done` for id 0 once it has started.
"""

from typing import Literal

import msgspec

from labkit.model.rules import Rules
from labkit.trace import Trace


class Reply(msgspec.Struct, gc=False):
    id: int
    kind: Literal["emit", "retract", "clock", "done", "error"]
    step: int = 0
    start: int = 0
    end: int = 0
    key: int = 0
    total: int = 0
    rows: tuple[int, ...] = ()
    clock: int = 0
    message: str = ""


read_reply = msgspec.json.Decoder(Reply).decode


def wire_query(rules: Rules, switches: dict[str, str]) -> dict[str, object]:
    query = rules.query
    return {
        "kind": query.kind,
        "size": query.size,
        "slide": query.slide,
        "offset": query.phase,
        "delay": rules.delay,
        "lateness": rules.lateness,
        "updates": query.transient,
        "options": switches,
    }


def wire_rows(trace: Trace, rules: Rules) -> bytes:
    codes = {key: str(code) for code, key in enumerate(trace.key_names)} | {"": "tick"}
    rows = enumerate(zip(trace.steps, trace.times, trace.keys, trace.units, strict=True), 1)
    lines = [f"{number},{step},{time},{codes[key]},{units}\n" for number, (step, time, key, units) in rows]
    # Far enough to close every window: Kafka's last difference window ends size + 1 after the last row.
    ahead = max(0, *trace.times) + 2 * (rules.query.size + rules.query.slide + 1) + rules.delay + rules.lateness
    return "".join([*lines, f"{trace.flush_step},{trace.flush_step},{ahead},tick,0\n"]).encode()
