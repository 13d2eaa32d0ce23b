"""One column of the grid, through the readers. They stop at a bad cell, but the lab must mark every one."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from labkit.core import BadInput
from labkit.readers.table import BadCells, Cells, Table, about

Texts = dict[int, str]  # cells by row, from 0
Reader = Callable[[Table, Cells], Sequence[Any]]


@dataclass
class Column:
    good: dict[int, Any] = field(default_factory=dict)  # what each cell means
    bad: Texts = field(default_factory=dict)  # what is wrong with each of the others
    ask: str = ""  # the reader's option that would settle some of those


def read_column(cells: Texts, reader: Reader) -> Column:
    """The cells are read together, since one may settle the others: 13/04/2026 says that the day comes first."""
    column = Column()
    while rows := [row for row in cells if row not in column.bad]:
        table = Table.of_rows("The trace", ["cell"], [[cells[row]] for row in rows], [row + 1 for row in rows])
        table.place_word = "row"
        try:
            column.good = dict(zip(rows, reader(table, table.fetch(0)), strict=True))
            break
        except BadCells as error:
            column.ask = column.ask or error.ask
            for row in (rows[index] for index in error.indexes):
                column.bad[row] = f"row {row + 1}: {about(cells[row], without_options(error.problem))}"
        except BadInput as error:  # it is of no cell in particular
            column.bad |= dict.fromkeys(rows, without_options(str(error)))
    return column


def without_options(text: str) -> str:
    """A reader's message, less the advice to give an option such as `unit=`, which the page has no place for."""
    return re.sub(r"[.;] [^.;]*\b[a-z_]+=.*", ".", text)
