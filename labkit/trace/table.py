"""CSV text and DataFrames as columns of text, with each row's place for errors."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from labkit.errors import BadInput
from labkit.words import listing, plural, printable

MAX_ROWS = 5_000_000
_POSITIONS = ["time", "key", "value"]
# A spreadsheet's error cell, such as #N/A, starts a bad row and not a comment.
_COMMENT = re.compile(r"\s*(?!#N/A|#[A-Z/0]+[!?]\s*([,;\t]|$)|##+[,;\t])[#*]")
_DIGITS = re.compile(r"\s*[-+]?\.?[0-9]")


@dataclass
class Table:
    source: str
    header: list[str]
    columns: Sequence[Sequence[str]]
    places: Sequence[int]
    place_word: str = "line"
    notes: list[str] = field(default_factory=list)
    _used: set[int] = field(default_factory=set)

    def __post_init__(self) -> None:
        if not self.places:
            raise BadInput(f"{self.source} has no rows.")

    def column(self, role: str, name: str | None = None) -> Sequence[str] | None:
        at = self.position(role, name)
        return None if at is None else self.columns[at]

    def position(self, role: str, name: str | None) -> int | None:
        """Of the column for a role, in any letter case. One that the user named must be there, and so must the time."""
        wanted = role if name is None else str(name).strip()
        found = [i for i, title in enumerate(self.header) if title == wanted]
        found = found or [i for i, title in enumerate(self.header) if title.casefold() == wanted.casefold()]
        if len(found) > 1:
            raise BadInput(f"{self.source} has {len(found)} columns named {wanted!r}. Rename all but one.")
        if not found and (name is not None or role == "time"):
            raise BadInput(
                f"{self.source} has no column named {wanted!r}; it has {listing(map(repr, self.header), most=30)}. "
                f"Name the {role} column with {role}= or --{role}."
            )
        self._used.update(found)
        return found[0] if found else None

    def error(self, index: int, problem: str) -> BadInput:
        return BadInput(f"{self.source}, {self.place_word} {self.places[index]}: {problem}")

    def all_notes(self) -> tuple[str, ...]:
        unused = [printable(title) for i, title in enumerate(self.header) if title and i not in self._used]
        return (*self.notes, *([f"Columns not used: {listing(unused)}."] if unused else []))


def from_frame(frame: pd.DataFrame) -> Table:
    if not isinstance(frame, pd.DataFrame):
        raise BadInput(f"Trace.from_frame takes a pandas DataFrame, not {type(frame).__name__}.")
    _check_size(len(frame), "The frame")
    columns = [_as_text(column) for _, column in frame.items()]
    return Table("The frame", [str(name).strip() for name in frame], columns, range(1, len(frame) + 1), "row")


def _as_text(column: Any) -> list[str]:
    cells: Sequence[object] = column.tolist()
    if column.dtype.kind in "mM":
        cells = column.dt.as_unit("ms").array.asi8.tolist()
    elif column.dtype.kind == "f":  # pandas turns whole numbers into floats to make room for a blank
        cells = [str(cell).removesuffix(".0") for cell in column.to_numpy()]
    return ["" if blank else str(cell) for cell, blank in zip(cells, column.isna(), strict=True)]


def from_text(text: str, source: str, time: str | None) -> Table:
    _check_size(text.count("\n") - 1000, source)  # before any parsing; the slack is for a header and comments
    records = list(_records(text, source))
    rows = [(line, cells) for line, cells, comment in records if not comment]
    if not rows:
        raise BadInput(f"{source} has no rows.")
    wanted = str(time or "time").strip().casefold()
    notes = []
    if _DIGITS.match(rows[0][1][0]) and wanted not in map(str.casefold, rows[0][1]):
        header = _POSITIONS[: max(_filled(cells) for _, cells in rows)]
        expected = f"with no header, rows here have {len(header)}: {listing(header)}"
    else:
        at = next((i for i, (_, cells) in enumerate(rows[:10]) if wanted in map(str.casefold, cells)), 0)
        if at and all(_filled(cells) == 1 for _, cells in rows[:at]):
            notes.append(f"Skipped {plural(at, 'line')} above the header.")
            rows = rows[at:]
        header = [title.strip() for title in rows.pop(0)[1]]
        header = header[: _filled(header)]
        expected = f"the header has {len(header)}"
    _check_size(len(rows), source)

    table = Table(source, header, [], [line for line, _ in rows], notes=notes)
    _check_comments(records, table, table.position("time", time))
    for index, (_, cells) in enumerate(rows):
        if len(cells) != len(header):
            # Only a tick may leave out its value: any other short row may be the torn end of a file.
            tick = cells[-1] == "" and len(cells) == len(header) - 1
            if _filled(cells) > len(header) or (len(cells) < len(header) and not tick):
                advice = " Put quotes around text that holds a separator." * (len(cells) > len(header))
                raise table.error(index, f"the row has {plural(len(cells), 'cell')}, but {expected}.{advice}")
            cells[:] = [*cells, ""][: len(header)]
    table.columns = list(zip(*(cells for _, cells in rows), strict=True))
    return table


def _check_size(rows: int, source: str) -> None:
    if rows > MAX_ROWS:
        raise BadInput(f"{source} is past the limit of {MAX_ROWS:,} rows. Take a slice of it.")


def _filled(cells: list[str]) -> int:
    """The number of cells up to the last that is not empty: spreadsheets pad rows with empty ones."""
    return max((i for i, cell in enumerate(cells, 1) if cell), default=0)


def _check_comments(records: list[tuple[int, list[str], bool]], table: Table, at: int | None) -> None:
    """Unless the time is at position 0, `#tag,5` could be a comment or a row."""
    for line, cells, comment in records:
        if at and comment and len(cells) == len(table.header) and cells[at].lstrip("+-").isdigit():
            raise BadInput(
                f"{table.source}, line {line}: this could be a comment, or a row that starts with {cells[0]!r}. "
                "Put quotes around that cell to keep the row, or delete the line."
            )


def _records(text: str, source: str) -> Iterator[tuple[int, list[str], bool]]:
    """(line, cells, is a comment) for each record that is not blank. Spaces count only inside quotes."""
    lines = io.StringIO(text, newline="").readlines()
    delimiter = _delimiter(lines)
    number = 0
    while number < len(lines):
        first, raw = number + 1, lines[number]
        comment = bool(_COMMENT.match(raw))
        if comment or '"' not in raw:
            cells = [cell.strip() for cell in raw.split(delimiter)]
            number += 1
        else:
            rest = (lines[i] for i in range(number, len(lines)))
            reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
            try:
                cells = next(reader)
            except csv.Error as error:
                raise BadInput(f"{source}, line {first}: a quoted cell does not end properly ({error}).") from None
            raw = "".join(lines[number : number + reader.line_num])
            cells = [cell if '"' + cell.replace('"', '""') + '"' in raw else cell.strip() for cell in cells]
            number += reader.line_num
        if any(cells):
            yield first, cells, comment


def _delimiter(lines: list[str]) -> str:
    """Whichever of comma, semicolon and tab parts the first line that has any."""
    for line in lines[:1000]:
        unquoted = re.sub(r'"[^"]*"', "", line).lstrip(" ")
        if not _COMMENT.match(unquoted) and (found := re.search(r"\S *([,;\t])", unquoted)):
            return found[1]
    return ","
