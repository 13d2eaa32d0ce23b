"""Shows a run as it goes: in a notebook as a chart, and elsewhere as a line for each phase."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from labkit import progress
from labkit.live.evaluation import evaluation
from labkit.live.raw import Raw
from labkit.live.report import Report
from labkit.live.runner import Watcher

_SHARE = 0.1  # of a core that drawing may take from the job


@contextmanager
def watching(name: str) -> Iterator[Watcher]:
    if not progress.in_notebook():
        with progress.working(name) as say:
            yield lambda phase, _: say(phase)
        return
    from IPython.display import display

    from labkit.charts.figure import LIVE

    handle = display({"text/plain": ""}, raw=True, display_id=True)
    due = 0.0

    def draw(phase: str, raw: Callable[[], Raw] | None) -> None:
        nonlocal due
        if raw is None:
            handle.update({"text/plain": f"{name}: {phase}…"}, raw=True)
        elif (started := time.monotonic()) >= due:
            spent = time.thread_time()
            chart = Report([evaluation(raw(), None)]).chart()
            chart.title = f"{name}: {phase}…"
            spec, options = chart.for_jupyter()
            handle.update({LIVE: spec}, metadata={LIVE: options}, raw=True)
            pause = (time.thread_time() - spent) / _SHARE if due else 0  # the first drawing pays for the imports
            due = started + min(max(pause, 1.5), 30)

    try:
        yield draw
    finally:
        handle.update({}, raw=True)
