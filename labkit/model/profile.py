"""An engine's rules, as data. Tables and charts read these, and so know no engine by name."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Profile:
    ends: Literal["[)", "(]"] = "[)"
    grid: Literal["start", "end"] = "start"
    negative_starts: Literal["kept", "skipped"] = "kept"
    session_end: Literal["last + gap", "last"] = "last + gap"
    lateness: Literal["fires again", "postpones"] = "fires again"
    clock: Literal["watermark", "watermark - 1", "stream time"] = "watermark"
    fires_at: Literal["end", "end - 1"] = "end"
    eviction: Literal["on time", "never"] = "on time"
    panes: Literal["accumulating", "discarding"] = "accumulating"
