"""`Trace.profile`: how far out of order a stream is, and what else would surprise a watermark."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from labkit.display import Shown
from labkit.query import UNITS, roughly
from labkit.trace import Trace
from labkit.words import listing, percent, plural

if TYPE_CHECKING:
    import altair as alt

_FOLLOWING = 51  # rows that say where the stream really was
_FAR = 10  # times the usual distance from them


class Disorder(Shown):
    """A row's *lag* is how far its time is behind the largest time before it. A delay that long would save it."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        rows = pd.RangeIndex(1, len(trace) + 1, name="row")
        self._rows = pd.DataFrame({"time": trace.times, "key": trace.keys, "partition": trace.partitions or ""}, rows)

    @cached_property
    def summary(self) -> pd.Series[Any]:
        """The figures by name. Durations are in ms, and lags leave out what rows from the far future would add."""
        rows, lags = self._usual, self._lags
        span = int(rows.time.max() - rows.time.min())
        counted = self._rows[self._rows.key != ""]
        figures = {
            "rows": len(self._rows),
            "ticks": len(self._rows) - len(counted),
            "keys": len(self._trace.key_names),
            "partitions": self._trace.partition_count,
            "span": span,
            "rows_a_second": 1000 * len(rows) / span if span else None,
            "peak_rows_a_second": int((rows.time // 1000).value_counts().max()),
            "ties": int(counted.duplicated(["key", "time"]).sum()),
            "out_of_order": int((lags > 0).sum()),
            **{f"lag_p{p:g}": int(lags.quantile(p / 100, "higher")) for p in (50, 90, 99, 99.9)},
            "lag_max": int(lags.max()),
            "far_future": len(self.far_future),
        }
        return pd.Series(figures, dtype=object)

    @cached_property
    def keys(self) -> pd.DataFrame:
        """`key, rows, out_of_order, lag_max`, the busiest first."""
        found = self._by("key", self._lags)
        return found[found.key != ""].sort_values("rows", ascending=False, kind="stable", ignore_index=True)

    @cached_property
    def partitions(self) -> pd.DataFrame:
        """`partition, rows, out_of_order, lag_max, last_time`. Lags here are within the partition."""
        times = self._usual.groupby("partition", sort=False).time
        return self._by("partition", times.cummax() - self._usual.time).assign(last_time=times.max().to_numpy())

    @cached_property
    def far_future(self) -> pd.DataFrame:
        """`row, time, key, ahead, rows_behind`: each row that is far ahead of the rows on both sides of it."""
        times = self._rows.time
        ahead = times - times[::-1].rolling(_FOLLOWING, 1).median().shift()
        usual = ahead.abs().quantile(0.9 if len(times) > 30 else 0.5, "lower")
        jump = (times - times.rolling(_FOLLOWING, 1).median().shift()).fillna(np.inf)  # none if late rows merely follow
        far = self._rows[np.minimum(ahead, jump) > _FAR * max(usual, 1)]
        behind = [int((times.iloc[row:] < time).sum()) for row, time in zip(far.index[:100], far.time, strict=False)]
        columns = {"ahead": ahead[far.index].astype(int), "rows_behind": pd.Series(behind, far.index[:100], "Int64")}
        return far[["time", "key"]].assign(**columns).reset_index()

    def chart(self) -> alt.VConcatChart:
        """The share of rows that lag by more than each duration, and the lag along the trace."""
        from labkit.charts.disorder import disorder_chart

        return disorder_chart(self._lags, self._trace, self._warning())

    @cached_property
    def _usual(self) -> pd.DataFrame:
        return self._rows[~self._rows.index.isin(self.far_future.row)]

    @cached_property
    def _lags(self) -> pd.Series[int]:
        return self._usual.time.cummax() - self._usual.time

    def _by(self, column: str, lags: pd.Series[int]) -> pd.DataFrame:
        groups = self._usual.assign(lag=lags, late=lags > 0).groupby(column, sort=False)
        found = groups.agg(out_of_order=("late", "sum"), lag_max=("lag", "max"))
        found.insert(0, "rows", self._rows[column].value_counts())
        return found.reset_index()

    def _warning(self) -> str:
        if not len(far := self.far_future):
            return ""
        first = far.iloc[0]
        others = f" So {'is row' if len(far) == 2 else 'are rows'} {listing(far.row[1:], most=6)}." * (len(far) > 1)
        return (
            f"Row {first.row} ({self._trace.when(int(first.time))}) is far in the future, {roughly(first.ahead)} ahead "
            f"of the rows after it: a watermark that follows it leaves {plural(first.rows_behind, 'row')} behind."
            f"{others} The lags leave out such rows."
        )

    def _parts(self) -> Iterator[str | pd.DataFrame]:
        facts, trace, times = self.summary, self._trace, self._usual.time
        yield trace.summary()
        yield f"From {trace.when.span(int(times.min()), int(times.max()))}, {roughly(facts.span)}. {trace.when.note}"
        if rate := facts.rows_a_second:
            unit = next((unit for unit in ("s", "min", "h") if rate * UNITS[unit] >= 1000), "d")
            usual = f"{np.round(rate * UNITS[unit] / 1000, 1):,g} rows/{unit}"
            yield f"Rate: {usual} on average, and {facts.peak_rows_a_second:,} in the busiest second."
        ties = plural(facts.ties, "row") if facts.ties else "no row"
        yield f"Ties: {ties} with the same key and time as an earlier one."
        yield f"Out of order: {plural(facts.out_of_order, 'row')}, {percent(facts.out_of_order / facts.rows)}."
        if facts.out_of_order:
            lags = {"half": "lag_p50", "90%": "lag_p90", "99%": "lag_p99", "99.9%": "lag_p99.9", "all": "lag_max"}
            yield pd.DataFrame([{"of the rows": "lag by at most", **{n: roughly(facts[f]) for n, f in lags.items()}}])
        yield self._warning()
        if trace.empty_partitions:
            yield f"With no row in {plural(trace.empty_partitions, 'partition')}, time stands still in some engines."
        for table, shown in ((self.keys, facts["keys"] > 1), (self.partitions, facts.partitions > 1)):
            if shown:
                own = table.head(5 if "key" in table else 12).assign(lag_max=lambda t: t.lag_max.map(roughly))
                yield own.assign(last_time=own.last_time.map(trace.when)) if "last_time" in own else own
