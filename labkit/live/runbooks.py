"""The eight workloads of the Open Stream Processing Benchmark, each as what the one runner is to do."""

from collections.abc import Mapping
from dataclasses import dataclass, field

AT_LEAST_ONCE, EXACTLY_ONCE = GUARANTEES = ("at-least-once", "exactly-once")
PIPELINES = ("ingest", "parse", "join", "tumbling", "sliding")
FRAMEWORKS = {"flink": "Flink", "kafka": "Kafka Streams", "spark": "Structured Streaming", "dstreams": "DStreams"}

BURST_EVERY, BURST_WORTH = 10, 34  # seconds
_LADDER = (2000, 5000, 10_000, 20_000, 40_000)


@dataclass(frozen=True)
class Runbook:
    title: str
    minutes: int  # the original's length, without its warm-up
    seconds: int = 60  # ours
    rates: tuple[int, ...] = (1000,)  # records a second
    ladder: bool = False  # whether one run climbs through the rates
    bursts: bool = False
    head_start: float = 0  # for the generator, as a share of the length
    fault: str = ""  # a master or a worker to kill, or a bad record to send
    fault_minute: float = 0  # in the original
    varies: Mapping[str, tuple[object, ...]] = field(default_factory=dict)


RUNBOOKS = {
    "latency": Runbook("Latency", 25),
    "throughput": Runbook("Sustainable throughput", 30, 75, _LADDER, ladder=True),
    "startup-burst": Runbook("A burst at startup", 10, rates=(5000,), head_start=0.5),
    "periodic-bursts": Runbook("Periodic bursts", 30, rates=(400,), bursts=True),
    "scalability": Runbook("Scalability", 30, 75, _LADDER, ladder=True, varies={"workers": (1, 2)}),
    "master-failure": Runbook(
        "Master failure", 15, fault="master", fault_minute=10, varies={"highly_available": (False, True)}
    ),
    "worker-failure": Runbook("Worker failure", 14, fault="worker", fault_minute=7, varies={"guarantee": GUARANTEES}),
    "job-failure": Runbook("Job failure", 15, fault="record", fault_minute=7.5),
}
