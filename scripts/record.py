"""Writes data/recordings.jsonl: the real engines on the paper's traces and the atlas."""

from collections.abc import Iterator

import msgspec

import labkit as lk
from labkit.core import MAIN, PAPER
from labkit.paths import bundled
from labkit.tools.recordings import Recording
from labkit.tools.behaviours import BEHAVIOURS


def wanted() -> Iterator[tuple[str, lk.Query, tuple[str, ...]]]:
    for name in ("unordered", "ordered", "total"):
        for window in ("hopping:10/2", "session:10"):
            yield name, lk.Query(window), (*MAIN, *PAPER, "flink@2.3.0:watermark=max")
    yield "unordered", lk.Query("session:10", report="transient"), MAIN + PAPER
    yield "unordered", lk.Query("session:10", delay=30), MAIN
    yield "one-batch", lk.Query("tumbling:10"), PAPER
    yield from ((each.name, each.query, MAIN) for behaviours in BEHAVIOURS.values() for each in behaviours)


def recordings(cache: bool = False) -> Iterator[Recording]:
    for name, query, engines in wanted():
        for outcome in lk.run(lk.example(name), query, engines=engines, cache=cache)._outcomes.values():
            assert outcome.state in ("ok", "unsupported"), outcome.message
            engine = outcome.engine if "@" in outcome.engine else f"{outcome.engine}@{outcome.version}"
            if outcome.state == "ok":
                yield Recording(1, name, query.settings(), engine, outcome.log.emissions, outcome.log.clocks)


if __name__ == "__main__":
    (bundled("data") / "recordings.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(list(recordings())))
