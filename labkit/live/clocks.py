"""The fraud demo's time, and the time of a click. A *moment* is a reading of `time.monotonic`, in seconds."""

from math import inf


class DemoClock:
    """Stamps trades. When the topic gets ahead of it, it jumps there, and waits for the next trade."""

    def __init__(self) -> None:
        self._from = 0  # ms
        self._since = inf  # the moment at which it began to run

    @property
    def waits(self) -> bool:
        return self._since == inf

    def read(self, moment: float) -> int:
        return self._from + round(1000 * max(moment - self._since, 0))

    def stamp(self, moment: float) -> int:
        if self.waits:
            self._since = moment
        return self.read(moment)

    def catch_up(self, latest: int, moment: float) -> None:
        if latest > self.read(moment):
            self._since, self._from = inf, latest


class PageClock:
    """A click may wait for a busy kernel, so it carries the browser's time, which may be far from the kernel's."""

    def __init__(self) -> None:
        self._behind = inf

    def moment(self, sent: float, received: float) -> float:
        """When a message was sent. The quickest one so far says best how the two clocks differ."""
        self._behind = min(self._behind, received - sent)
        return sent + self._behind
