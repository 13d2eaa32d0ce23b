"""The Python side of the protocol that protocol.py describes. Runs in the worker, where labkit may not be installed."""

import json
import os
import queue
import shutil
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, TextIO

import psutil

from .tether import descendants, kill

TICK = "tick"
JVM_FLAGS = os.environ.get("LABKIT_JVM_FLAGS", "")


class EngineFault(Exception):
    """A failure that a driver can put in plain words."""


class Row(NamedTuple):
    number: int
    step: int
    time: int
    key: str
    value: int


@dataclass(frozen=True)
class Query:
    """The window and the engine's options. Durations are in ms, and a session's size is its gap."""

    kind: str
    size: int
    slide: int
    offset: int
    delay: int
    lateness: int
    updates: bool
    options: dict[str, str]


@dataclass
class Request:
    id: int
    query: Query
    rows: Path
    replies: TextIO
    step: int = 0  # whatever is logged belongs to this step

    def steps(self) -> Iterator[list[Row]]:
        """The rows of each step. The last step is the flush, a tick far ahead."""
        cells = (line.split(",") for line in self.rows.read_text().splitlines())
        rows = (Row(int(number), int(step), int(time), key, int(value)) for number, step, time, key, value in cells)
        return (list(step) for _, step in groupby(rows, lambda row: row.step))

    def clock(self, time: int) -> None:
        self._log("clock", clock=time)

    def emit(self, start: int, end: int, key: str, total: int, rows: Sequence[int]) -> None:
        if key != TICK:
            self._log("emit", start=start, end=end, key=int(key), total=total, rows=rows)

    def retract(self, start: int, end: int, key: str) -> None:
        if key != TICK:
            self._log("retract", start=start, end=end, key=int(key))

    def _log(self, kind: str, **fields: object) -> None:
        _send(self.replies, id=self.id, kind=kind, step=self.step, **fields)


def serve(start: Callable[[], Mapping[str, Callable[[Request], None]]]) -> None:
    """`start` brings the engine up and gives its pipelines by name."""
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # what the engine and its JVM print is not the protocol
    requests: queue.SimpleQueue[str] = queue.SimpleQueue()
    listener = threading.Thread(target=_listen, args=(requests,))
    listener.start()
    number = 0
    try:
        pipelines = start()
        while True:
            _send(replies, id=number, kind="done")
            asked = json.loads(requests.get())
            number = asked["id"]
            pipelines[asked["pipeline"]](Request(number, Query(**asked["query"]), Path(asked["rows"]), replies))
    except Exception as error:
        message = str(error) if isinstance(error, EngineFault) else f"{type(error).__name__}: {error}"
        _send(replies, id=number, kind="error", message=message)
    listener.join()


def _send(replies: TextIO, **fields: object) -> None:
    replies.write(json.dumps(fields) + "\n")


def _listen(requests: "queue.SimpleQueue[str]") -> None:
    """Stdin closes when the parent ends, however it ends, and this thread is free to notice in the middle of a run."""
    try:
        for line in sys.stdin:
            requests.put(line)
        kill(descendants(psutil.Process()))
        shutil.rmtree(os.environ["LABKIT_SCRATCH"], ignore_errors=True)
    finally:
        os._exit(0)
