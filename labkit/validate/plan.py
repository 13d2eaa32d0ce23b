"""What a study is asked to cover, checked before anything runs."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from numbers import Integral
from typing import Any

from labkit.engines.task import Unavailable
from labkit.errors import BadInput
from labkit.settings import SETTINGS
from labkit.validate.engines import Engine, chosen
from labkit.validate.events import Events
from labkit.validate.validator import name_of
from labkit.validate.workloads import WORKLOADS, workload
from labkit.words import listing

Workload = str | Callable[..., Events]


def by_name(items: Any, what: str) -> dict[str, Any]:
    """From names with commas between, or a list of names and functions."""
    given = (
        [part.strip() for part in items.split(",")]
        if isinstance(items, str)
        else [items]
        if callable(items)
        else list(items)
    )
    named = {re.sub(r"[^\w.@ -]", "", name_of(item)): item for item in given}
    if len(named) < len(given):
        raise BadInput(f"Each {what} needs a name of its own, and these are {listing(map(name_of, given))}.")
    return named


def paths(engines: str | Iterable[Engine]) -> tuple[dict[str, Engine], list[str]]:
    """Those that will run, and a note on each that `labkit.configure` leaves out."""
    kept, notes = {}, []
    for name, engine in by_name(engines, "engine").items():
        try:
            if choice := not callable(engine) and chosen(engine):
                if SETTINGS.source in ("model", "recording"):
                    raise Unavailable(f"The source is {SETTINGS.source}, and a pipeline has neither.")
                if SETTINGS.source == "auto":
                    choice.check()
            kept[name] = engine
        except Unavailable as error:
            notes.append(f"{name} did not run. {error}")
    if not kept:
        raise BadInput(" ".join(["A study needs an engine.", *notes]))
    return kept, notes


def makers(
    workloads: str | Iterable[Workload] | None, taxi: Callable[..., Events] | None
) -> dict[str, Callable[..., Events]]:
    named = by_name(WORKLOADS if workloads is None else workloads, "workload") | ({"taxi": taxi} if taxi else {})
    if not named:
        raise BadInput("A study needs a workload.")
    return {name: each if callable(each) else partial(workload, each) for name, each in named.items()}


def counted(number: object, what: str, most: int) -> int:
    if isinstance(number, bool) or not isinstance(number, Integral) or not 1 <= int(number) <= most:
        raise BadInput(f"{what} is a whole number from 1 to {most:,}, not {number!r}.")
    return int(number)
