"""An engine's rules, as data: the axes on which window operators differ."""

from dataclasses import dataclass, field, replace
from typing import Literal, get_args, get_origin, get_type_hints

from labkit.errors import BadInput
from labkit.words import listing


@dataclass(frozen=True, kw_only=True)
class Profile:
    """The rules of one window operator. Pass one to `labkit.run` among the engines, and it runs as a model.

    Start from an engine's: `Profile.of("flink").but(name="mine", touching_sessions="split")`.
    """

    name: str = field(default="my-model", compare=False)

    # Maintenance: which rows enter which windows, and when a window is evicted.
    closed_end: Literal["start", "end"] = "start"  # [start, end) or (start, end]
    grid: Literal["start", "end"] = "start"  # the edge that is a multiple of the slide
    negative_starts: Literal["kept", "skipped"] = "kept"
    negative_times: Literal["floored", "truncated"] = "floored"  # how a time below 0 is rounded to the grid
    touching_sessions: Literal["merge", "split"] = "merge"  # rows exactly one gap apart
    late_test: Literal["row", "window", "merged"] = "window"  # what is compared with the watermark
    session_closes: Literal["at_end", "past_end"] = "at_end"  # where the watermark must be to refuse a row
    closed_sessions: Literal["evicted", "cached"] = "evicted"  # a cached one can still be merged
    lateness_effect: Literal["refire", "postpone"] = "refire"  # postpone: it is just more delay
    clock_begins: Literal["unset", "zero"] = "unset"
    clock_moves: Literal["each_step", "each_row"] = "each_step"
    partitions: Literal["slowest", "fastest", "separate"] = "slowest"  # whose time the clock follows
    buffer: Literal["per_window", "shared"] = "per_window"

    # Reporting: when results come out, and how they are written.
    fires_at: Literal["end", "last_ms"] = "end"  # what the largest time less the delay must reach
    fires_in: Literal["same_step", "next_step"] = "same_step"
    updates: Literal["stateless", "refinable", "retractable"] = "refinable"  # in transient mode
    updates_each: Literal["step", "row", "write"] = "row"  # write: even a session that keeps its bounds is retracted
    panes: Literal["accumulating", "discarding"] = "accumulating"
    complete_mode: Literal["never", "transient_sessions", "always"] = "never"  # report every change, evict nothing
    session_end: Literal["gap", "last_row"] = "gap"  # [first, last + gap) or [first, last]
    clock_shows: Literal["watermark", "last_closed_ms", "stream_time"] = "watermark"

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise BadInput(f"A profile's name is some text, not {self.name!r}.")
        for axis, values in AXES.items():
            if getattr(self, axis) not in values:
                raise BadInput(f"The axis {axis} is {listing(values, 'or')}, not {getattr(self, axis)!r}.")

    @staticmethod
    def of(engine: str) -> "Profile":
        """The profile of an engine, with its options: `"kafka"`, `"flink:watermark=max"`."""
        from labkit.engines.choice import choose_one

        return choose_one(engine).profile

    def but(self, *, name: str = "my-model", **axes: str) -> "Profile":
        """A copy with some axes changed. `name` is what tables and charts call it."""
        if unknown := axes.keys() - AXES.keys():
            raise BadInput(f"There is no axis {min(unknown)!r}. The axes are {listing(AXES, most=len(AXES))}.")
        return replace(self, name=name, **axes)  # type: ignore[arg-type]


AXES: dict[str, tuple[str, ...]] = {
    axis: get_args(kind) for axis, kind in get_type_hints(Profile).items() if get_origin(kind) is Literal
}
