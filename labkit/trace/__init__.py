"""Trace: rows in arrival order."""

from __future__ import annotations

import os
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from html import escape
from itertools import accumulate
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from labkit.dates import Dates
from labkit.errors import BadInput, TraceWarning
from labkit.query import Duration
from labkit.trace import sources
from labkit.trace.build import fields_of
from labkit.trace.cadence import number_steps, steps_by
from labkit.trace.options import Options
from labkit.trace.table import Table
from labkit.words import plural

if TYPE_CHECKING:
    from labkit.explore.disorder import Disorder
    from labkit.trace.kafka import Moment


@dataclass(frozen=True, repr=False)
class Trace:
    """Rows in arrival order, counted from 1. Make one with `read`, `parse`, `from_frame` or `labkit.example`.

    A row has a `time` in whole ms, a `key` and a `value`, and may have a `partition` and an `arrival` time. A row with
    a blank key is a tick: it moves event time on and is counted in no window. Consecutive rows with the same `batch`
    reach an engine in one step.
    """

    times: tuple[int, ...]
    keys: tuple[str, ...]
    units: tuple[int, ...]  # the values times 10 ** scale, so that engines add integers
    steps: tuple[int, ...]  # each row's step, which is the number of that step's last row
    scale: int = 0
    partitions: tuple[str, ...] = ()
    empty_partitions: int = 0
    arrivals: tuple[int, ...] = ()
    zone: str = field(default="", compare=False)  # blank unless the times are real dates
    places: Sequence[int] = field(default=(), compare=False)  # each row's line in its file
    batching: str = field(default="", compare=False)
    notes: tuple[str, ...] = field(default=(), compare=False)

    @classmethod
    def read(cls, path: str | os.PathLike[str], **options: Any) -> Self:
        """Read CSV, TSV, JSON, JSON Lines, Parquet, or the output of `kcat -J` or `kafka-console-consumer`.

        Args:
            time, key, value, arrival, partition: The column, or the dotted path to a nested field, if it has another
                name. `""` leaves a column out. Rows are sorted by `arrival`.
            unit: Of times that are numbers: `"s"`, `"ms"` (the default), `"us"` or `"ns"`.
            zone: In which dates are shown, and read if they name none: `"Europe/Berlin"`, `"+05:30"`. By default, UTC.
            day_first: Whether 01/02/2024 is 1 February.
            decimal: `"."` or `","`, where 1,234 could be either.
            tick_key: Rows with this key are ticks.
            blank_keys: Rows with no key are each a `"tick"` (the default); or `"skip"` or `"group"` them.
            partition_count: The topic's number of partitions, if some have no row.
            batch_size, batch_every: A step for so many rows, or for each such stretch of arrival time.
        """
        chosen = Options(**options)
        return cls._build(sources.from_file(path, chosen), chosen)

    @classmethod
    def parse(cls, text: str, **options: Any) -> Self:
        """Like `read`, from the text of a file."""
        chosen = Options(**options)
        return cls._build(sources.from_text(text, "The trace", chosen), chosen)

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, **options: Any) -> Self:
        """Like `read`, from a DataFrame."""
        chosen = Options(**options)
        return cls._build(sources.from_frame(frame, chosen), chosen)

    @classmethod
    def from_kafka(
        cls, address: str, topic: str, *, since: Moment = None, until: Moment = None, **options: Any
    ) -> Self:
        """Like `read`, from what a Kafka topic holds now. It commits no offset.

        Args:
            address: A broker's `HOST:PORT`.
            since, until: Epoch ms or a date. Each partition is read from its first record at or after `since`, and up
                to its first at or after `until`.
        """
        from labkit.trace.kafka import from_kafka

        table, partitions = from_kafka(address, topic, since, until, chosen := Options(**options))
        if "partition" in table.header and chosen.partition is None and not chosen.partition_count:
            named = len(table.fetch(table.header.index("partition")).unique())
            chosen = replace(chosen, partition_count=max(partitions, named))
        return cls._build(table, chosen)

    @classmethod
    def _build(cls, table: Table, options: Options) -> Self:
        if options.id or options.version:
            raise BadInput("A Trace has no id or version. Read it as labkit.validate.Events.")
        trace = cls(**fields_of(table, options)).batched(options.batch_size, options.batch_every)
        for doubt in table.doubts:
            warnings.warn(doubt, TraceWarning, stacklevel=3)
        return trace

    def profile(self) -> Disorder:
        """How far out of order the rows are, with ties, keys, rates and any row from the far future."""
        from labkit.explore.disorder import Disorder

        return Disorder(self)

    def to_frame(self) -> pd.DataFrame:
        """The rows, indexed from 1: `time`, `key`, `value`, and any `batch`, `partition` and `arrival`."""
        columns = {"time": self.times, "key": self.keys, "value": [self.amount(units) for units in self.units]}
        more = {"batch": self.steps * self.has_batches, "partition": self.partitions, "arrival": self.arrivals}
        columns |= {name: column for name, column in more.items() if column}
        return pd.DataFrame(columns, index=pd.RangeIndex(1, len(self) + 1, name="row"))

    def amount(self, units: int) -> int | Decimal:
        """A value or a total, exactly, from the integer that engines add."""
        return Decimal(f"{units}e-{self.scale}") if self.scale else units

    def take(self, rows: Iterable[int]) -> Self:
        """The trace of these rows in this order. Neighbours that shared a step still do.

        A partition that loses all its rows is gone, not empty.
        """
        at = [row - 1 for row in rows]
        names = ("times", "keys", "units", "steps", "partitions", "arrivals")
        taken: dict[str, Any] = {n: tuple(column[i] for i in at) for n in names if (column := getattr(self, n))}
        taken["steps"] = number_steps(taken["steps"])
        return replace(self, **taken, places=(), batching="", notes=())

    def batched(self, size: int | None, every: Duration | None) -> Self:
        if size is None and every is None:
            return self
        steps, batching = steps_by(len(self), self.arrivals, size, every)
        return replace(self, steps=steps, batching=batching)

    @cached_property
    def step_numbers(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(self.steps))

    @property
    def has_batches(self) -> bool:
        return len(self.step_numbers) < len(self)

    @property
    def cadence(self) -> str:
        return self.batching or "a step a batch" if self.has_batches else "a step a row"

    @cached_property
    def key_names(self) -> tuple[str, ...]:
        """In order of first appearance, without the ticks' blank."""
        return tuple(key for key in dict.fromkeys(self.keys) if key)

    @cached_property
    def partition_names(self) -> tuple[str, ...]:
        """Of those that have a row, in order of first appearance."""
        return tuple(dict.fromkeys(self.partitions))

    @property
    def partition_count(self) -> int:
        return max(len(self.partition_names), 1) + self.empty_partitions

    @cached_property
    def spread_keys(self) -> list[str]:
        """Those with rows in more than one partition."""
        homes = Counter(key for key, _ in dict.fromkeys(zip(self.keys, self.partitions, strict=False)))
        return [key for key, count in homes.items() if key and count > 1]

    @cached_property
    def inputs(self) -> Sequence[int]:
        """Each row's partition, as a number from 0."""
        codes = {name: code for code, name in enumerate(self.partition_names)}
        return [codes[name] for name in self.partitions] or bytes(len(self))

    @cached_property
    def partition_rows(self) -> list[list[int]]:
        rows: list[list[int]] = [[] for _ in self.partition_names or [""]]
        for row, partition in enumerate(self.inputs, 1):
            rows[partition].append(row)
        return rows

    @cached_property
    def wall_clock(self) -> Sequence[int]:
        """When each row arrived. With no arrival times, the largest event time so far stands in."""
        return self.arrivals or list(accumulate(self.times, max))

    @cached_property
    def when(self) -> Dates:
        return Dates.of(self.times, self.zone)

    @property
    def flush_step(self) -> int:
        return len(self) + 1

    def __len__(self) -> int:
        return len(self.times)

    def summary(self) -> str:
        counts = [plural(len(self), "row"), plural(self.keys.count(""), "tick"), plural(len(self.key_names), "key")]
        counts += [plural(self.partition_count, "partition")] * (self.partition_count > 1)
        return ", ".join(counts + [plural(len(self.step_numbers), "step")] * self.has_batches)

    def __repr__(self) -> str:
        return "\n".join([f"<Trace: {self.summary()}>", *self.notes])

    def _repr_html_(self) -> str:
        rows = range(1, len(self) + 1) if len(self) <= 30 else [*range(1, 6), *range(len(self) - 4, len(self) + 1)]
        frame = self.take(rows).to_frame().set_axis(pd.Index(rows, name="row")).reset_index()
        if self.has_batches:
            frame["batch"] = [self.steps[row - 1] for row in rows]
        for name in {"time", "arrival"} & set(frame) if self.zone else ():
            frame[name] = frame[name].map(self.when)
        words = escape(" ".join([f"{self.summary()}.", self.when.note, *self.notes]))
        return f'<div class="tex2jax_ignore mathjax_ignore">{frame.to_html(index=False, border=0)}<p>{words}</p></div>'
