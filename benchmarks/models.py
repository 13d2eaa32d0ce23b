"""The models, causes and shrinking. Prints a Markdown table."""

import random
import subprocess
import sys
from functools import partial

from report import MODELS, head, line, median_seconds, peak_bytes, seconds

import labkit as lk


def stream(rows: int) -> lk.Trace:
    """A row about every 2 ms on three keys; one in five is up to 25 ms late."""
    dice = random.Random(0)
    late = (dice.randint(1, 25) * (dice.random() < 0.2) for _ in range(rows))
    return lk.Trace.parse("".join(f"{30 + 2 * i - lag},{dice.choice('ABC')}\n" for i, lag in enumerate(late)))


def needle(rows: int) -> lk.Trace:
    """In order, but for one row near the end."""
    times = [31 + 2 * i for i in range(rows)]
    times[-100] -= 4
    return lk.Trace.parse("".join(f"{time},A\n" for time in times))


def causes_seconds(trace: lk.Trace, window: str) -> float:
    runs = [lk.run(trace, window, engines=MODELS) for _ in range(5)]
    return median_seconds(lambda: runs.pop().divergences, 5)


def overlapping(what: str, trace: lk.Trace) -> None:
    runs: list[lk.Comparison] = []
    took = seconds(lambda: runs.append(lk.run(trace, "hopping:1h/1min", engines="flink-model,storm-model")))
    line(f"Flink's and Storm's models, `hopping:1h/1min`, 100,000 rows {what}", took)
    line("Their `divergences`, over that", seconds(lambda: runs[0].divergences) / took, 2, "×")


def a_day() -> lk.Trace:
    """A row a second on five keys; one in ten is up to two minutes late."""
    dice = random.Random(0)
    lags = (dice.randint(1, 120_000) if dice.random() < 0.1 else 0 for _ in range(100_000))
    return lk.Trace.parse("".join(f"{10**12 + 1000 * i - lag},{dice.choice('ABCDE')}\n" for i, lag in enumerate(lags)))


def million(model: str) -> None:
    """In a process of its own, so that the peak is this model's. It includes Python, pandas and the trace."""
    trace = stream(1_000_000)
    with peak_bytes() as peak:
        took = seconds(lambda: lk.run(trace, "tumbling:1s", engines=model).results)
    tenth = trace.take(range(1, 100_001))
    tenth_took = median_seconds(lambda: lk.run(tenth, "tumbling:1s", engines=model).results, 3)
    line(f"`{model}`, a million rows", took, 10)
    line(f"`{model}`, its peak memory", peak[0] / 1e9, 1, "GB")
    line(f"`{model}`, that time over the time for 100,000", took / tenth_took, None, "×")


def main() -> None:
    head()
    fifty = stream(50)
    for window in ("tumbling:10", "hopping:10/2", "session:10"):
        line(f"Five models, 50 rows, `{window}`", median_seconds(partial(lk.run, fifty, window, engines=MODELS)), 0.03)
        line("Their causes", causes_seconds(fifty, window), 0.3)
    for model in ("flink-model", "storm-model"):
        subprocess.run([sys.executable, __file__, model], check=True)
    for what, trace, window, other in (
        ("many differences", stream(10_000), "session:10", "kafka-model"),
        ("many differences", stream(10_000), "hopping:10/2", "storm-model"),
        ("one late row", needle(10_000), "hopping:10/2", "storm-model"),
    ):
        took = seconds(partial(lk.shrink, trace, window, "beam-model", other))
        line(f"Shrinking 10,000 rows with {what}, `{window}`", took, 10)
    overlapping("of `checkouts`", lk.example("checkouts"))
    overlapping("over a day", a_day())


if __name__ == "__main__":
    million(sys.argv[1]) if sys.argv[1:] else main()
