"""Steps Beam's Python direct runner with a TestStream."""

from collections.abc import Iterator

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.testing.test_stream import TestStream
from apache_beam.transforms.window import IntervalWindow, TimestampedValue
from apache_beam.utils.timestamp import Timestamp

from ..common.request import TICK, EngineFault, Request, Row, Run
from . import pipeline

_STALL = "exceptions must derive from BaseException"  # the runner trips while it reports a stall
_request: Request  # global, because Beam copies the functions that use it
_watermarks: dict[int, int] = {}  # by step. In Beam the watermark is the source's to give.


def start(_classes: str, _jvm_flags: str) -> Run:
    return _run


def _run(request: Request) -> None:
    global _request
    _request = request
    # The other direct runners have no TestStream, or download a binary.
    options = PipelineOptions([], runner="BundleBasedDirectRunner", streaming=True, allow_unsafe_triggers=True)
    root = beam.Pipeline(options=options)
    pipeline.count(root | _feed(request) | beam.FlatMap(_tap), request.query) | beam.MapTuple(_sink)
    try:
        root.run().wait_until_finish()
    except TypeError as error:
        if _STALL not in str(error):
            raise
        raise EngineFault(
            "Beam's Python direct runner stalled, as it does when a row touches a session that has already fired. "
            f"The fault is the engine's own, and shows as 'TypeError: {error}'. The Java engine, beam, runs this trace."
        ) from None


def _feed(request: Request) -> TestStream:
    feed = TestStream()
    _watermarks.clear()
    query, given = request.query, None
    tops: dict[int, int] = {}
    for rows in request.steps():
        feed.add_elements([TimestampedValue(row, Timestamp(micros=1000 * row.time)) for row in rows])
        for row in rows:
            if row.key == TICK or not query.ticks:
                tops[row.partition] = max(row.time, tops.get(row.partition, row.time))
        if len(tops) == query.partitions:  # the slowest partition's, as KafkaIO has it
            watermark = min(tops.values()) - query.delay
            if watermark != given:
                given = watermark
                feed.advance_watermark_to(Timestamp(micros=1000 * given))
            _watermarks[rows[-1].step] = given
    return feed.advance_watermark_to_infinity()


def _tap(row: Row) -> Iterator[tuple[str, Row]]:
    _request.step = row.step
    if row.number == row.step and row.step in _watermarks:
        _request.clock(_watermarks[row.step])
    if row.key != TICK:
        yield row.key, row


def _sink(key: str, tally: pipeline.Tally, window: IntervalWindow = beam.DoFn.WindowParam) -> None:
    _request.emit(window.start.micros // 1000, window.end.micros // 1000, key, *tally)
