"""Query: what the engines are asked to compute."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

from labkit.core.durations import Duration, exactly, milliseconds, spell
from labkit.core.errors import BadInput
from labkit.core.windows import KINDS, Windowing, read_window

MAX_WINDOWS_A_ROW = 10_000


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
    kind: str = field(init=False, repr=False)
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
        windowing = read_window(window)
        vars(self).update(  # a frozen dataclass refuses plain assignment
            window=str(windowing),
            delay=milliseconds(delay, "delay"),
            lateness=milliseconds(lateness, "lateness"),
            offset=milliseconds(offset, "offset", signed=True),
            report=report,
            flush=bool(flush),
            clock=clock,
            kind=windowing.name,
            size=windowing.size,
            slide=windowing.slide,
        )
        if report not in ("final", "transient"):
            raise BadInput(f"The report mode is 'final' or 'transient', not {report!r}.")
        if clock not in ("rows", "ticks"):
            raise BadInput(f"The clock is 'rows' or 'ticks', not {clock!r}.")
        if flush not in (True, False):
            raise BadInput(f"flush is True or False, not {flush!r}.")
        if self.offset and not windowing.on_grid:
            raise BadInput(
                f"An offset shifts the grid of a tumbling or hopping window; a {self.kind} window has no grid."
            )
        if self.windows_a_row > MAX_WINDOWS_A_ROW:
            raise BadInput(
                f"{self.window} puts each row in {self.windows_a_row:,} windows; the limit is "
                f"{MAX_WINDOWS_A_ROW:,}. Use a longer slide or a shorter size."
            )

    @cached_property
    def windowing(self) -> Windowing:
        return KINDS[self.kind](self.size, self.slide, self.phase)

    @property
    def windows_a_row(self) -> int:
        return self.windowing.windows_a_row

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
        parts = [self.window, *(f"{name} {_brief(ms)}" for name, ms in durations.items() if ms)]
        switches = {"transient": self.transient, "no flush": not self.flush, "clock by ticks": self.clock == "ticks"}
        return ", ".join(parts + [name for name, on in switches.items() if on])


def _brief(ms: int) -> str:
    """As it was most likely typed, but `3.1 s` and not `3100`."""
    return exactly(ms) if ms > 1000 and spell(ms).isdecimal() else spell(ms)
