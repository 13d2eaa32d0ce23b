"""Count and total by key and window, in Beam's Python SDK."""

from collections.abc import Iterable

import apache_beam as beam
from apache_beam.transforms import trigger, window
from apache_beam.utils.timestamp import Duration, Timestamp

from ..common.request import Query, Row

Tally = tuple[int, list[int]]  # the total, and the rows' numbers


def count(rows: beam.PCollection, query: Query) -> beam.PCollection:
    """From (key, Row) to (key, Tally)."""
    size, offset = millis(query.size), Timestamp(micros=1000 * query.offset)
    if query.kind == "tumbling":
        windows = window.FixedWindows(size, offset)
    elif query.kind == "hopping":
        windows = window.SlidingWindows(size, millis(query.slide), offset)
    else:
        windows = window.Sessions(size)
    discarding = query.options.get("panes") == "discarding"
    return (
        rows
        | beam.WindowInto(
            windows,
            trigger=trigger.AfterWatermark(
                early=trigger.AfterCount(1) if query.updates else None, late=trigger.AfterCount(1)
            ),
            accumulation_mode=trigger.AccumulationMode.DISCARDING
            if discarding
            else trigger.AccumulationMode.ACCUMULATING,
            allowed_lateness=millis(query.lateness),
        )
        | beam.GroupByKey()
        | beam.MapTuple(tally)
    )


def tally(key: str, rows: Iterable[Row]) -> tuple[str, Tally]:
    return key, (sum(row.value for row in rows), [row.number for row in rows])


def millis(ms: int) -> Duration:
    return Duration(micros=1000 * ms)
