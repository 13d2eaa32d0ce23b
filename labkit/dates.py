"""Times for people: plain ms, or dates in a zone if the trace has real ones."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from numbers import Integral
from zoneinfo import ZoneInfo

import pandas as pd

from labkit.errors import BadInput

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MS = timedelta(milliseconds=1)

When = int | str | datetime


def zone_named(name: str) -> tzinfo:
    if offset := re.fullmatch(r"(?:UTC|GMT)?([-+])([01]?[0-9])(?::?([0-5][0-9]))?", str(name).upper()):
        return timezone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    try:
        return UTC if str(name).upper() in ("UTC", "Z") else ZoneInfo(name)
    except (KeyError, ValueError, OSError, TypeError):
        raise BadInput(f"There is no zone {name!r}. Write one such as Europe/Berlin, UTC or +05:30.") from None


@dataclass(frozen=True)
class Dates:
    """With no zone, a time shows as its number. A time on `day` shows without its date."""

    zone: tzinfo | None = None
    day: date | None = None

    @classmethod
    def of(cls, times: Sequence[int], zone: str) -> "Dates":
        if not zone:
            return cls()
        sample, dates = sorted(times[:: len(times) // 1000 + 1]), cls(zone_named(zone))
        early, late = (dates.moment(sample[len(sample) * tenth // 10]) for tenth in (1, 8))
        return cls(dates.zone, early.date()) if early and late and early.date() == late.date() else dates

    def moment(self, ms: float) -> datetime | None:
        with suppress(OverflowError):
            return (EPOCH + ms * MS).astimezone(self.zone) if self.zone else None
        return None

    def __call__(self, ms: float, day: date | None = None) -> str:
        if not (at := self.moment(ms)):
            return str(ms)
        clock = at.time().isoformat("milliseconds" if at.microsecond else "seconds")
        clock += f" {at.tzname()}" * at.fold  # the hour that comes twice when summer time ends
        return clock if at.date() == (day or self.day) else f"{at.date()} {clock}"

    def in_full(self, ms: int) -> str:
        """As a reader takes it back, in this zone."""
        if not (at := self.moment(ms)) or not 1678 < at.year < 2261:
            return str(ms)
        twice = at.utcoffset() != at.replace(fold=1 - at.fold).utcoffset()
        return (at if twice else at.replace(tzinfo=None)).isoformat(" ", "milliseconds").removesuffix(".000")

    def ends(self, start: int, end: int) -> tuple[str, str]:
        """The end repeats no date."""
        first = self.moment(start)
        return self(start), self(end, first.date() if first else None)

    def span(self, start: int, end: int) -> str:
        return " to ".join(self.ends(start, end))

    @property
    def note(self) -> str:
        return f"Times are in {self.zone}{f', on {self.day} unless dated' * bool(self.day)}." * bool(self.zone)

    def read(self, when: When, what: str) -> int:
        """A time that a user gave: ms, or a date as it is shown."""
        if isinstance(when, Integral) and not isinstance(when, bool):
            return int(when)
        text = str(when).strip()
        if re.fullmatch(r"-?[0-9]{1,18}", text):
            return int(text)
        dated = f"{self.day} {text}" if self.day and re.match(r"[0-9]{1,2}:", text) else text
        with suppress(ValueError):
            at = pd.to_datetime(dated, format="ISO8601")
            if "-" in dated and not pd.isna(at):
                moment = at.to_pydatetime(warn=False)
                return (moment.replace(tzinfo=moment.tzinfo or self.zone or UTC) - EPOCH) // MS
        raise BadInput(f"{what} is a whole number of milliseconds or a date such as 2024-05-31 14:30, not {when!r}.")
