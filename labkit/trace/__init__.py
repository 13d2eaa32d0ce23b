"""Trace: rows in arrival order."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from html import escape

import pandas as pd

from labkit.paths import read_text
from labkit.trace import cells, table
from labkit.words import plural


@dataclass(frozen=True, repr=False)
class Trace:
    """Rows in arrival order, counted from 1. Make one with `read`, `parse`, `from_frame` or `labkit.example`.

    A row has a `time` in whole ms, a `key` and a `value`. A row with a blank key is a tick: it moves event time on
    and is counted in no window. Consecutive rows with the same `batch` reach an engine in one step.
    """

    times: tuple[int, ...]
    keys: tuple[str, ...]
    units: tuple[int, ...]  # the values times 10 ** scale, so that engines add integers
    steps: tuple[int, ...]  # each row's step, which is the number of that step's last row
    scale: int = 0
    notes: tuple[str, ...] = field(default=(), compare=False)

    @classmethod
    def read(
        cls,
        path: str | os.PathLike[str],
        *,
        time: str | None = None,
        key: str | None = None,
        value: str | None = None,
        tick_key: str | None = None,
    ) -> Trace:
        """Read a UTF-8 CSV file, with or without a header. Lines that start with `#` or `*` are comments.

        `time`, `key` and `value` name the columns when the header calls them something else. Rows whose key is
        `tick_key` are ticks, like those whose key is blank.
        """
        return cls._build(table.from_text(read_text(path), str(path), time), time, key, value, tick_key)

    @classmethod
    def parse(
        cls,
        text: str,
        *,
        time: str | None = None,
        key: str | None = None,
        value: str | None = None,
        tick_key: str | None = None,
    ) -> Trace:
        """Like `read`, from the text of a file."""
        return cls._build(table.from_text(text.removeprefix("\ufeff"), "The trace", time), time, key, value, tick_key)

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        *,
        time: str | None = None,
        key: str | None = None,
        value: str | None = None,
        tick_key: str | None = None,
    ) -> Trace:
        """Like `read`, from a DataFrame in arrival order. A datetime column becomes ms since 1970."""
        return cls._build(table.from_frame(frame), time, key, value, tick_key)

    @classmethod
    def _build(
        cls, source: table.Table, time: str | None, key: str | None, value: str | None, tick_key: str | None
    ) -> Trace:
        times = cells.times(source, time)
        keys = cells.keys(source, key, tick_key)
        units, scale = cells.values(source, value, keys)
        steps = cells.steps(source)
        return cls(times, keys, units, steps, scale, source.all_notes())

    def to_frame(self) -> pd.DataFrame:
        """The rows, indexed from 1: `time`, `key`, `value`, and `batch` if any step has several rows."""
        columns = {"time": self.times, "key": self.keys, "value": [self.amount(units) for units in self.units]}
        frame = pd.DataFrame(columns, index=pd.RangeIndex(1, len(self) + 1, name="row"))
        return frame.assign(batch=self.steps) if len(self.step_numbers) < len(self) else frame

    def amount(self, units: int) -> int | Decimal:
        """A value or a total, exactly, from the integer that engines add."""
        return Decimal(f"{units}e-{self.scale}") if self.scale else units

    def take(self, rows: Iterable[int]) -> Trace:
        """The trace of these rows in this order. Neighbours that shared a step still do."""
        at = [row - 1 for row in rows]
        times, keys, units = (tuple(column[i] for i in at) for column in (self.times, self.keys, self.units))
        return Trace(times, keys, units, cells.number_steps([self.steps[i] for i in at]), self.scale)  # type: ignore[arg-type]

    @cached_property
    def step_numbers(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(self.steps))

    @cached_property
    def key_names(self) -> tuple[str, ...]:
        """In order of first appearance, without the ticks' blank."""
        return tuple(key for key in dict.fromkeys(self.keys) if key)

    @property
    def flush_step(self) -> int:
        return len(self) + 1

    def __len__(self) -> int:
        return len(self.times)

    def summary(self) -> str:
        counts = [plural(len(self), "row"), plural(self.keys.count(""), "tick"), plural(len(self.key_names), "key")]
        return ", ".join(counts + [plural(len(self.step_numbers), "step")] * (len(self.step_numbers) < len(self)))

    def __repr__(self) -> str:
        return "\n".join([f"<Trace: {self.summary()}>", *self.notes])

    def _repr_html_(self) -> str:
        frame = self.to_frame().reset_index()
        rows = frame.to_html(index=False, max_rows=30, border=0)
        words = escape(" ".join([f"{self.summary()}.", *self.notes]))
        return f'<div class="tex2jax_ignore mathjax_ignore">{rows}<p>{words}</p></div>'
