"""The output of `kafka-console-consumer` with `print.timestamp=true`."""

import re

import pyarrow as pa

from labkit.core import BadInput
from labkit.readers.nested import opened
from labkit.readers.table import Table

STAMPED = re.compile(r"^(?:CreateTime|LogAppendTime):(-?[0-9]+)(\t| *[^\w\s{\[]+ *| )", re.MULTILINE)
_CHATTER = re.compile(r"\s*$|(\^C)?Processed a total of|\[[-0-9]{10} [0-9:,]+\] |(Option|Warning:|The consumer) ")
_HEADER = ["timestamp", "partition", "offset", "key", "payload"]


def from_console(text: str, source: str, time: str | None) -> Table:
    """What parts the timestamp from the rest also parts the other fields."""
    rows, places, skipped = [], [], 0
    for number, line in enumerate(text.split("\n"), 1):
        if stamp := STAMPED.match(line):
            rows.append([stamp[1], *_fields(line[stamp.end() :].removesuffix("\r"), stamp[2])])
            places.append(number)
        elif _CHATTER.match(line):
            if line.strip():
                skipped += 1
        else:
            raise BadInput(
                f"{source}, line {number}: the line does not start with CreateTime: or LogAppendTime:. "
                "If a record has several lines, export with kcat -J."
            )
    used = [at for at in range(len(_HEADER)) if any(row[at] is not None for row in rows)]
    header = [_HEADER[at] for at in used]
    table = Table(source, header, lambda at: pa.array([row[used[at]] or "" for row in rows], pa.large_string()), places)
    table.consumed = True
    if time is None:
        table.header[0] = "time"
        table.notes.append("The time is the Kafka record's own timestamp.")
    if skipped:
        table.notes.append(f"Skipped {skipped} of the consumer's own messages.")
    return table


def _fields(rest: str, separator: str) -> list[str | None]:
    """Partition, offset, key and payload; None for one that was not printed."""
    labelled = {}
    while found := re.match(rf"(Partition|Offset|Delivery|Epoch):(\w+){re.escape(separator)}", rest):
        labelled[found[1]], rest = found[2], rest[found.end() :]
    rest = rest.removeprefix(f"NO_HEADERS{separator}")
    is_json = opened(rest) is not rest  # then no key was printed
    fields = [rest] if is_json else rest.split(separator, 2 if separator == "\t" else 1)
    fields = ["" if field == "null" else field for field in fields]
    key = fields[-2] if len(fields) > 1 else None
    return [labelled.get("Partition"), labelled.get("Offset"), key, fields[-1]]
