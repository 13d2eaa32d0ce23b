"""CPU and memory from each process, and heap and GC from inside each JVM."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from labkit.live.processes import Processes

COLUMNS = ["time", "process", "pid", "framework", "cpu", "memory", "heap", "gc"]


def samples(group: Processes, now: int, framework: bool) -> Iterator[tuple[object, ...]]:
    """`cpu` and `gc` are seconds so far; `memory` and `heap` are bytes. A child of a process is Spark's executor."""
    for process in group.all:
        for place, member in enumerate(process.family()):
            report = group.folder / f"{member.pid}.jvm"
            if place == 0 or report.exists():
                with suppress(psutil.NoSuchProcess):
                    name, used = process.name + "'s executor" * bool(place), sum(member.cpu_times()[:2])
                    yield now, name, member.pid, framework, used, member.memory_info().rss, *_last_line(report)


def _last_line(report: Path) -> tuple[float, float]:
    with suppress(OSError, IndexError), report.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 100, 0))
        heap, collecting = file.read().split(b"\n")[-2].split()
        return float(heap), int(collecting) / 1000
    return float("nan"), float("nan")
