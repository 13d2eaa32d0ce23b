"""Columns of text as times, keys, values and steps."""

import re
from collections.abc import Sequence
from decimal import Decimal

from labkit.errors import BadInput
from labkit.trace.table import Table
from labkit.words import plural, printable

MAX_TIME = 10**14  # ms either side of 1970; with the flush added it still fits every engine's timestamps
MAX_SCALE = 6
MAX_TOTAL = 2**63 - 1

_WHOLE = re.compile(r"[-+]?[0-9]{1,18}")
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")


def _number(cell: str) -> int | Decimal | None:
    if _WHOLE.fullmatch(cell):
        return int(cell)
    return Decimal(cell) if _NUMBER.fullmatch(cell.strip()) else None


def _quoted(cell: str) -> str:
    return f"'{printable(cell, 40)}'"


def times(table: Table, name: str | None) -> tuple[int, ...]:
    result = []
    for index, cell in enumerate(table.column("time", name) or ()):
        time = _number(cell)
        if not cell:
            raise table.error(index, "the time is blank.")
        if time is None or time != int(time):
            raise table.error(index, f"the time {_quoted(cell)} is not a whole number of milliseconds.")
        if not -MAX_TIME <= time <= MAX_TIME:
            raise table.error(
                index, f"the time {_quoted(cell)} is past the limit of ±{MAX_TIME:,} ms. Is it in µs or ns?"
            )
        result.append(int(time))
    return tuple(result)


def keys(table: Table, name: str | None, tick_key: str | None) -> tuple[str, ...]:
    column = table.column("key", name) or ["all"] * len(table.places)
    tick = "" if tick_key is None else str(tick_key)
    if tick and tick not in column:
        table.notes.append(f"No row has the tick key {_quoted(tick)}.")
    return tuple("" if key == tick or key.isspace() else key for key in column)


def values(table: Table, name: str | None, keys: Sequence[str]) -> tuple[tuple[int, ...], int]:
    """(units, scale): each value is its units over 10 ** scale. A tick's is 0, whatever its cell holds."""
    numbers: list[int | Decimal] = []
    blanks = 0
    for index, (cell, key) in enumerate(zip(table.column("value", name) or ["1"] * len(keys), keys, strict=True)):
        blanks += bool(key and not cell)
        number = _number(cell or "1") if key else 0
        if number is None:
            raise table.error(index, f"the value {_quoted(cell)} is not a number such as 12 or -0.5.")
        if not -MAX_TOTAL <= number <= MAX_TOTAL:
            raise table.error(index, f"the value {_quoted(cell)} is past the limit of {MAX_TOTAL:,}.")
        numbers.append(number)
    if blanks:
        table.notes.append(f"Took {plural(blanks, 'blank value')} as 1.")

    places = [-int(n.normalize().as_tuple().exponent) for n in numbers if isinstance(n, Decimal)]
    if rounded := sum(p > MAX_SCALE for p in places):
        table.notes.append(f"Rounded {plural(rounded, 'value')} to {MAX_SCALE} decimal places.")
    scale = min(max([0, *places]), MAX_SCALE)
    units = tuple(round(number * 10**scale) for number in numbers)
    if sum(map(abs, units)) > MAX_TOTAL:
        raise BadInput(
            f"{table.source} has values whose total could overflow: at {plural(scale, 'decimal place')} they may "
            f"add up to {MAX_TOTAL // 10**scale:,} at most. Use a larger unit or fewer places."
        )
    return units, scale


def steps(table: Table) -> tuple[int, ...]:
    return number_steps(table.column("batch") or [""] * len(table.places))


def number_steps(batches: Sequence[object]) -> tuple[int, ...]:
    """Give each row the number of its step's last row. A row with a blank batch is a step of its own."""
    numbers = list(range(1, len(batches) + 1))
    for i in reversed(range(len(batches) - 1)):
        if batches[i] != "" and batches[i] == batches[i + 1]:
            numbers[i] = numbers[i + 1]
    return tuple(numbers)
