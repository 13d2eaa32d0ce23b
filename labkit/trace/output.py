"""A job's own output: a line for each result, in any format that a trace may have."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from labkit.errors import BadInput
from labkit.trace import sources
from labkit.trace.numbers import numbers
from labkit.trace.options import Options
from labkit.trace.table import Cells, Table, named, position
from labkit.trace.times import times
from labkit.words import listing

Source = str | os.PathLike[str] | pd.DataFrame

_NAMES = {
    "key": ("key",),
    "start": ("start", "window_start", "windowStart", "start_time", "wstart"),
    "end": ("end", "window_end", "windowEnd", "end_time", "wend"),
    "count": ("count", "cnt"),
    "total": ("total", "sum"),
    "case": ("case",),
    "topology": ("topology",),
}


class Line(NamedTuple):
    """None where the output has no such column, or the cell is blank."""

    case: str | None
    topology: str | None
    key: str | None
    start: int | None
    end: int | None
    number: int | None  # the count
    total: Decimal | None


@dataclass(frozen=True)
class Output:
    source: str
    lines: list[Line]
    has: frozenset[str]  # of the roles
    dated: bool
    notes: tuple[str, ...]


def read_output(
    source: Source,
    columns: Mapping[str, str] | None,
    options: Options,
    *,
    epoch: bool = False,
    shared: bool = False,
) -> Output:
    """`columns` names those that are called something else.

    Names that are `shared` with another file need not be in this one.
    """
    if unknown := (columns := dict(columns or {})).keys() - _NAMES.keys():
        raise BadInput(f"An output has no {min(unknown)!r} column to name. It has {listing(_NAMES)}.")
    anywhere = replace(options, time="")
    table = (
        sources.from_frame(source, anywhere)
        if isinstance(source, pd.DataFrame)
        else sources.from_file(source, anywhere)
    )
    columns = {role: name for role, name in columns.items() if not (shared and name) or named(table.header, name)}
    names = {role: columns.get(role, _usual_name(table, role)) for role in _NAMES}
    for role, name in names.items():
        if name and not named(table.header, name):
            raise BadInput(f"{table.source} has no column named {name!r} for the {role}; it has {_titles(table)}.")
    for either in (("start", "end"), ("count", "total")):
        if not any(names[role] for role in either):
            raise BadInput(
                f"{table.source} has no {' or '.join(either)} column; it has {_titles(table)}. Name one, as in "
                f"columns={{'{either[0]}': NAME}} (or --column {either[0]}=NAME)."
            )
    found: dict[str, Any] = {}
    dated = False
    for role, name in names.items():
        if name and role in ("start", "end"):
            cells: Cells = table.column(role, name)
            read = times(table, role, cells, options, epoch)
            found[role], dated = read.ms.tolist(), read.dated
        elif name:
            cells = table.text(role, name)
            found[role] = _figures(table, role, cells, options) if role in ("count", "total") else cells.to_pylist()
    blank = [None] * len(table.places)
    lines = map(
        Line, *(found.get(role, blank) for role in ("case", "topology", "key", "start", "end", "count", "total"))
    )
    return Output(table.source, list(lines), frozenset(found), dated, tuple(dict.fromkeys(table.all_notes())))


def _titles(table: Table) -> str:
    return listing(map(repr, table.header), most=30)


def _usual_name(table: Table, role: str) -> str:
    name = next((name for name in _NAMES[role] if named(table.header, name)), "")
    return name and table.header[position(table.header, role, name, table.source) or 0]


def _figures(table: Table, role: str, cells: Cells, options: Options) -> list[Any]:
    blank = np.asarray(pc.equal(cells, ""))
    found = numbers(table, role, pc.if_else(blank, "0", cells), options.decimal)
    if role == "count":
        whole, rest = found.at(0)
        table.refuse((rest > 0) | (whole < 0), cells, "the count {} is not a whole number of rows.")
        figures = whole.tolist()
    else:
        figures = [Decimal(f"{d}e-{p}") for d, p in zip(found.digits.tolist(), found.places.tolist(), strict=True)]
    return [None if empty else figure for figure, empty in zip(figures, blank.tolist(), strict=True)]
