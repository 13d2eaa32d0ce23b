"""The real engines on a 14-row trace: cold and warm times, and memory. Prints a Markdown table."""

import subprocess
import sys
from functools import partial

import psutil
from report import MAIN, head, line, median_seconds, seconds

import labkit as lk
from labkit.engines import pool

WARM_SECONDS = {"beam-python": 0.7, "flink-python": 2.5, "spark": 3.0}
TRACE = lk.example("unordered")


def run(*engines: str, window: str = "hopping:10/2", cache: bool = False) -> None:
    comparison = lk.run(TRACE, window, engines=engines, cache=cache)
    assert set(comparison.status["state"]) == {"ok"} and len(comparison.results)


def main() -> None:
    subprocess.run([sys.executable, "-m", "labkit", "engines", "--install"], check=True, stdout=subprocess.DEVNULL)
    head()
    for engine in (*MAIN, "beam-python", "flink-python"):
        line(f"`{engine}`, cold", seconds(partial(run, engine)))
        line(f"`{engine}`, warm", median_seconds(partial(run, engine), 9), WARM_SECONDS.get(engine, 0.25))
        if engine == "spark":
            line("`spark`, warm, on `session:10`", median_seconds(partial(run, engine, window="session:10")), 3.0)
        pool.stop_all()
    line("The main five together, cold", seconds(partial(run, *MAIN)), 10)
    line("The main five together, warm", median_seconds(partial(run, *MAIN), 9))
    resident = sum(child.memory_info().rss for child in psutil.Process().children(recursive=True))
    line("Their resident memory after those runs", resident / 1e9, 1.6, "GB")
    run(*MAIN, cache=True)
    line("The main five from the cache", median_seconds(partial(run, *MAIN, cache=True)), 0.05)
    pool.stop_all()
    ask_for_help = partial(subprocess.check_output, [sys.executable, "-m", "labkit", "--help"])
    line("`labkit --help`", median_seconds(ask_for_help), 0.5)


if __name__ == "__main__":
    main()
