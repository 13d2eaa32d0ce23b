"""Each axis in words: a title, and what an engine does for each value."""

from collections.abc import Sequence

from labkit.model.rules import Rules
from labkit.trace import Trace
from labkit.words import listing, printable

TITLES = {
    "delay": "the delay",
    "lateness": "the lateness",
    "idleness": "idle partitions",
    "closed_end": "which end is closed",
    "grid": "which edge is on the grid",
    "negative_starts": "starts below 0",
    "negative_times": "times below 0",
    "touching_sessions": "exactly one gap apart",
    "late_test": "what is tested for lateness",
    "session_closes": "when a session closes",
    "closed_sessions": "closed sessions are kept",
    "lateness_effect": "what lateness does",
    "clock_begins": "where the clock begins",
    "clock_moves": "clock moves within a batch",
    "partitions": "which partition sets the clock",
    "buffer": "one shared buffer",
    "fires_at": "fires 1 ms early",
    "fires_in": "fires a step later",
    "updates": "early results",
    "updates_each": "how often it reports",
    "panes": "discarding panes",
    "complete_mode": "complete mode",
    "unexplained": "unexplained",
}

CLAUSES = {
    ("closed_end", "start"): "includes a window's start and not its end",
    ("closed_end", "end"): "includes a window's end and not its start",
    ("grid", "start"): "starts its windows on multiples of the slide",
    ("grid", "end"): "ends its windows on multiples of the slide",
    ("negative_starts", "kept"): "makes windows that start below 0",
    ("negative_starts", "skipped"): "makes no window that starts below 0",
    ("negative_times", "floored"): "rounds a time below 0 down to the grid",
    ("negative_times", "truncated"): "rounds a time below 0 up to the grid, into a window that starts after it",
    ("touching_sessions", "merge"): "merges rows that are exactly a gap apart",
    ("touching_sessions", "split"): "splits rows that are exactly a gap apart",
    ("late_test", "row"): "tests the row's own time against its {clock}",
    ("late_test", "window"): "tests the row's own window{window} against its {clock}",
    ("late_test", "merged"): "merges a row into any open session before testing lateness",
    ("session_closes", "at_end"): "refuses a row once event time reaches the session's end",
    ("session_closes", "past_end"): "takes a row until event time is past the session's end",
    ("closed_sessions", "evicted"): "forgets a window once it has closed",
    ("closed_sessions", "cached"): "keeps a closed window in its cache, where a later row can still reach it",
    ("lateness_effect", "refire"): "fires on time and then again for late rows",
    ("lateness_effect", "postpone"): "adds the lateness to its delay and fires once, later",
    ("clock_begins", "unset"): "has no watermark until the first row",
    ("clock_begins", "zero"): "starts its watermark at 0",
    ("clock_moves", "each_step"): "moves its clock only after a whole batch",
    ("clock_moves", "each_row"): "moves its clock at every row, even within a batch",
    ("partitions", "slowest"): "lets the slowest partition hold back its {clock}",
    ("partitions", "fastest"): "lets the fastest partition set its {clock}",
    ("partitions", "separate"): "runs each partition apart, with its own windows and its own {clock}",
    ("buffer", "per_window"): "keeps a buffer for each window",
    ("buffer", "shared"): "computes each window once, by a scan of one shared queue that stops at a row far ahead",
    ("fires_at", "end"): "fires when the largest time less the delay reaches a window's end",
    ("fires_at", "last_ms"): "fires as soon as it reaches a window's last millisecond",
    ("fires_in", "same_step"): "closes a window in the step that moves the watermark",
    ("fires_in", "next_step"): "closes a window only after the next step's rows are in",
    ("updates", "stateless"): "reports a window only when it is due",
    ("updates", "refinable"): "reports early and never retracts",
    ("updates", "retractable"): "reports early and retracts what it replaces",
    ("updates_each", "step"): "reports once a step",
    ("updates_each", "row"): "reports on each row",
    ("updates_each", "write"): "reports on each write to its store",
    ("panes", "accumulating"): "repeats a window's earlier rows in each pane",
    ("panes", "discarding"): "puts only new rows in each pane",
    ("complete_mode", "never"): "evicts a window when it closes",
    ("complete_mode", "always"): "runs in complete mode, which evicts nothing and acts on the watermark a step late",
    ("complete_mode", "transient_sessions"): (
        "can update sessions only in complete mode, which evicts nothing and acts on the watermark a step late"
    ),
}


def title(cause: str) -> str:
    """`late_test + buffer`, for people."""
    return " + ".join(TITLES[axis] for axis in cause.split(" + "))


def held_back(rules: Rules, trace: Trace, end: float) -> str:
    """A clause on what kept the watermark from a window's end, if the largest time would have taken it there."""
    if max(trace.times) - rules.trail < end:
        return ""
    if rules.query.clock == "ticks":
        return ", since only ticks set it"
    if trace.partition_count == 1 or rules.profile.partitions == "fastest" or rules.idleness:
        return ""
    if rules.profile.partitions == "separate":
        return ", since each partition has its own"
    if trace.empty_partitions:
        return ", since a partition is empty"
    tops = [max(trace.times[row - 1] for row in rows) for rows in trace.partition_rows]
    slowest = printable(trace.partition_names[tops.index(min(tops))], 40)
    return f", since partition {slowest} got no further than {trace.when(min(tops))}"


def rows_at(rows: Sequence[int], trace: Trace) -> str:
    """`row 12 (time 14)`, or `rows 3 and 5 (times 26 and 23)`."""
    s = "s" * (len(rows) > 1)
    times = f" (time{s} {listing(trace.when(trace.times[row - 1]) for row in rows)})" if len(rows) <= 5 else ""
    return f"row{s} {listing(rows, most=10)}{times}"
