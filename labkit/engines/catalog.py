"""The engines: where each comes from, the options it takes, and what it cannot do."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from labkit.engines.drivers import JavaDriver, PythonDriver
from labkit.model.profile import Profile
from labkit.model.profiles import BEAM, FLINK, KAFKA, SPARK, STORM
from labkit.model.rules import Rules
from labkit.trace import Trace

Options = Mapping[str, Mapping[str, Mapping[str, str]]]  # option -> value -> what it changes in the profile


@dataclass(frozen=True)
class Engine:
    title: str
    version: str
    driver: JavaDriver | PythonDriver
    profile: Profile
    refusal: Callable[[Trace, Rules], str | None]
    options: Options = field(default_factory=dict)
    durations: tuple[str, ...] = ("delay", "lateness")  # its options that take one
    step_seconds: float = 0  # roughly what a step costs, if that is far more than a row does


def _no_difference(_: Trace, rules: Rules) -> str | None:
    return "Only Kafka Streams has difference windows." if rules.query.kind == "difference" else None


def _no_gaps(rules: Rules) -> str | None:
    return "The slide may not be longer than the window." if rules.query.slide > rules.query.size else None


def _beam_refusal(trace: Trace, rules: Rules) -> str | None:
    rows = enumerate(zip(trace.times, trace.keys, strict=True), 1) if _no_gaps(rules) else ()
    if between := next((row for row, (time, key) in rows if key and not rules.starts(time)), None):
        return f"The slide is longer than the window, and Beam fails on a row between two windows, as row {between} is."
    return _no_difference(trace, rules)


def _no_ticks(rules: Rules) -> str | None:
    handed = rules.query.clock == "ticks"
    return "It takes its clock from the rows' own times, and cannot be handed a watermark." if handed else None


def _spark_refusal(trace: Trace, rules: Rules) -> str | None:
    return _no_difference(trace, rules) or _no_gaps(rules) or _no_ticks(rules)


def _kafka_refusal(trace: Trace, rules: Rules) -> str | None:
    if rules.query.phase:
        return "Windows are aligned to time 0 and take no offset."
    if (earliest := min(trace.times)) < 0:
        return f"Kafka refuses times below 0, and row {trace.times.index(earliest) + 1} has {earliest}."
    return _no_gaps(rules) or _no_ticks(rules)


def _storm_refusal(trace: Trace, rules: Rules) -> str | None:
    if rules.query.kind == "session":
        return "Storm's windowed bolts have no session windows."
    if rules.query.phase:
        return "Windows are aligned to time 0 and take no offset."
    if max(rules.query.size + rules.query.slide, 0 if rules.held else rules.trail) >= 2**31:
        return (
            "Storm's durations are 32-bit: size + slide, and delay + lateness, must each be under 2^31 ms (24.8 days)."
        )
    return _no_difference(trace, rules) or _no_ticks(rules)


_BEAM_OPTIONS: Options = {"panes": {"accumulating": {}, "discarding": {"panes": "discarding"}}}
_FLINK_OPTIONS: Options = {"watermark": {"stock": {}, "max": {"fires_at": "last_ms"}}}
_KAFKA_OPTIONS: Options = {"cache": {"on": {}, "off": {"closed_sessions": "evicted", "updates_each": "write"}}}
_SPARK_OPTIONS: Options = {
    "mode": {"auto": {}, "complete": {"complete_mode": "always"}},
    "no_data_batches": {"on": {}, "off": {"fires_in": "next_step"}},
}

ENGINES = {
    "beam": Engine(
        "Beam",
        "2.76.0",
        JavaDriver("beam", "org.apache.beam", ("beam-sdks-java-core", "beam-runners-direct-java")),
        BEAM,
        _beam_refusal,
        _BEAM_OPTIONS,
        step_seconds=0.002,
    ),
    "flink": Engine(
        "Flink",
        "2.3.0",
        JavaDriver("flink", "org.apache.flink", ("flink-streaming-java", "flink-clients")),
        FLINK,
        _no_difference,
        _FLINK_OPTIONS,
        ("delay", "lateness", "idleness"),
    ),
    "spark": Engine(
        "Spark",
        "4.3.0",
        PythonDriver("spark", "pyspark", jars=("pyspark/jars",), newest_java={"3": 21}, module="tuned"),
        SPARK,
        _spark_refusal,
        _SPARK_OPTIONS,
        step_seconds=0.13,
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
        "Beam Python",
        "2.61.0",
        PythonDriver("beam_python", "apache-beam"),
        BEAM.but(negative_times="floored"),
        _no_difference,
        _BEAM_OPTIONS,
        step_seconds=0.02,
    ),
    "flink-python": Engine(
        "PyFlink",
        "2.3.0",
        PythonDriver(
            "flink_python",
            "apache-flink",
            jars=("pyflink/lib", "pyflink/opt"),
            borrows=(
                *(f"common/{name}.java" for name in ("Row", "Query", "Tally", "Result", "Log", "Replies")),
                *(f"flink/Flink{name}.java" for name in ("Feed", "Watermarks", "Cluster")),
            ),
            newest_python=(3, 12),
        ),
        FLINK,
        _no_difference,
        _FLINK_OPTIONS,
        ("delay", "lateness", "idleness"),
    ),
}

MAIN = ("beam", "flink", "spark", "kafka", "storm")
PAPER = ("beam@2.68.0", "flink@1.18.1:watermark=max", "spark@3.5.1", "kafka@3.9.1", "storm@2.6.0")
