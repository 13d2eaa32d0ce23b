"""One profile an engine. Each names only the axes on which it leaves the defaults in profile.py."""

from labkit.model.profile import Profile

BEAM = Profile(
    name="beam",
    negative_times="truncated",
    touching_sessions="split",
    updates_each="step",
)

FLINK = Profile(
    name="flink",
    late_test="merged",
    clock_shows="last_closed_ms",
)

SPARK = Profile(
    name="spark",
    lateness_effect="postpone",
    clock_begins="zero",
    partitions="fastest",
    updates="retractable",
    updates_each="step",
    complete_mode="transient_sessions",
)

KAFKA = Profile(
    name="kafka",
    negative_starts="skipped",
    late_test="merged",
    session_closes="past_end",
    closed_sessions="cached",
    lateness_effect="postpone",
    clock_moves="each_row",
    partitions="separate",
    updates="retractable",
    session_end="last_row",
    clock_shows="stream_time",
)

STORM = Profile(
    name="storm",
    closed_end="end",
    grid="end",
    late_test="row",
    lateness_effect="postpone",
    clock_begins="zero",
    buffer="shared",
    updates="stateless",
)
