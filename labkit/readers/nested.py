"""JSON records as a table: a column for each dotted path, and a row for each event in a list."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec

from labkit.core import BadInput, NoRows, plural
from labkit.readers.table import Table, check_size, named, position

_SAMPLE = 1000  # records that settle which list holds the events
_SPACE = re.compile(r"(?:\s|% .*)*")  # and kcat's own remarks
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)  # numbers stay as they were written

Record = tuple[int, object]  # its place, and what it holds


def from_json(text: str, source: str, time: str | None) -> Table:
    """One document, or several in a row as in JSON Lines and from `kcat -J`."""
    records: list[Record] = []
    line, start = 1, 0
    while (begins := _SPACE.match(text, start).end()) < len(text):  # type: ignore[union-attr]
        line += text.count("\n", start, begins)
        try:
            document, start = _DECODER.raw_decode(text, begins)
        except json.JSONDecodeError as error:
            problem = error.msg.removesuffix(" at")
            raise BadInput(f"{source}, line {error.lineno}: this is not JSON ({problem}).") from None
        except RecursionError:
            raise BadInput(f"{source}, line {line}: this is nested too deeply.") from None
        records += ((line, item) for item in (document if isinstance(document, list) else [document]))
        line += text.count("\n", begins, start)
    first = records[0][1] if records else None
    kcat = isinstance(first, dict) and {"topic", "offset", "payload"} <= first.keys()
    count = len(records)
    if kcat and time not in (None, "ts"):
        records = [each for each in records if not _is_tombstone(each[1])]
    table = from_records(records, source, "ts" if kcat and time is None else time, "line")
    if len(table.places) > 1 and len(set(table.places)) == 1:  # one document, in which a line would name nothing
        table.places, table.place_word = range(1, len(table.places) + 1), "record"
    if kcat:
        _as_kafka_dump(table, time)
    if len(records) < count:
        table.notes.append(f"Skipped {plural(count - len(records), 'record')} with no payload.")
    return table


def _is_tombstone(record: object) -> bool:
    return isinstance(record, dict) and record.get("payload") is None


def _as_kafka_dump(table: Table, time: str | None) -> None:
    table.consumed = True
    if time is None and not named(table.header, "time", by_end=False):
        table.header = ["time" if title == "ts" else title for title in table.header]
        table.notes.append("The time is the Kafka record's own, ts.")
    if len(topics := table.fetch(table.header.index("topic")).unique()) > 1:
        raise BadInput(f"{table.source} has records of {len(topics)} topics. Export one.")


def from_records(records: Sequence[Record], source: str, time: str | None, place_word: str) -> Table:
    """The lists on the path to the time are the lists of events. Any other list is left as text."""
    if not records:
        raise NoRows(f"{source} has no rows.")
    for place, record in records:
        if not isinstance(record, dict):
            raise BadInput(f'{source}, {place_word} {place}: a record is an object such as {{"time": 13}}.')
    paths = dict(path for _, record in records[:_SAMPLE] for path in _paths(record, "", ()))
    if time == "":  # there is none to look for
        lists = max(paths.values(), key=len, default=())
    else:
        lists = list(paths.values())[position(list(paths), "time", time, source) or 0]

    rows: list[dict[str, str]] = []
    places: list[int] = []
    eventless = 0
    for place, record in records:
        own = _rows(record, "", lists)
        if not own:
            eventless += 1
        rows += own
        places += [place] * len(own)
        check_size(len(rows), source)
    header = list({path: None for row in rows for path in row})
    table = Table.of_rows(source, header, [[row.get(path, "") for path in header] for row in rows], places)
    table.place_word = place_word
    if eventless:
        table.notes.append(f"Skipped {plural(eventless, 'record')} with an empty list of events.")
    return table


def opened(item: object) -> object:
    """A payload is often JSON inside a string."""
    if isinstance(item, str) and item[:1] in ("{", "["):
        with suppress(ValueError, RecursionError):
            return _DECODER.decode(item)
    return item


def _paths(item: object, path: str, lists: tuple[str, ...]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each field's path, with the paths of the lists that it is in."""
    item = opened(item)
    if isinstance(item, dict):
        for name, inner in item.items():
            yield from _paths(inner, f"{path}.{name}" if path else str(name), lists)
    elif isinstance(item, list):
        for inner in item[:_SAMPLE]:
            yield from _paths(inner, path, (*lists, path))
    else:
        yield path, lists


def _rows(item: object, path: str, lists: tuple[str, ...]) -> list[dict[str, str]]:
    inside = opened(item)
    if isinstance(inside, list) and path in lists:
        return [row for event in inside for row in _rows(event, path, lists)]
    if not isinstance(inside, dict):
        return [{path: as_text(item)}]
    rows = [{} if isinstance(item, dict) and path != "key" else {path: as_text(item)}]
    for name, inner in inside.items():
        at = f"{path}.{name}" if path else str(name)
        if isinstance(inner, str) and inner[:1] not in ("{", "["):
            for row in rows:
                row[at] = inner
        else:
            found = _rows(inner, at, lists)
            rows = [row | more for row in rows for more in found]
    return rows


def as_text(item: object) -> str:
    if isinstance(item, bool | dict | list):
        encoded = msgspec.json.encode(item, enc_hook=lambda odd: odd.tolist() if hasattr(odd, "tolist") else str(odd))
        return encoded.decode()
    if isinstance(item, bytes):
        return item.decode(errors="backslashreplace")
    return "" if item is None else str(item)
