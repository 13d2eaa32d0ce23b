"""Transient reporting in one long window, which fires once for each of its rows. Prints a Markdown table."""

import subprocess
import sys
import tempfile
from pathlib import Path

from report import head, line, peak_bytes, seconds
from streams import write

import labkit as lk

QUERY = lk.Query("tumbling:1h", report="transient")
TARGETS = {"flink-model": 20, "flink": 60, "kafka": 60}  # seconds for a million rows


def measure(path: str, engine: str) -> None:
    """In a process of its own, from cold workers. Prints the seconds, and the most bytes that Python held."""
    trace = lk.Trace.read(path)
    counts: list[int] = []
    with peak_bytes() as peak:
        took = seconds(lambda: counts.extend(lk.run(trace, QUERY, engines=engine, cache=False).results["count"]))
    assert sum(counts) > 0.999 * len(trace)
    print(took, peak[0])


def main() -> None:
    head()
    with tempfile.TemporaryDirectory() as scratch:
        files = [write(Path(scratch, f"{rows}.csv"), rows) for rows in (100_000, 1_000_000)]
        for engine, target in TARGETS.items():
            outputs = [subprocess.check_output([sys.executable, __file__, file, engine]) for file in files]
            (tenth_seconds, tenth_bytes), (took, held) = (map(float, output.split()) for output in outputs)
            line(f"A million rows in transient mode through `{engine}`", took, target)
            line(f"`{engine}`, Python's peak memory", held / 1e9, 1.5 if engine == "flink-model" else None, "GB")
            line(f"`{engine}`, that time over the time for 100,000", took / tenth_seconds, 12, "×")
            line(f"`{engine}`, that memory over the memory for 100,000", held / tenth_bytes, 12, "×")


if __name__ == "__main__":
    measure(*sys.argv[1:]) if sys.argv[1:] else main()
