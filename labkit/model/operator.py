"""The window operator. It moves the clock; maintenance keeps the windows, and reporting says what comes out."""

from collections.abc import Iterable
from math import inf
from typing import NamedTuple

from labkit.model import clock
from labkit.model.difference import DifferenceWindows
from labkit.model.maintenance import FixedWindows, Maintenance, Refusal, Sessions
from labkit.model.reporting import Reporting
from labkit.model.rules import FOREVER, Rules
from labkit.model.shared_buffer import SharedBuffer
from labkit.steplog import StepLog
from labkit.trace import Trace

_UNSET = -FOREVER // 2  # a clock that has not started, or is held, reads nothing


class Prediction(NamedTuple):
    log: StepLog
    refusals: list[Refusal]
    watermarks: list[float]  # by row, from 0: the watermark that it met


def predict(trace: Trace, rules: Rules, clocks: bool = True) -> Prediction:
    """A search has no use for the `clocks`, and is quicker without them."""
    prediction = Prediction(StepLog(), [], [-inf] * len(trace))
    for rows in clock.tasks(trace, rules):
        _operate(rows, trace, rules, prediction, clocks)
    prediction.log.sort()
    return prediction


def _operate(rows: Iterable[clock.Delivery], trace: Trace, rules: Rules, prediction: Prediction, clocks: bool) -> None:
    log, refusals, met = prediction
    reporting = Reporting(rules, trace, log)
    windows = _maintenance(rules)(rules, reporting)
    each_row = rules.profile.clock_moves == "each_row"
    lags = rules.profile.fires_in == "next_step" or rules.complete  # with nothing to evict, complete mode never hurries
    trail, lead = rules.trail, rules.clock_lead
    watermark = before = windows.watermark  # now, and after the previous step

    for row, time, key, step, ends_step, top in rows:
        reporting.step = step
        met[row - 1] = windows.watermark
        windows.take(row, time, key)
        if ends_step or each_row:
            if top - trail > watermark:
                watermark = top - trail
            if reporting.updated:
                reporting.send_updates()
            windows.advance(before if lags else watermark)
        if ends_step:
            before = watermark
            if clocks and row == step and watermark + lead > _UNSET:
                log.clocks[step] = watermark + lead  # type: ignore[assignment]

    reporting.step = trace.flush_step
    windows.advance(inf)
    refusals += windows.refusals


def _maintenance(rules: Rules) -> type[Maintenance]:
    if rules.query.kind == "session":
        return Sessions
    if rules.query.kind == "difference":
        return DifferenceWindows
    # With the clock held, both buffers give the same windows, and scanning a shared one would take quadratic time.
    return SharedBuffer if rules.profile.buffer == "shared" and not rules.held else FixedWindows
