"""`labkit engines`."""

from concurrent.futures import ThreadPoolExecutor

from labkit import progress
from labkit.engines.catalog import ENGINES, PAPER
from labkit.engines.choice import Choice, choose
from labkit.engines.task import Task, Unavailable
from labkit.paths import cache_dir


def report(engines: str | None, install: bool) -> bool:
    """Print each engine's state, having installed it if asked. Returns whether all are ready."""
    choices = choose([*ENGINES, *(name.partition(":")[0] for name in PAPER)] if engines is None else engines)
    tasks = [Task() for _ in choices]
    with ThreadPoolExecutor(2) as threads:
        futures = [threads.submit(_state, choice, install, task) for choice, task in zip(choices, tasks, strict=True)]
        try:
            if install:
                progress.watch({c.asked: (f, t) for c, f, t in zip(choices, futures, tasks, strict=True)})
        except BaseException:
            for task in tasks:
                task.aborted.set()
            raise
    width = max(len(choice.asked) for choice in choices)
    for choice, future in zip(choices, futures, strict=True):
        print(f"{choice.asked:{width}}  {choice.version:7}  {future.result()}")
    print(f"\nJars, drivers and results are kept in {cache_dir()}")
    return all(future.result() == "ready" for future in futures)


def _state(choice: Choice, install: bool, task: Task) -> str:
    task.check()
    try:
        if install and not choice.is_model:
            choice.prepare(task)
        return "ready" if choice.check() else "downloads on first use. For use offline, run: labkit engines --install"
    except (Unavailable, OSError) as error:
        return f"unavailable. {error}"
