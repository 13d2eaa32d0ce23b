"""Searching for a delay, with few runs of a model."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from labkit.explain.causes import SETTINGS, idle_axes
from labkit.model.maintenance import Refusal
from labkit.model.operator import Prediction
from labkit.model.profile import Profile
from labkit.model.rules import FOREVER, Rules
from labkit.trace import Trace

_TYPED = (
    86_400_000,
    3_600_000,
    1_800_000,
    600_000,
    300_000,
    60_000,
    30_000,
    10_000,
    5000,
    1000,
    500,
    100,
    50,
    10,
    5,
    1,
)


def plain(rules: Rules, trace: Trace, keep: tuple[str, ...] = ()) -> Rules:
    """With the default on each axis that cannot matter here, so that engines which act alike share their runs."""
    default = replace(rules, profile=Profile())
    idle = idle_axes(rules, default, trace) - {*SETTINGS, *keep}
    return replace(rules, profile=replace(rules.profile, **{axis: getattr(default.profile, axis) for axis in idle}))


def ideal_of(rules: Rules, trace: Trace) -> Rules:
    """With nothing late, and each key's rows in one place, all that matters is where windows lie."""
    kept = ("closed_end", "grid", "negative_starts", "negative_times", "touching_sessions")
    profile = Profile(**{axis: getattr(rules.profile, axis) for axis in kept})
    return plain(Rules(replace(profile, partitions="fastest"), rules.query.but(report="final"), FOREVER, 0), trace)


def needs(prediction: Prediction, rules: Rules, trace: Trace) -> Iterator[tuple[int, Refusal]]:
    """For each refusal, the delay that would have prevented it. Only a guess for sessions and for a shared buffer."""
    for refusal in prediction.refusals:
        limit = trace.times[refusal.row - 1] if refusal.behind == "row" else refusal.end - 1
        yield int(rules.delay + prediction.watermarks[refusal.row - 1] - rules.linger - limit), refusal


def least(enough: Callable[[int], bool], guess: int, most: int) -> int | None:
    """The number up to `most` that is enough when the one below is not. It gallops out from the guess."""
    guess = min(max(guess, 0), most)
    low, high = (-1, guess) if enough(guess) else (guess, most + 1)
    for step in (1, *(max(guess // 64, 2) * 4**power for power in range(32))):
        if high - low == 1:
            return high if high <= most else None
        probe = max(high - step, 0) if low < 0 else min(low + step, most) if high > most else None
        if probe is None:
            break
        low, high = (low, probe) if enough(probe) else (probe, high)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high


def roundest(low: int, high: int) -> int:
    """The duration in this range that a person would most likely have typed."""
    return next(first for step in _TYPED if (first := -(-low // step) * step) <= high)
