"""Scenarios as data, shared by the tests."""

import re
import time
import tomllib
from dataclasses import replace
from pathlib import Path

import psutil

import labkit as lk
from labkit.engines.choice import choose
from labkit.core import Emission, StepLog

ROOT = Path(__file__).parent.parent
CASES = tomllib.loads((ROOT / "tests" / "cases.toml").read_text())


def trace_of(rows, **options):
    """From the notation that cases.toml describes."""
    lines = ["time,key,value,batch,partition"]
    for row in rows.split():
        form = r"(-?\d+)(?:/(\w*))?(?:=([-\d.]+))?(?:#(\d+))?(?:@(\w+))?"
        time, key, value, batch, partition = re.fullmatch(form, row).groups()
        lines.append(f"{time},{'A' if key is None else key},{value or 1},{batch or ''},{partition or ''}")
    return lk.Trace.parse("\n".join(lines), **options)


def expected(case):
    return {engine: lines for engines, lines in case["emitted"].items() for engine in engines.split(",")}


def emitted(run, engine):
    steps = run.steps[(run.steps.engine == engine) & (run.steps.kind != "clock")]
    return [" ".join(map(str, [f"{s.step}:", s.start, s.end, s.key, *s.rows])) for s in steps.itertuples()]


def comparison_of(rows, query, logs, failed=()):
    """A Comparison of step logs that are written out, for testing what comes after the engines."""
    trace = trace_of(rows)
    outcomes = []
    for choice in choose(logs):
        emissions = []
        for line in logs[choice.asked]:
            step, start, end, key, *numbers = line.replace(":", "").split()
            held = tuple(map(int, numbers))
            units = sum(trace.units[row - 1] for row in held)
            emissions.append(Emission(int(step), int(start), int(end), key, held, units, not held))
        clocks = {step: max(trace.times[:step]) - query.delay for step in trace.step_numbers}
        state = "failed" if choice.asked in failed else "ok"
        outcomes.append(replace(choice.outcome(trace, query), log=StepLog(emissions, clocks), state=state))
    return lk.Comparison(trace, query, outcomes)


def recorded(name):
    case = CASES[name]
    return comparison_of(case["rows"], lk.Query(**case["query"]), expected(case))


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return found


def gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
