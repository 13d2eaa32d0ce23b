"""What a user can tell a reader."""

from dataclasses import dataclass

from labkit.core import BadInput, Duration, listing, zone_named

MAX_PARTITIONS = 1000
_CHOICES = {
    "unit": ("s", "ms", "us", "µs", "ns"),
    "decimal": (".", ","),
    "day_first": (True, False),
    "blank_keys": ("tick", "skip", "group"),
}


@dataclass(frozen=True, kw_only=True)
class Options:
    """`Trace.read` describes each."""

    time: str | None = None
    key: str | None = None
    value: str | None = None
    arrival: str | None = None
    partition: str | None = None
    id: str | None = None  # this and the next are for labkit.validate.Events
    version: str | None = None
    partition_count: int | None = None
    tick_key: str | None = None
    blank_keys: str | None = None
    unit: str | None = None
    zone: str | None = None
    day_first: bool | None = None
    decimal: str | None = None
    batch_size: int | None = None
    batch_every: Duration | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (given := getattr(self, name)) is not None and given not in choices:
                raise BadInput(f"{name} is {listing(map(repr, choices), 'or')}, not {given!r}.")
        if self.partition_count is not None and self.partition_count not in range(1, MAX_PARTITIONS + 1):
            raise BadInput(f"partition_count is from 1 to {MAX_PARTITIONS:,}, not {self.partition_count!r}.")
        if self.zone is not None:
            zone_named(self.zone)

    @property
    def names(self) -> list[str]:
        """The names of the columns that the user asked for."""
        given = (self.time, self.key, self.value, self.arrival, self.partition, self.id, self.version)
        return [str(name) for name in given if name]
