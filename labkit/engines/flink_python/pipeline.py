"""Count and total by key and window, in PyFlink's DataStream API."""

from collections.abc import Iterable, Iterator

from pyflink.common import Time, Types
from pyflink.datastream import AggregateFunction, DataStream, KeyedStream, WindowFunction, window

from ..common.serve import Query

Tally = tuple[int, list[int]]  # the total, and the rows' numbers
RESULT = [Types.LONG(), Types.LONG(), Types.STRING(), Types.LONG(), Types.STRING()]


def count(rows: KeyedStream, query: Query) -> DataStream:
    """From (key, number, value) to (start, end, key, total, rows)."""
    size, offset = Time.milliseconds(query.size), Time.milliseconds(query.offset)
    if query.kind == "tumbling":
        windows = window.TumblingEventTimeWindows.of(size, offset)
    elif query.kind == "hopping":
        windows = window.SlidingEventTimeWindows.of(size, Time.milliseconds(query.slide), offset)
    else:
        windows = window.EventTimeSessionWindows.with_gap(size)
    return (
        rows.window(windows)
        .trigger(OnEveryRow() if query.updates else window.EventTimeTrigger())
        .allowed_lateness(query.lateness)
        .aggregate(Sum(), Label(), output_type=Types.TUPLE(RESULT))
    )


class Sum(AggregateFunction):
    def create_accumulator(self) -> Tally:
        return 0, []

    def add(self, row: tuple[str, int, int], tally: Tally) -> Tally:
        _, number, value = row
        return self.merge(tally, (value, [number]))

    def merge(self, a: Tally, b: Tally) -> Tally:
        return a[0] + b[0], a[1] + b[1]

    def get_result(self, tally: Tally) -> Tally:
        return tally


class Label(WindowFunction):
    def apply(self, key: str, at: window.TimeWindow, tallies: Iterable[Tally]) -> Iterator[tuple[object, ...]]:
        for total, rows in tallies:
            yield at.start, at.end, key, total, " ".join(map(str, rows))


class OnEveryRow(window.EventTimeTrigger):
    """The stock event-time trigger, which also fires early on each row."""

    def on_element(self, *arguments: object) -> window.TriggerResult:
        super().on_element(*arguments)
        return window.TriggerResult.FIRE
