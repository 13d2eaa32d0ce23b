"""From a run's files to its figures. docs/live.md states each rule."""

from math import inf
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from labkit.live import reference, series
from labkit.live.plan import Plan
from labkit.live.raw import Manifest, Raw

HOLD = 5  # seconds for which a job must stay recovered
MOST_BEHIND = 0.5  # seconds by which the generator may miss its schedule
MOST_CPU = 0.8


class Evaluation(msgspec.Struct):
    manifest: Manifest
    figures: dict[str, float | None]  # None is never
    series: dict[str, list[Any]]
    rungs: list[dict[str, Any]]
    events: list[tuple[float, str, str]]

    @property
    def plan(self) -> Plan:
        return self.manifest.parameters


def evaluation(raw: Raw, folder: Path | None) -> Evaluation:
    """With no folder the run is still going, and there is only what its chart needs."""
    plan, clock, results = raw.manifest.parameters, raw.manifest.clock, series.timed(raw)
    age = series.ages(raw, results)
    seconds = series.by_second(raw, results, age)
    events = [((time - clock.zero) / 1000, kind, text) for time, kind, text in raw.events.to_numpy().tolist()]
    found = Evaluation(raw.manifest, {}, {name: seconds[name].tolist() for name in seconds.columns}, [], events)
    if not folder:
        return found

    measured = seconds[seconds["second"].between(0, plan.seconds - 1)]
    own = results[results["input"].between(-inf if plan.head_start else 0, plan.seconds, "left")]
    figures: dict[str, float] = {**reference.verdicts(raw, folder / "raw" / "inputs.parquet")}
    for name in ("latency", "read"):
        figures |= {f"{name}_p{share}": float(own[name].quantile(share / 100)) for share in (50, 95, 99)}
    figures |= {"cpu": measured["cpu"].mean(), "gc": measured["gc"].sum(min_count=1)}
    figures |= {name: measured[name].max() for name in ("memory", "heap", "behind")}
    if plan.runbook.ladder:
        found.rungs = [
            _rung(plan, number, results, age, measured, raw.manifest.cores) for number in range(len(plan.rates))
        ]
        failed = next((at for at, rung in enumerate(found.rungs) if rung["verdict"] != "sustained"), len(plan.rates))
        figures["sustainable"] = plan.rates[failed - 1] if failed else 0
    if plan.head_start:
        figures["first_output"] = results["seen"].min() if len(results) else inf
        figures["catch_up"] = settled(age[age.index >= 0], min(10, plan.head_start / 3))
    if plan.runbook.bursts:
        absorbed = [_absorbed(results, age, second) for second in plan.burst_seconds]
        figures |= {"absorb_median": float(np.median(absorbed)), "absorb_worst": max(absorbed)}
    if plan.runbook.fault:
        fault, stopped = (clock.fault - clock.zero) / 1000, (clock.stopped - clock.zero) / 1000
        figures["recovery"] = recovery(age, fault)
        silence = longest_silence(results[results["site"] < plan.steady_sites], fault, stopped)
        figures["downtime"] = inf if figures["recovery"] == inf and silence > stopped - fault - HOLD else silence
        figures |= {"restarts": raw.manifest.restarts, "watched": stopped - fault}
    found.figures = {n: None if each == inf else round(float(each), 3) for n, each in figures.items() if pd.notna(each)}
    return found


def recovery(age: "pd.Series[float]", fault: float) -> float:
    """Seconds until every site is about as fresh as it was before the fault."""
    usual = age[(age.index >= 0) & (age.index < fault)].max()
    return max(settled(age[age.index >= fault], usual + max(1, usual / 4)) - fault, 0)


def settled(age: "pd.Series[float]", limit: float) -> float:
    """The first moment, from the age's peak on, after which it keeps to the limit for `HOLD` seconds."""
    if age.max() <= limit:
        return 0
    over = age[age.idxmax() :] > limit
    soon_over = over[::-1].rolling(round(HOLD / series.STEP), min_periods=1).max()[::-1]
    return float(soon_over.index[soon_over == 0].min()) if (soon_over == 0).any() else inf


def longest_silence(results: pd.DataFrame, fault: float, stopped: float) -> float:
    """Of any one site, from the fault on."""
    seen = results["seen"].clip(lower=fault).groupby(results["site"])
    return float(max(seen.diff().max(), stopped - seen.max().min()))


def _covered(age: "pd.Series[float]") -> float:
    """Up to when every steady site's input had come out, in the end."""
    return float(age.index[-1] - age.iloc[-1])


def _absorbed(results: pd.DataFrame, age: "pd.Series[float]", second: int) -> float:
    own = results[results["input"].between(second, second + 1 + MOST_BEHIND, "left")]
    return float(own["seen"].max() - second) if _covered(age) > second + 2 else inf


def _rung(
    plan: Plan, number: int, results: pd.DataFrame, age: "pd.Series[float]", seconds: pd.DataFrame, cores: int
) -> dict[str, Any]:
    length = plan.rung_seconds
    start, end = number * length, (number + 1) * length

    def median(since: float, until: float) -> float:
        return float(results["latency"][results["input"].between(since, until, "left")].median())

    own = seconds[seconds["second"].between(start, end - 1)]
    latency, growth = median(start, end), median(end - length / 3, end) - median(start, start + length / 3)
    cpu = own["cpu"].mean() / cores
    limit = min(10, length / 2)
    failures = {
        "the generator was the limit": own["behind"].median() > MOST_BEHIND,
        "never caught up": _covered(age) < end,
        f"latency over {limit:g} s": latency > limit,
        "latency grows": growth > length / 10,
        f"CPU over {MOST_CPU:.0%}": cpu > MOST_CPU,
    }
    verdict = next((reason for reason, failed in failures.items() if failed), "sustained")
    figures = {"latency": latency, "growth": growth, "cpu_share": cpu}
    rounded = {name: None if pd.isna(figure) else round(float(figure), 3) for name, figure in figures.items()}
    return {"rate": plan.rates[number], **rounded, "verdict": verdict}
