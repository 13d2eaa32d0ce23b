"""From a table's columns to a trace's."""

import warnings
from typing import Any

import numpy as np

from labkit.core import BadInput, Trace, TraceWarning, option, plural
from labkit.core.trace import number_steps
from labkit.readers import cells
from labkit.readers.options import Options
from labkit.readers.table import Cells, Table
from labkit.readers.times import times


def arrival_order(table: Table, column: Cells, options: Options, dated: bool) -> tuple[Any, Any]:
    """The arrival times, and the rows' positions in that order. Ties keep the file's."""
    arrival = times(table, "arrival", column, options, epoch=dated)
    return arrival.ms, np.lexsort((arrival.finer, arrival.ms))


def build(table: Table, options: Options) -> Trace:
    if options.id or options.version:
        raise BadInput("A Trace has no id or version. Read it as labkit.validate.Events.")
    trace = Trace(**fields_of(table, options)).batched(options.batch_size, options.batch_every)
    for doubt in table.doubts:
        warnings.warn(doubt, TraceWarning, stacklevel=4)
    return trace


def fields_of(table: Table, options: Options) -> dict[str, Any]:
    keys = cells.keys(table, options)
    event = times(table, "time", table.column("time", options.time), options)
    units, scale = cells.values(table, table.text("value", options.value), keys == "", options.decimal)
    partitions, empty = cells.partitions(table, options)
    batches = table.text("batch")
    columns = {"times": event.ms, "keys": keys, "units": units, "partitions": partitions}

    order: Any = slice(None)
    if (column := table.column("arrival", options.arrival)) is not None:
        columns["arrivals"], ranks = arrival_order(table, column, options, event.dated)
        if moved := np.count_nonzero(ranks != np.arange(len(ranks))):
            table.notes.append(f"Sorted by arrival, which moved {plural(moved, 'row')}.")
            order = ranks
    elif partitions is not None and cells.come_in_runs(partitions.tolist(), event.ms, table.consumed):
        table.doubts.append(
            "This export has no order across partitions, so rows may look late that were not. "
            f"Name a column of arrival times with {option('arrival')}."
        )
    elif listed := cells.listed(keys, table.places, event.ms):
        table.doubts.append(
            f"The rows are listed {listed}, which is hardly how they arrived, so many will look late. "
            f"Name a column of arrival times with {option('arrival')}."
        )

    steps = tuple(range(1, len(keys) + 1))
    if batches is not None:  # a row with no batch has a step of its own
        steps = number_steps(name or row for row, name in enumerate(cells.shared(batches)[order].tolist()))
    return {
        **{name: tuple(column[order].tolist()) for name, column in columns.items() if column is not None},
        "steps": steps,
        "scale": scale,
        "empty_partitions": empty,
        "zone": options.zone or ("UTC" if event.dated else ""),
        "places": table.places if isinstance(order, slice) else np.asarray(table.places)[order],
        "notes": tuple(dict.fromkeys(table.all_notes())),
    }
