"""The window operator. It moves the clock; maintenance keeps the windows, and reporting says what comes out."""

from math import inf
from typing import NamedTuple

from labkit.model.difference import DifferenceWindows
from labkit.model.maintenance import FixedWindows, Maintenance, Refusal, Sessions
from labkit.model.reporting import Reporting
from labkit.model.rules import FOREVER, Rules
from labkit.model.shared_buffer import SharedBuffer
from labkit.steplog import StepLog
from labkit.trace import Trace


class Prediction(NamedTuple):
    log: StepLog
    refusals: list[Refusal]
    watermarks: list[float]  # by row, from 0: the watermark that it met


def predict(trace: Trace, rules: Rules) -> Prediction:
    profile = rules.profile
    log, met = StepLog(), []
    reporting = Reporting(rules, trace, log)
    windows = _maintenance(rules)(rules, reporting)
    each_row = profile.clock_moves == "each_row"
    lags = profile.fires_in == "next_step" or rules.complete  # complete mode has nothing to evict, so it never hurries
    watermark = before = windows.watermark  # now, and after the previous step

    for row, (time, key, step) in enumerate(zip(trace.times, trace.keys, trace.steps, strict=True), 1):
        reporting.step = step
        met.append(windows.watermark)
        windows.take(row, time, key)
        watermark = max(watermark, time - rules.trail)
        if row == step or each_row:
            reporting.send_updates()
            windows.advance(before if lags else watermark)
        if row == step:
            before = watermark
            if (clock := int(watermark + rules.clock_lead)) > -FOREVER // 2:  # a clock that is held reads nothing
                log.clocks[step] = clock

    reporting.step = trace.flush_step
    windows.advance(inf)
    log.sort()
    return Prediction(log, windows.refusals, met)


def _maintenance(rules: Rules) -> type[Maintenance]:
    if rules.query.kind == "session":
        return Sessions
    if rules.query.kind == "difference":
        return DifferenceWindows
    # With the clock held, both buffers give the same windows, and scanning a shared one would take quadratic time.
    return SharedBuffer if rules.profile.buffer == "shared" and not rules.held else FixedWindows
