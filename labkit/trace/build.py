"""From a table's columns to a trace's."""

from typing import Any

import numpy as np

from labkit.trace import cells
from labkit.trace.cadence import number_steps
from labkit.trace.options import Options, option
from labkit.trace.table import Cells, Table
from labkit.trace.times import times
from labkit.words import plural


def arrival_order(table: Table, column: Cells, options: Options, dated: bool) -> tuple[Any, Any]:
    """The arrival times, and the rows' positions in that order. Ties keep the file's."""
    arrival = times(table, "arrival", column, options, epoch=dated)
    return arrival.ms, np.lexsort((arrival.finer, arrival.ms))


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

    names = None if batches is None else cells.shared(batches)[order]
    return {
        **{name: tuple(column[order].tolist()) for name, column in columns.items() if column is not None},
        "steps": tuple(range(1, len(keys) + 1)) if names is None else number_steps(names, names == ""),
        "scale": scale,
        "empty_partitions": empty,
        "zone": options.zone or ("UTC" if event.dated else ""),
        "places": table.places if isinstance(order, slice) else np.asarray(table.places)[order],
        "notes": tuple(dict.fromkeys(table.all_notes())),
    }
