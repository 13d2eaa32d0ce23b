"""The engines: where each comes from, the options it takes, and what it cannot do."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from labkit.engines.drivers import JavaDriver, PythonDriver
from labkit.model.profile import Profile
from labkit.query import Query
from labkit.trace import Trace

Options = Mapping[str, Mapping[str, Mapping[str, str]]]  # option -> value -> what it changes in the profile


@dataclass(frozen=True)
class Engine:
    title: str
    version: str
    driver: JavaDriver | PythonDriver
    profile: Profile
    refusal: Callable[[Trace, Query], str | None]
    options: Options = field(default_factory=dict)


def _no_difference(_: Trace, query: Query) -> str | None:
    return "Only Kafka Streams has difference windows." if query.kind == "difference" else None


def _no_gaps(query: Query) -> str | None:
    return "The slide may not be longer than the window." if query.slide > query.size else None


def _spark_refusal(trace: Trace, query: Query) -> str | None:
    return _no_difference(trace, query) or _no_gaps(query)


def _kafka_refusal(trace: Trace, query: Query) -> str | None:
    if query.phase:
        return "Windows are aligned to time 0 and take no offset."
    if (earliest := min(trace.times)) < 0:
        return f"Kafka refuses times below 0, and row {trace.times.index(earliest) + 1} has {earliest}."
    return _no_gaps(query)


def _storm_refusal(trace: Trace, query: Query) -> str | None:
    if query.kind == "session":
        return "Storm's windowed bolts have no session windows."
    if query.phase:
        return "Windows are aligned to time 0 and take no offset."
    if max(query.size + query.slide, query.delay + query.lateness) >= 2**31:
        return (
            "Storm's durations are 32-bit: size + slide, and delay + lateness, must each be under 2^31 ms (24.8 days)."
        )
    return _no_difference(trace, query)


BEAM = Profile()
FLINK = Profile(clock="watermark - 1")
SPARK = Profile(lateness="postpones")
KAFKA = Profile(negative_starts="skipped", session_end="last", lateness="postpones", clock="stream time")
STORM = Profile(ends="(]", grid="end", lateness="postpones")

_BEAM_OPTIONS: Options = {"panes": {"accumulating": {}, "discarding": {"panes": "discarding"}}}
_FLINK_OPTIONS: Options = {"watermark": {"stock": {}, "max": {"clock": "watermark", "fires_at": "end - 1"}}}
_KAFKA_OPTIONS: Options = {"cache": {"on": {}, "off": {}}}
_SPARK_OPTIONS: Options = {
    "mode": {"auto": {}, "complete": {"eviction": "never"}},
    "no_data_batches": {"on": {}, "off": {}},
}

ENGINES = {
    "beam": Engine(
        "Beam",
        "2.76.0",
        JavaDriver("beam", "org.apache.beam", ("beam-sdks-java-core", "beam-runners-direct-java")),
        BEAM,
        _no_difference,
        _BEAM_OPTIONS,
    ),
    "flink": Engine(
        "Flink",
        "2.3.0",
        JavaDriver("flink", "org.apache.flink", ("flink-streaming-java", "flink-clients")),
        FLINK,
        _no_difference,
        _FLINK_OPTIONS,
    ),
    "spark": Engine(
        "Spark",
        "4.3.0",
        PythonDriver("spark", "pyspark", jars=("pyspark/jars",), newest_java={"3": 21}),
        SPARK,
        _spark_refusal,
        _SPARK_OPTIONS,
    ),
    "kafka": Engine(
        "Kafka Streams",
        "4.4.0",
        JavaDriver("kafka", "org.apache.kafka", ("kafka-streams", "kafka-streams-test-utils")),
        KAFKA,
        _kafka_refusal,
        _KAFKA_OPTIONS,
    ),
    "storm": Engine(
        "Storm", "2.8.3", JavaDriver("storm", "org.apache.storm", ("storm-client",)), STORM, _storm_refusal
    ),
    "beam-python": Engine(
        "Beam Python", "2.61.0", PythonDriver("beam_python", "apache-beam"), BEAM, _no_difference, _BEAM_OPTIONS
    ),
    "flink-python": Engine(
        "PyFlink",
        "2.3.0",
        PythonDriver(
            "flink_python",
            "apache-flink",
            jars=("pyflink/lib", "pyflink/opt"),
            borrows=(
                *(f"common/{name}.java" for name in ("Row", "Tally", "Result", "Log")),
                "flink/FlinkFeed.java",
                "flink/FlinkCluster.java",
            ),
            newest_python=(3, 12),
        ),
        FLINK,
        _no_difference,
        _FLINK_OPTIONS,
    ),
}

MAIN = ("beam", "flink", "spark", "kafka", "storm")
PAPER = ("beam@2.68.0", "flink@1.18.1:watermark=max", "spark@3.5.1", "kafka@3.9.1", "storm@2.6.0")
