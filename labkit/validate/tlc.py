"""A workload from the trip records of New York City's Taxi and Limousine Commission. The lab ships none of them."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from labkit.errors import BadInput
from labkit.paths import read_bytes
from labkit.validate.events import Events
from labkit.validate.workloads import dice_for, disturbed
from labkit.words import listing

_ENDINGS = {
    "time": ("pickup_datetime",),
    "arrival": ("dropoff_datetime",),
    "key": ("pulocationid",),
    "value": ("total_amount", "base_passenger_fare"),
}


def tlc(path: str | os.PathLike[str], sha256: str) -> Callable[..., Events]:
    """A workload of consecutive trips from a Parquet file, once its checksum is seen to be `sha256`.

    A trip's time is its pickup, its key the pickup zone, and its value the fare; it arrives at its drop-off. Trips
    that lack any of these are left out. The function takes `seed=` and `events=`, as `workload` does.
    """
    data = read_bytes(path)
    if (found := hashlib.sha256(data).hexdigest()) != str(sha256).strip().lower():
        raise BadInput(f"{path} has the SHA-256 {found}, not {sha256}. It is another file, or it is damaged.")
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
    except (pa.ArrowException, OSError) as error:
        raise BadInput(f"{path} is not a Parquet file: {error}") from None
    columns = {}
    for role, endings in _ENDINGS.items():
        if not (name := next((name for name in file.schema_arrow.names if name.lower().endswith(endings)), None)):
            raise BadInput(f"{path} is not a file of TLC trips: no column's name ends in {listing(endings, 'or')}.")
        columns[name] = role
    whole = file.read(list(columns)).to_pandas().rename(columns=columns)
    trips = whole.dropna().sort_values("time", kind="stable")
    notes = (f"Left out {len(whole) - len(trips):,} trips with a blank cell.",) * (len(trips) < len(whole))

    def taxi(*, seed: int = 0, events: int = 300) -> Events:
        dice, distinct = dice_for("taxi", seed, events)
        if distinct > len(trips):
            raise BadInput(f"{path} has {len(trips):,} whole trips, too few for {events:,} events.")
        own = trips.iloc[(first := dice.integers(len(trips) - distinct + 1)) : first + distinct]
        times, arrivals = (own[role].to_numpy("datetime64[ms]").astype(np.int64) for role in ("time", "arrival"))
        keys = np.array([f"zone-{int(zone)}" for zone in own["key"]], object)
        cents = np.rint(own["value"].to_numpy(float) * 100).astype(np.int64)
        return replace(disturbed(dice, events, times, np.maximum(times, arrivals), keys, cents, 2), notes=notes)

    taxi.sha256 = found  # type: ignore[attr-defined]
    return taxi
