"""CSV and TSV, as people type them and spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice, takewhile
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from labkit.core import BadInput, NoRows, listing, plural
from labkit.readers.table import Table, check_size, named

_HEAD = 60  # records that settle the separator and the header
_POSITIONS = ["time", "key", "value"]
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
# A spreadsheet's error cell, such as #N/A, starts a bad row and not a comment.
_COMMENT = re.compile(r"\s*(?!#N/A|#[A-Z/0]+[!?]\s*([,;\t]|$)|##+[,;\t])[#*]")
_DATA = re.compile(r"[-+]?\.?[0-9][-+0-9.,:/TZeE ]*$|.*[0-9]:[0-9]{2}")


class Record(NamedTuple):
    line: int
    offset: int
    cells: list[str]
    comment: bool


def from_text(text: str, source: str, time: str | None) -> Table:
    separator = _separator(text)
    head = list(islice((record for record in _records(text, source, separator) if not record.comment), _HEAD))
    if not head:
        raise NoRows(f"{source} has no rows.")
    at = _first_line(head, time or "time")
    headless = bool(_DATA.match(head[at].cells[0])) and not named(head[at].cells, time or "time")
    if headless:
        header, body = _POSITIONS[: max(_filled(record.cells) for record in head)], head[at:]
        expected = f"with no header, rows here have {len(header)}: {listing(header)}"
    else:
        header, body = [title.strip() for title in head[at].cells[: _filled(head[at].cells)]], head[at + 1 :]
        expected = f"the header has {len(header)}"
    if not body:
        error = NoRows(f"{source} has no rows.")
        error.header = header
        raise error

    start = head[at].line if headless else head[at].line + 1
    table = _regular(text[body[0].offset :], source, header, separator, body[0].line) if body[0].line == start else None
    if table is None:
        records = [record for record in _records(text, source, separator) if record.line >= start]
        table = _irregular(records, source, header, expected)
    check_size(len(table.places), source)
    table.separator = separator
    if at:
        table.notes.append(f"Skipped {plural(at, 'line')} above the {'first row' if headless else 'header'}.")
    return table


def _first_line(head: Sequence[Record], time: str) -> int:
    """Where the table begins, below any title: the first line that names the time, has data, or is as wide as most."""
    titles = list(takewhile(lambda record: not _DATA.match(record.cells[0]), head))
    usual = Counter(_filled(record.cells) for record in reversed(head)).most_common(1)[0][0]
    naming = (at for at, record in enumerate(head) if named(record.cells, time))
    if usual == 1 and 0 < len(titles) < len(head):
        return next(naming, len(titles) - 1)
    words = [at for at, record in enumerate(titles) if not any(map(_DATA.match, record.cells))]
    wide = (at for at in words if _filled(head[at].cells) >= usual)
    narrow = (at for at in reversed(words) if _filled(head[at].cells) > 2)  # a header over rows that are too long
    numbered = (at for at, record in enumerate(titles) if _filled(record.cells) >= usual)
    return next(chain(naming, wide, narrow, numbered), len(titles) if len(titles) < len(head) else 0)


def _regular(body: str, source: str, header: list[str], separator: str, line: int) -> Table | None:
    """Pyarrow reads a body that has a row on each line, all of one width, and no comment or space beside a quote."""
    raw = body.encode()
    if b'"' in raw:
        cell = rf'(?:[^"{separator}\r\n]*|"(?:(?:[^"\s]|"")(?:(?:[^"\r\n]|"")*(?:[^"\s]|""))?)?")'
        whole = rf"^(?:{cell}[{separator}\r\n])*{cell}$"
        if not pc.match_substring_regex(pa.array([raw], pa.large_binary()), whole)[0].as_py():
            return None
    names = [str(at) for at in range(len(header))]
    try:
        parsed = pyarrow.csv.read_csv(
            io.BytesIO(raw),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    columns = [pc.utf8_trim_whitespace(column.combine_chunks()) for column in parsed.columns]
    if any(pc.any(pc.starts_with(columns[0], mark)).as_py() for mark in "#*"):
        return None
    table = Table(source, header, columns.__getitem__, range(line, line + len(parsed)))
    filled = sum(np.asarray(pc.binary_length(column)) for column in columns)
    if not np.all(filled):
        table.keep(np.flatnonzero(filled))
    return table


def _irregular(records: Sequence[Record], source: str, header: list[str], expected: str) -> Table:
    rows = []
    for line, _, cells, comment in records:
        if comment:
            _check_comment(cells, header, f"{source}, line {line}")
            continue
        # Only a tick may leave out its value: any other short row may be the torn end of a file.
        tick = cells[-1] == "" and len(cells) == len(header) - 1
        too_long = len(cells) > len(header) and _filled(cells) > len(header)
        if too_long or (len(cells) < len(header) and not tick):
            advice = " Put quotes around text that holds a separator." if too_long else ""
            raise BadInput(f"{source}, line {line}: the row has {plural(len(cells), 'cell')}, but {expected}.{advice}")
        rows.append([*cells, ""] if tick else cells)
    return Table.of_rows(source, header, rows, [record.line for record in records if not record.comment])


def _check_comment(cells: list[str], header: list[str], place: str) -> None:
    """Unless the time comes first, `#tag,5` could be a comment or a row."""
    if len(cells) == len(header) and named(header, "time") != [0] and any(map(_DATA.match, cells[1:])):
        raise BadInput(
            f"{place}: this could be a comment, or a row that starts with {cells[0]!r}. "
            "Put quotes around that cell to keep the row, or delete the line."
        )


def _filled(cells: list[str]) -> int:
    """The number of cells up to the last that is not empty: spreadsheets pad rows with empty ones."""
    return max((i for i, cell in enumerate(cells, 1) if cell), default=0)


def _records(text: str, source: str, separator: str) -> Iterator[Record]:
    """Each record that is not blank. Spaces count only inside quotes."""
    lines = enumerate(_LINE.finditer(text), 1)
    for number, first in lines:
        comment = bool(_COMMENT.match(first[0]))
        if comment or '"' not in first[0]:
            cells = [cell.strip() for cell in first[0].split(separator)]
        else:
            taken = [first[0]]
            reader = csv.reader(_going_on(taken, lines), delimiter=separator, skipinitialspace=True, strict=True)
            try:
                cells = next(reader)
            except csv.Error as error:
                raise BadInput(f"{source}, line {number}: a quoted cell does not end properly ({error}).") from None
            raw = "".join(taken)
            cells = [cell if '"' + cell.replace('"', '""') + '"' in raw else cell.strip() for cell in cells]
        if any(cells):
            yield Record(number, first.start(), cells, comment)


def _going_on(taken: list[str], lines: Iterator[tuple[int, re.Match[str]]]) -> Iterator[str]:
    """A record's first line, and as many more as its quoted cells need. Each is added to `taken`."""
    yield taken[0]
    for _, line in lines:
        taken.append(line[0])
        yield line[0]


def _separator(text: str) -> str:
    """A comma is also found in titles and numbers, so another wins if it parts every line from a header down."""
    sample = re.sub(r'"[^"]*"', "x", "".join(line[0] for line in islice(_LINE.finditer(text), 1000)))
    lines = [line for line in sample.splitlines() if line.strip() and not _COMMENT.match(line)][:_HEAD]
    for separator in "\t;|":
        parted = [at for at, line in enumerate(lines) if re.search(rf"[^\s,] *[{separator}]", line)]
        commas = sum("," in line for line in lines)
        if parted and (len(parted) >= commas or "," not in lines[parted[0]]):
            return separator
    return ","
