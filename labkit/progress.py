"""Shows what slow engines are doing: in place in a notebook or a terminal, as lines in a log."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager
from typing import Any

from labkit.engines.task import Task

_QUIET_SECONDS = 0.5  # a quick run shows nothing

Phases = Mapping[str, str]


def watch(work: Mapping[str, tuple[Future[Any], Task]], last_step: int = 0) -> None:
    """Return when every future is done. Waits in short slices, so that an interrupt gets through on every system."""
    futures = [future for future, _ in work.values()]
    if not wait(futures, _QUIET_SECONDS).not_done:
        return
    with _display() as show:
        slow = {
            f"{name} will be slow": task.warning.rstrip(".")
            for name, (f, task) in work.items()
            if task.warning and not f.done()
        }
        while True:
            show(slow | {name: _phase(task, last_step) for name, (future, task) in work.items() if not future.done()})
            if not wait(futures, 0.2).not_done:
                return


@contextmanager
def working(name: str) -> Iterator[Callable[[str], None]]:
    """For work in this thread, which says what it is at."""
    started = time.monotonic()
    shows: list[Callable[[Phases], None]] = []
    with ExitStack() as stack:

        def say(phase: str) -> None:
            if not shows and time.monotonic() - started > 4 * _QUIET_SECONDS:
                shows.append(stack.enter_context(_display()))
            for show in shows:
                show({name: phase})

        yield say


def _phase(task: Task, last_step: int) -> str:
    if task.phase == "running" and task.step:
        return f"running, row {min(task.step, last_step):,} of {last_step:,}"
    return task.phase


def _text(phases: Phases) -> str:
    return "\n".join(f"{name}: {phase}…" for name, phase in phases.items())


def in_notebook() -> bool:
    return bool("ipykernel" in sys.modules and sys.modules["IPython"].get_ipython())


@contextmanager
def _display() -> Iterator[Callable[[Phases], None]]:
    if in_notebook():
        from IPython.display import display

        handle = display({"text/plain": ""}, raw=True, display_id=True)
        try:
            yield lambda phases: handle.update({"text/plain": _text(phases)}, raw=True)
        finally:
            handle.update({}, raw=True)
    elif sys.stderr.isatty():
        from rich.console import Console
        from rich.live import Live
        from rich.text import Text

        with Live(console=Console(stderr=True), transient=True, redirect_stdout=False) as live:
            yield lambda phases: live.update(Text(_text(phases), style="dim"))
    else:
        told: set[str] = set()

        def tell(phases: Phases) -> None:
            for name, phase in phases.items():
                line = f"{name}: {phase.partition(', row ')[0]}..."
                if line not in told:
                    told.add(line)
                    print(line, file=sys.stderr)

        yield tell
