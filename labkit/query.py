"""Windows, durations and Query."""

import re
from dataclasses import dataclass, field, fields
from datetime import timedelta
from fractions import Fraction
from numbers import Real
from typing import Any, Literal, cast

from labkit.errors import BadInput

Duration = int | str | timedelta
Kind = Literal["tumbling", "hopping", "session", "difference"]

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
MAX_WINDOWS_A_ROW = 10_000

_FORMS = "tumbling:SIZE, hopping:SIZE/SLIDE, session:GAP or difference:SIZE"
_BARE = {"sliding": "hopping:10/2", "session": "session:10"}  # as in the WindowAssessor artifact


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
    """A measured duration, to three figures."""
    unit = next((unit for unit, length in UNITS.items() if abs(ms) >= (2 if length > 1000 else 1) * length), "ms")
    return f"{float(f'{ms / UNITS[unit]:.3g}'):,g} {unit}"


def _parse_window(text: str) -> tuple[Kind, int, int]:
    """(kind, size, slide). A session's size is its gap, and only a window on a grid has a slide."""
    written = str(text).strip().lower()
    name, _, rest = (part.strip() for part in _BARE.get(written, written).partition(":"))
    parts = rest.split("/") if rest else []
    if name == "sliding" and len(parts) == 1:
        raise BadInput(
            f"The window {text!r} has two readings. Write hopping:{rest}/SLIDE for what Beam, Flink, Spark and "
            f"Storm call sliding, or difference:{rest} for Kafka Streams' SlidingWindows."
        )
    kind = "hopping" if name == "sliding" else name
    if len(parts) != {"tumbling": 1, "hopping": 2, "session": 1, "difference": 1}.get(kind):
        raise BadInput(f"Cannot read the window {text!r}. Write {_FORMS}, as in tumbling:10s.")
    lengths = [milliseconds(part, "window length") for part in parts]
    if 0 in lengths:
        raise BadInput(f"The window {text!r} has a length of 0; it must be at least 1 ms.")
    return cast(Kind, kind), lengths[0], lengths[-1] if kind in ("tumbling", "hopping") else 0


@dataclass(frozen=True, init=False)
class Query:
    """Count rows and add up their values, by key, in one kind of window.

    A duration is milliseconds, a `timedelta`, or text with a unit such as `"10s"`.

    Args:
        window: `tumbling:SIZE`, `hopping:SIZE/SLIDE`, `session:GAP` or `difference:SIZE`.
        delay: How far the watermark trails the largest time seen.
        lateness: How long a window still takes rows after it fired.
        offset: Shifts the grid of a tumbling or hopping window. May be negative.
        report: `"final"` for results when windows close, `"transient"` for every update.
        flush: Whether to show the step after the last row, which closes every window.
        clock: `"rows"` if every row moves the watermark, `"ticks"` if only ticks set it.
    """

    window: str
    delay: int
    lateness: int
    offset: int
    report: str
    flush: bool
    clock: str
    kind: Kind = field(init=False, repr=False)
    size: int = field(init=False, repr=False)
    slide: int = field(init=False, repr=False)

    def __init__(
        self,
        window: str,
        *,
        delay: Duration = 0,
        lateness: Duration = 0,
        offset: Duration = 0,
        report: str = "final",
        flush: bool = True,
        clock: str = "rows",
    ) -> None:
        kind, size, slide = _parse_window(window)
        vars(self).update(
            window=f"{kind}:{spell(size)}" + (f"/{spell(slide)}" if kind == "hopping" else ""),
            delay=milliseconds(delay, "delay"),
            lateness=milliseconds(lateness, "lateness"),
            offset=milliseconds(offset, "offset", signed=True),
            report=report,
            flush=bool(flush),
            clock=clock,
            kind=kind,
            size=size,
            slide=slide,
        )
        if report not in ("final", "transient"):
            raise BadInput(f"The report mode is 'final' or 'transient', not {report!r}.")
        if clock not in ("rows", "ticks"):
            raise BadInput(f"The clock is 'rows' or 'ticks', not {clock!r}.")
        if flush not in (True, False):
            raise BadInput(f"flush is True or False, not {flush!r}.")
        if self.offset and not slide:
            raise BadInput(f"An offset shifts the grid of a tumbling or hopping window; a {kind} window has no grid.")
        if self.windows_a_row > MAX_WINDOWS_A_ROW:
            raise BadInput(
                f"{self.window} puts each row in {self.windows_a_row:,} windows; the limit is "
                f"{MAX_WINDOWS_A_ROW:,}. Use a longer slide or a shorter size."
            )

    @property
    def windows_a_row(self) -> int:
        return -(-self.size // self.slide) if self.slide else 1

    @property
    def phase(self) -> int:
        """The offset as engines take it: from 0 up to the slide."""
        return self.offset % self.slide if self.slide else 0

    @property
    def transient(self) -> bool:
        return self.report == "transient"

    def settings(self) -> dict[str, Any]:
        """The arguments that make this query again."""
        return {each.name: getattr(self, each.name) for each in fields(self) if each.init}

    def but(self, **settings: Any) -> "Query":
        return Query(**self.settings() | settings)

    def __str__(self) -> str:
        durations = {"offset": self.offset, "delay": self.delay, "lateness": self.lateness}
        parts = [self.window, *(f"{name} {spell(ms)}" for name, ms in durations.items() if ms)]
        switches = {"transient": self.transient, "no flush": not self.flush, "clock by ticks": self.clock == "ticks"}
        return ", ".join(parts + [name for name, on in switches.items() if on])
