"""An engine's clock as one key's windows see it."""

from bisect import bisect_left
from math import inf

from labkit.model.clock import tasks
from labkit.steplog import Outcome
from labkit.trace import Trace


class Clock:
    """It never goes back. Where each partition has its own, this is that of the key's first row."""

    def __init__(self, outcome: Outcome, trace: Trace, key: str) -> None:
        self.by_step = outcome.log.clocks
        if outcome.rules.profile.partitions == "separate" and trace.partition_count > 1:
            # The log has one clock a step: that of its last row's partition. The others follow from the rows.
            rules, rows = outcome.rules, list(tasks(trace, outcome.rules))[trace.inputs[trace.keys.index(key)]]
            own = {step: top - rules.trail + rules.clock_lead for _, _, _, step, last, top in rows if last}
            self.by_step = {step: int(time) for step, time in own.items() if step in self.by_step and time > -inf}
        self.steps, self.times = list(self.by_step), list(self.by_step.values())

    def before(self, row: int) -> int | None:
        at = bisect_left(self.steps, row)
        return self.times[at - 1] if at else None

    def reaches(self, time: int) -> int | None:
        """The step at which it does."""
        at = bisect_left(self.times, time)
        return self.steps[at] if at < len(self.steps) else None
