"""Which reader a source needs."""

import os
import re

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from labkit.paths import decoded, read_bytes
from labkit.readers import console, delimited, nested, typed
from labkit.readers.options import Options
from labkit.readers.table import Table, check_size, named

_JSON = re.compile(r'(?:\s|% .*\n)*(\{|\[\s*([{\[\]"]|-?[0-9.]+\s*[,\]]))')


def from_file(path: str | os.PathLike[str], options: Options) -> Table:
    data = read_bytes(path)
    if data.startswith(b"PAR1\x15"):
        return _unpacked(typed.from_parquet(data, str(path)), options)
    return from_text(decoded(data, path), str(path), options)


def from_frame(frame: pd.DataFrame, options: Options) -> Table:
    return _unpacked(typed.from_frame(frame), options)


def from_text(text: str, source: str, options: Options) -> Table:
    text = text.removeprefix("\ufeff")
    if _JSON.match(text):
        check_size(text.count("}\n") + text.count("}\r"), source)
        return nested.from_json(text, source, options.time)
    check_size(text.count("\n") - 1000, source)  # before any parsing; the slack is for a header and comments
    reader = console.from_console if console.STAMPED.search(text, 0, 5000) else delimited.from_text
    return _unpacked(reader(text, source, options.time), options)


def _unpacked(table: Table, options: Options) -> Table:
    """A name that no column has may be a path into one that holds JSON."""
    if options.time != "" and all(named(table.header, name) for name in options.names):
        return table
    columns = [table.fetch(at).cast(pa.large_string()).fill_null("") for at in range(len(table.header))]
    if not any(pc.any(pc.match_substring_regex(cells, r'^\[?\{"')).as_py() for cells in columns):
        return table
    rows = zip(*(cells.to_pylist() for cells in columns), strict=True)
    records = [(at, dict(zip(table.header, row, strict=True))) for at, row in zip(table.places, rows, strict=True)]
    wider = nested.from_records(records, table.source, options.time, table.place_word)
    wider.consumed, wider.notes = table.consumed, table.notes + wider.notes
    return wider
