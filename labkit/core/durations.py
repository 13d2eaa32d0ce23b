"""Durations: whole milliseconds inside, and with a unit for people."""

import re
from datetime import timedelta
from fractions import Fraction
from numbers import Real

from labkit.core.errors import BadInput

Duration = int | str | timedelta

UNITS = {"d": 86_400_000, "h": 3_600_000, "min": 60_000, "s": 1000, "ms": 1}
_COUNTS = {
    "ms": (1, 2, 5, 10, 20, 50, 100, 200, 500),
    "s": (1, 2, 5, 10, 15, 30),
    "min": (1, 2, 5, 10, 15, 30),
    "h": (1, 2, 3, 6, 12),
    "d": (1, 2, 7, 14, 28, 91, 364, 3640, 36_400, 3_640_000),
}
ROUND = [count * UNITS[unit] for unit, counts in _COUNTS.items() for count in counts]  # durations that read well
MAX_DURATION = 36_500 * UNITS["d"]
FOREVER = 10**18  # as a delay, it holds the watermark until the flush


def milliseconds(duration: Duration, what: str, *, signed: bool = False) -> int:
    """A duration in whole ms. `what` names it in errors."""
    if isinstance(duration, timedelta):
        exact = Fraction(duration // timedelta(microseconds=1), 1000)
    else:
        text = str(duration).strip().lower() if isinstance(duration, str | Real) else ""
        match = re.fullmatch(rf"([-+]?[0-9]{{1,30}}(?:\.[0-9]{{1,30}})?)\s*({'|'.join(UNITS)})?", text)
        if not match:
            raise BadInput(
                f"The {what} {duration!r} is not a duration. Give milliseconds, or a unit: 500ms, 10s, 5min, 1h, 1d."
            )
        exact = Fraction(match[1]) * UNITS[match[2] or "ms"]
    if exact.denominator != 1:
        raise BadInput(f"The {what} {duration!r} is not a whole number of milliseconds.")
    if exact < 0 and not signed:
        raise BadInput(f"The {what} {duration!r} is negative.")
    if abs(exact) > MAX_DURATION:
        raise BadInput(f"The {what} {duration!r} is past the limit of {spell(MAX_DURATION)}.")
    return int(exact)


def spell(ms: int, space: str = "") -> str:
    """A duration in the largest unit that holds it exactly. With a space it is for prose, and always has a unit."""
    unit = next((unit for unit, length in UNITS.items() if ms and ms % length == 0), "ms")
    return f"{ms // UNITS[unit]}{space}{unit}" if space or unit != "ms" else str(ms)


def roughly(ms: float) -> str:
    """A measured duration, to three figures: 90 s, but 2 min."""
    least = {"d": 2, "h": 2, "min": 2, "s": 1}
    unit = next((unit for unit in least if abs(ms) >= least[unit] * UNITS[unit]), "ms")
    return f"{float(f'{ms / UNITS[unit]:.3g}'):,g} {unit}"
