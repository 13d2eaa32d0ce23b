"""A run's raw figures by the second. Times are seconds from its zero."""

import numpy as np
import pandas as pd

from labkit.live.raw import Raw

STEP = 0.1  # seconds between the moments at which the age is taken


def timed(raw: Raw) -> pd.DataFrame:
    """Each result's first copy, with its `latency` to the broker's append and until it was `read`."""
    first, zero = raw.outputs.drop_duplicates(["key", "start", "end"]), raw.manifest.clock.zero
    spans = {"latency": first["appended"] - first["input"], "read": first["seen"] - first["input"]}
    spans |= {"input": first["input"] - zero, "seen": first["seen"] - zero}
    return (pd.DataFrame(spans) / 1000).assign(site=first["site"])


def ages(raw: Raw, results: pd.DataFrame) -> "pd.Series[float]":
    """At each moment, how old the newest input is in the results of the site that is furthest behind.

    A mean or a median would not do: the sites of a worker that lives on would hide those of one that died.
    """
    clock, sites = raw.manifest.clock, raw.manifest.parameters.steady_sites
    began = (1000 * raw.load["second"].min() if len(raw.load) else clock.began) / 1000 - clock.zero / 1000
    moments = np.arange(began, (clock.stopped - clock.zero) / 1000, STEP).round(3)
    steady = results[results["site"] < sites]
    site, arrived = steady["site"].to_numpy(), steady["input"].to_numpy()
    newest, oldest, done = np.full(sites, began), [], 0
    for upto in np.searchsorted(steady["seen"].to_numpy(), moments, "right"):
        np.maximum.at(newest, site[done:upto], arrived[done:upto])
        oldest.append(newest.min())
        done = upto
    return pd.Series(moments - np.array(oldest), moments)


def by_second(raw: Raw, results: pd.DataFrame, age: "pd.Series[float]") -> pd.DataFrame:
    """`cpu` is in cores, `memory` and `heap` are in GB, and `gc` is in seconds; each is the framework's own."""
    zero = raw.manifest.clock.zero
    load = raw.load.set_axis(np.rint(raw.load["second"] - zero / 1000).astype(int))
    seen = results.groupby(np.floor(results["seen"]).astype(int))
    own = raw.processes[raw.processes["framework"].astype(bool)]
    steps = own.groupby("pid")[["time", "cpu", "gc"]].diff()
    rates = steps[["cpu", "gc"]].div(steps["time"] / 1000, axis=0).join(own[["memory", "heap"]] / 1e9)
    used = rates.groupby(own["time"]).sum(min_count=1)
    columns = {
        "records": load["records"],
        "behind": load["behind"] / 1000,
        "results": seen.size(),
        "latency": seen["latency"].median(),
        "read": seen["read"].median(),
        "age": age.groupby(np.floor(age.index).astype(int)).max(),
        **dict(used.groupby((used.index - zero) // 1000).mean().items()),
    }
    seconds = pd.RangeIndex(-raw.manifest.parameters.head_start, (raw.manifest.clock.stopped - zero) // 1000)
    frame = pd.DataFrame({name: column.reindex(seconds) for name, column in columns.items()}, seconds)
    return frame.fillna({"results": 0}).astype(float).round(3).rename_axis("second").reset_index()
