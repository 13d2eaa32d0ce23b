"""A profile and a query, worked out into the few numbers and switches that the operator reads."""

from dataclasses import dataclass
from functools import cached_property
from math import gcd

from labkit.model.profile import Profile
from labkit.query import Query

FOREVER = 10**18  # ms: a delay that holds the clock until the flush


@dataclass(frozen=True)
class Rules:
    """`delay` and `lateness` are the engine's own, which options may set apart from the query's."""

    profile: Profile
    query: Query
    delay: int
    lateness: int
    idleness: int = 0  # how long a partition may be silent before the clock stops waiting for it; 0 for ever

    @property
    def held(self) -> bool:
        """Whether there is no clock until the flush, so that nothing is late."""
        return self.delay == FOREVER

    @cached_property
    def trail(self) -> int:
        """How far the watermark is behind the largest time. A window fires when the watermark reaches its end."""
        postponed = self.lateness if self.profile.lateness_effect == "postpone" else 0
        return self.delay + postponed - (self.profile.fires_at == "last_ms")

    @cached_property
    def linger(self) -> int:
        """How far the watermark may pass a window's end before the window takes no more rows."""
        return self.lateness if self.profile.lateness_effect == "refire" else 0

    @cached_property
    def complete(self) -> bool:
        transient_sessions = self.query.transient and self.query.kind == "session"
        mode = self.profile.complete_mode
        return mode == "always" or (mode == "transient_sessions" and transient_sessions)

    @cached_property
    def eager(self) -> bool:
        """Whether a window is reported before it is due."""
        return self.complete or (self.query.transient and self.profile.updates != "stateless")

    def starts(self, time: int) -> range:
        """Of the tumbling or hopping windows that a row with this time is given."""
        size, slide, profile = self.query.size, self.query.slide, self.profile
        instant, phase = time - (profile.closed_end == "end"), self._phase
        last, after = instant - (instant - phase) % slide, instant - size
        if instant < size + slide:
            if profile.negative_times == "truncated" and instant - phase < -slide and last != instant:
                last += slide  # Java's remainder rounds toward zero
                after = last - 1 if self.query.kind == "tumbling" else after
            if profile.negative_starts == "skipped":
                after = max(after, -1)
        return range(last, after, -slide)

    def same_starts(self, time: int) -> range:
        """Times around this one that are given the same windows."""
        grain = gcd(self.query.size, self.query.slide)
        first = time - (time - self._phase - (self.profile.closed_end == "end")) % grain
        return range(first, first + grain) if first > 0 else range(0)

    @cached_property
    def _phase(self) -> int:
        return self.query.phase - (self.query.size if self.profile.grid == "end" else 0)

    @cached_property
    def brackets(self) -> str:
        """`[)`, `(]` or `[]`: which ends of its label belong to a window."""
        if self.query.kind == "difference" or self.unlabelled:
            return "[]"
        return "(]" if self.query.slide and self.profile.closed_end == "end" else "[)"

    @cached_property
    def unlabelled(self) -> int:
        """How far a window reaches past the end in its label: the gap, for a session labelled by its last row."""
        return self.query.size if self.query.kind == "session" and self.profile.session_end == "last_row" else 0

    def label(self, start: int | str, end: int | str) -> str:
        return f"{self.brackets[0]}{start}, {end}{self.brackets[1]}"

    @cached_property
    def clock_lead(self) -> int:
        """What the engine's own clock reads, less the watermark as it is meant here."""
        return {"watermark": 0, "last_closed_ms": -1, "stream_time": self.trail}[self.profile.clock_shows]

    def refusal(self) -> str | None:
        if self.profile.buffer == "shared" and not self.query.slide:
            return "A shared buffer serves tumbling and hopping windows only."
        return None
