"""`labkit engines`."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from labkit import progress
from labkit.engines.catalog import ENGINES, PAPER
from labkit.engines.choice import choose
from labkit.engines.task import Task, Unavailable
from labkit.live import parts
from labkit.paths import cache_dir


class Item(NamedTuple):
    name: str
    version: str
    check: Callable[[], bool]
    install: Callable[[Task], object]


def report(engines: str | None, install: bool) -> bool:
    """Print each engine's state, having installed it if asked. Returns whether all are ready."""
    choices = choose([*ENGINES, *(name.partition(":")[0] for name in PAPER)] if engines is None else engines)
    items = [Item(each.asked, each.version, each.check, bool if each.is_model else each.prepare) for each in choices]
    for part, version in parts.PARTS.items() if engines is None else ():
        items.append(Item(f"live {part}", version, partial(parts.check, part), partial(parts.install, part)))
    tasks = [Task() for _ in items]
    with ThreadPoolExecutor(2) as threads:
        futures = [threads.submit(_state, item, install, task) for item, task in zip(items, tasks, strict=True)]
        try:
            if install:
                progress.watch({item.name: (f, t) for item, f, t in zip(items, futures, tasks, strict=True)})
        except BaseException:
            for task in tasks:
                task.aborted.set()
            raise
    width = max(len(item.name) for item in items)
    for item, future in zip(items, futures, strict=True):
        print(f"{item.name:{width}}  {item.version:7}  {future.result()}")
    print(f"\nJars, drivers and results are kept in {cache_dir()}")
    return all(future.result() == "ready" for future in futures)


def _state(item: Item, install: bool, task: Task) -> str:
    task.check()
    try:
        if install:
            item.install(task)
        return "ready" if item.check() else "downloads on first use. For use offline, run: labkit engines --install"
    except (Unavailable, OSError) as error:
        return f"unavailable. {error}"
