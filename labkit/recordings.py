"""Step logs of the real engines on the lab's own examples, for a machine that cannot run them."""

from dataclasses import replace
from functools import cache
from typing import Any

import msgspec

from labkit.engines.choice import Choice, choose_one
from labkit.paths import bundled
from labkit.query import Query
from labkit.steplog import Emission, Outcome, StepLog
from labkit.trace import Trace
from labkit.trace.examples import example


class Recording(msgspec.Struct):
    """A line of `data/recordings.jsonl`."""

    format: int
    example: str
    query: dict[str, Any]
    engine: str  # with its version
    emissions: list[Emission]
    clocks: dict[int, int]


def recorded(choice: Choice, trace: Trace, query: Query) -> Outcome | None:
    outcome = replace(choice.outcome(trace, query), source="recording")
    if outcome.state != "ok":
        return outcome
    log = _logs().get(_key(choice, trace, query))
    return replace(outcome, log=log) if log else None


def read_all() -> list[Recording]:
    return msgspec.json.Decoder(Recording).decode_lines((bundled("data") / "recordings.jsonl").read_bytes())


@cache
def _logs() -> dict[object, StepLog]:
    recordings = read_all()
    traces = {name: example(name) for name in {each.example for each in recordings}}
    return {
        _key(choose_one(each.engine), traces[each.example], Query(**each.query)): StepLog(each.emissions, each.clocks)
        for each in recordings
    }


def _key(choice: Choice, trace: Trace, query: Query) -> object:
    return choice.name, choice.version, choice.rules(query), trace
