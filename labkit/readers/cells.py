"""Columns as keys, values and partitions."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labkit.core import BadInput, listing, option, plural, printable
from labkit.readers.numbers import LARGEST, numbers
from labkit.readers.options import MAX_PARTITIONS, Options
from labkit.readers.table import Cells, Table

MAX_SCALE = 6
BLANK_GROUP = "(blank)"


def shared(cells: Cells) -> Any:
    """As Python strings, with one object for all that are equal."""
    coded = cells.dictionary_encode()
    return np.array(coded.dictionary.to_pylist(), object)[np.asarray(coded.indices)]


def keys(table: Table, options: Options) -> Any:
    """A tick's is blank. Rows that are skipped leave the table."""
    cells = table.text("key", options.key)
    cells = pa.repeat("all", len(table.places)) if cells is None else cells
    found, blank = shared(cells), np.asarray(pc.or_(pc.equal(cells, ""), pc.utf8_is_space(cells)))
    found[blank] = BLANK_GROUP if options.blank_keys == "group" else ""
    if options.tick_key is not None and (tick := str(options.tick_key)):
        ticks = np.asarray(pc.equal(cells, tick))
        found[ticks] = ""
        if not ticks.any():
            table.notes.append(f"No row has the tick key '{printable(tick, 40)}'.")
    rows = plural(int(blank.sum()), "row")
    if options.blank_keys == "skip" and blank.any():
        table.notes.append(f"Skipped {rows} with a blank key.")
        table.keep(np.flatnonzero(~blank))
        return found[~blank]
    if options.blank_keys is None and blank.any():
        said = f"A blank key makes a tick, in {rows}; {option('blank_keys')} can skip or group them."
        if table.consumed or options.key or blank.all():
            table.doubts.append(said)
        elif not table.separator or blank.sum() > 20:  # in a short CSV trace, that is simply how a tick is written
            table.notes.append(said)
    return found


def values(table: Table, cells: Cells | None, ticks: Any, decimal: str | None, role: str = "value") -> tuple[Any, int]:
    """(units, scale): each value is its units over 10 ** scale. A tick's is 0, whatever its cell holds."""
    if cells is None:
        return np.where(ticks, 0, 1), 0
    blank = np.asarray(pc.equal(cells, "")) & ~ticks
    if blank.any():
        table.notes.append(f"Took {plural(int(blank.sum()), f'blank {role}')} as 1.")
    if ticks.any() or blank.any():
        cells = pc.if_else(ticks, "0", pc.if_else(blank, "1", cells))
    found = numbers(table, role, cells, decimal)
    scale = min(int(found.places.max()), MAX_SCALE)
    while scale and not found.at(scale - 1)[1].any():
        scale -= 1
    units, rest = found.at(scale)
    if np.abs(found.rough).sum() * 10**scale > LARGEST * (1 - 1e-12):
        raise BadInput(
            f"{table.source} has {role}s whose total could overflow: at {plural(scale, 'decimal place')} they may "
            f"add up to {LARGEST // 10**scale:,} at most. Use a larger unit or fewer places."
        )
    if rounded := np.count_nonzero(rest):
        table.notes.append(f"Rounded {plural(rounded, role)} to {MAX_SCALE} decimal places.")
        units[(rest > 0.5) | ((rest == 0.5) & (units % 2 == 1))] += 1  # a half goes to the even neighbour
    return units, scale


def partitions(table: Table, options: Options) -> tuple[Any, int]:
    """Each row's, or None if there is no such column; and the number that have no row."""
    cells = table.text("partition", options.partition)
    if cells is None or not pc.any(pc.not_equal(cells, "")).as_py():
        if (options.partition_count or 1) > 1:
            raise BadInput(f"partition_count needs a partition column. Name it with {option('partition')}.")
        return None, 0
    table.refuse(pc.equal(cells, ""), cells, "the partition is blank.")
    if any(name.endswith("0") and "." in name for name in cells.unique().to_pylist()):  # numbered, and saved as floats
        cells = pc.replace_substring_regex(cells, r"^([0-9]+)\.0+$", r"\1")
    names = cells.unique().to_pylist()
    if len(names) > (most := options.partition_count or MAX_PARTITIONS):
        limit = "partition_count" if options.partition_count else "the limit"
        raise BadInput(f"{table.source} has {len(names):,} partitions, and {limit} is {most:,}.")
    if not options.partition_count and all(name.isdecimal() and len(name) < 4 for name in names):
        present = set(map(int, names))
        if absent := sorted(set(range(min(present), max(present))) - present):
            table.doubts.append(
                f"No row is in partition {listing(absent, 'or')}. An empty partition stops time in some engines; "
                f"to include those, say {option('partition_count')}."
            )
    return shared(cells), (options.partition_count or len(names)) - len(names)


def listed(keys: Any, places: Sequence[int], times: Any) -> str:
    """How the rows are sorted, if a long file plainly is by something other than arrival."""
    if len(times) < 100:
        return ""
    back = times[1:] < times[:-1]
    if (times[1:] > times[:-1]).sum() < back.sum() / 10:
        return "newest first"
    for column, way in ((keys, "key by key"), (np.asarray(places), "record by record")):
        seams = column[1:] != column[:-1]
        few_runs = 0 < seams.sum() < len(times) / 10
        if few_runs and back[seams].mean() > 0.5 and back[~seams].mean() < 0.1:  # time goes back mostly between runs
            return way
    return ""


def come_in_runs(names: Sequence[str], times: Any, consumed: bool) -> bool:
    """Whether rows are listed partition by partition, going back in time at the seams."""
    seams = [at for at, (a, b) in enumerate(pairwise(names), 1) if a != b]
    long = len(names) > 20 * len(seams) or (len(seams) < len(set(names)) and len(names) > 5)
    return bool(seams) and (consumed or (long and any(times[at] < times[at - 1] for at in seams)))
