"""Window geometry under a profile: which windows hold a time, how they are written, when they are due."""

from labkit.model.profile import Profile
from labkit.query import Query


def starts(time: int, query: Query, profile: Profile) -> range:
    """The starts of the tumbling or hopping windows that contain a time."""
    instant = time - 1 if profile.ends == "(]" else time
    phase = query.phase - (query.size if profile.grid == "end" else 0)
    last = instant - (instant - phase) % query.slide
    after = max(instant - query.size, -1) if profile.negative_starts == "skipped" else instant - query.size
    return range(last, after, -query.slide)[::-1]


def brackets(query: Query, profile: Profile) -> str:
    """`[)`, `(]` or `[]`: which ends belong to a window."""
    if query.kind == "difference" or (query.kind == "session" and profile.session_end == "last"):
        return "[]"
    return profile.ends if query.slide else "[)"


def label(start: int | str, end: int | str, query: Query, profile: Profile) -> str:
    left, right = brackets(query, profile)[0], brackets(query, profile)[1]
    return f"{left}{start}, {end}{right}"


def due(end: int, query: Query, profile: Profile) -> int:
    """The reading of the engine's own clock at which the window with this end label fires."""
    end += query.size if query.kind == "session" and profile.session_end == "last" else 0
    end -= (profile.fires_at == "end - 1") + (profile.clock == "watermark - 1")
    return end + (query.delay + query.lateness if profile.clock == "stream time" else 0)
