"""Seeded streams of events. Each has late events, duplicates and rolled-back versions, for the faults to act on."""

import zlib
from collections.abc import Callable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from labkit.errors import BadInput
from labkit.trace.table import MAX_ROWS
from labkit.validate.events import Events
from labkit.words import listing

START = 1_772_445_600_000  # 2 March 2026, 10:00 UTC
FEWEST = 100


class Draft(NamedTuple):
    """Distinct events, before anything goes wrong with them."""

    when: Any  # from 0 to 1
    who: Any  # a key's number
    units: Any
    scale: int


def _payments(dice: Any, count: int, keys: int) -> Draft:
    """Amounts with a long tail, and one refund in twenty."""
    cents = (dice.lognormal(7.5, 1.1, count).astype(int) + 1) * np.where(dice.random(count) < 0.05, -1, 1)
    return Draft(dice.random(count), dice.integers(keys, size=count), cents, 2)


def _iot(dice: Any, count: int, keys: int) -> Draft:
    """Sensors that report a temperature in turn."""
    turn = np.arange(count)
    tenths = 200 + 40 * np.sin(turn / count * 6) + 7 * (turn % keys % 9) + dice.normal(0, 3, count)
    return Draft((turn + dice.random(count)) / count, turn % keys, tenths.astype(int), 1)


def _clickstream(dice: Any, count: int, keys: int) -> Draft:
    """Seconds spent on a few popular pages and many others, in bursts."""
    bursts = dice.choice(dice.random(count // 10), count) + dice.exponential(3 / count, count)
    return Draft(bursts % 1, (keys * dice.random(count) ** 3).astype(int), dice.geometric(0.05, count), 0)


def _auction(dice: Any, count: int, keys: int) -> Draft:
    """Bids that rise, and crowd in before their lot closes."""
    lot, progress = dice.integers(keys, size=count), dice.power(3, count)
    cents = (1000 * (1 + lot % 7) * (1 + 4 * progress)).astype(int) // 50 * 50
    return Draft(dice.uniform(0.4, 1, keys)[lot] * progress, lot, cents, 2)


def _market(dice: Any, count: int, keys: int) -> Draft:
    """Trades at prices that wander, to four decimal places."""
    symbol = dice.integers(keys, size=count)
    price = (20 + 15 * (symbol % 11)) * np.exp(np.cumsum(dice.normal(0, 0.02 / count**0.5, count)))
    return Draft(np.sort(dice.random(count)), symbol, (price * 10**4).astype(int) * dice.integers(1, 200, count), 4)


WORKLOADS: dict[str, tuple[str, Callable[[Any, int, int], Draft]]] = {
    "payments": ("account", _payments),
    "iot": ("sensor", _iot),
    "clickstream": ("page", _clickstream),
    "auction": ("lot", _auction),
    "market": ("symbol", _market),
}


def workload(name: str, *, seed: int = 0, events: int = 300) -> Events:
    """That many events of `payments`, `iot`, `clickstream`, `auction` or `market`. The seed settles them all."""
    if name not in WORKLOADS:
        raise BadInput(f"The workload is {listing(WORKLOADS, 'or')}, not {name!r}.")
    dice, distinct = dice_for(name, seed, events)
    noun, draw = WORKLOADS[name]
    keys = 10 * -(-events // 100_000)
    draft = draw(dice, distinct, keys)
    times = START + (draft.when * min(2000 * events, 6_000_000)).astype(int)
    slow = np.where(dice.random(distinct) < 0.1, 45_000, 2000)
    names = np.array([f"{noun}-{number:02}" for number in range(keys)], object)[draft.who]
    return disturbed(dice, events, times, times + dice.exponential(slow).astype(int), names, draft.units, draft.scale)


def dice_for(name: str, seed: int, events: int) -> tuple[Any, int]:
    """And how many of the events are distinct."""
    if not isinstance(seed, Integral) or seed < 0:
        raise BadInput(f"A seed is a whole number from 0, not {seed!r}.")
    if not isinstance(events, Integral) or not FEWEST <= events <= MAX_ROWS:
        raise BadInput(f"A workload has from {FEWEST} to {MAX_ROWS:,} events, not {events!r}.")
    return np.random.default_rng([zlib.crc32(name.encode()), seed]), events - events // 20


def disturbed(dice: Any, events: int, times: Any, arrivals: Any, keys: Any, units: Any, scale: int) -> Events:
    """One event in twenty has the rolled-back version 1, and one in twenty comes a second time."""
    distinct = len(times)
    versions = dice.choice([2, 3], distinct)
    versions[dice.choice(distinct, events // 20, replace=False)] = 1
    rows = np.concatenate([np.arange(distinct), dice.choice(distinct, events - distinct, replace=False)])
    arrivals = arrivals[rows] + np.where(np.arange(events) < distinct, 0, dice.integers(1, 30_000, events))
    order = np.argsort(arrivals, kind="stable")
    rows = rows[order]
    while scale and not (units % 10).any():  # as a reader would have it
        units, scale = units // 10, scale - 1
    return Events(
        times=tuple(times[rows].tolist()),
        keys=tuple(keys[rows].tolist()),
        units=tuple(units[rows].tolist()),
        steps=tuple(range(1, events + 1)),
        scale=scale,
        arrivals=tuple(arrivals[order].tolist()),
        zone="UTC",
        ids=tuple(f"e{row}" for row in rows.tolist()),
        versions=tuple(versions[rows].tolist()),
    )
