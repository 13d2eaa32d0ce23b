"""`sweep`: what each delay buys, and what it costs."""

import warnings
from collections.abc import Iterable, Iterator
from itertools import islice
from numbers import Real

import pandas as pd

from labkit.core import MAIN, BadInput, Duration, EngineWarning, Query, Trace, milliseconds, percent, roughly, spell
from labkit.engines import progress
from labkit.engines.choice import Engines, choose
from labkit.model import remarks
from labkit.tools.run import checked
from labkit.tools.sweep import Costs, Score, spanning
from labkit.views.display import Chart, Shown

MAX_DELAYS = 100


class Sweep(Shown):
    """The models of some engines, at several delays. `labkit.sweep` gives one."""

    def __init__(self, costs: Costs, delays: list[int]) -> None:
        self._costs, self._delays = costs, delays
        self._title = f"What each delay costs: {costs.query.but(delay=0)}, {costs.trace.cadence}"
        lines = []
        with progress.working("sweep") as say:
            for name in costs.engines:
                say(f"the model of {name}")
                lines += [(name, delay, *costs.at(name, delay)) for delay in delays]
        table = pd.DataFrame(lines, columns=["engine", "delay", *Score._fields])
        table = table.astype({"wait_median": "Int64", "wait_p99": "Int64"})
        #: `engine, delay, rows_lost, completeness, windows_wrong, windows, wait_median, wait_p99, unfired, source,
        #: cadence`. Durations are in ms.
        self.table = table.assign(source="model", cadence=costs.trace.cadence)

    def chart(self) -> Chart:
        """Rows lost, windows wrong and the wait, against the delay."""
        from labkit.views.sweep import sweep_chart

        return sweep_chart(self.table, self._costs.planned, self._title, list(self._notes()))

    def smallest_delay(self, completeness: float = 1.0, *, cache: bool = True) -> pd.DataFrame:
        """For each engine, the delay at which this share of rows is counted in full, and 1 ms less would not do.

        The models find it, and each real engine then runs it. The columns are `engine, delay, rows_lost, completeness,
        source, cadence, message`; where `source` is `engine`, the figures are that run's.
        """
        if isinstance(completeness, bool) or not isinstance(completeness, Real) or not 0 < completeness <= 1:
            raise BadInput(f"completeness is a share above 0 and up to 1, such as 0.999, not {completeness!r}.")
        names = ["engine", "delay", "rows_lost", "completeness", "source", "message"]
        frame = pd.DataFrame(self._costs.smallest(completeness, cache), columns=names)
        for line in frame[frame["delay"].notna() & (frame["message"] != "")].itertuples():
            warnings.warn(f"{line.engine}: {line.message}", EngineWarning, stacklevel=2)
        frame.insert(5, "cadence", self._costs.trace.cadence)
        return frame.astype({"delay": "Int64", "rows_lost": "Int64"})

    def _notes(self) -> Iterator[str]:
        costs = self._costs
        clock = "arrival time" if costs.on_arrivals else "the largest event time seen"
        yield (
            "Predicted by the models, each against its own result with nothing late. "
            f"The wait is from a window's end to its first result, in {clock}."
        )
        for name in costs.engines:
            if said := costs.stalled(name, costs.at(name, self._delays[0])):
                yield f"{name}: {said}"
        yield from remarks(each for each in costs.planned.values() if each.state != "ok" or not each.rules.lateness)

    def _parts(self) -> Iterator[str | pd.DataFrame]:
        yield self._title
        alike: dict[tuple[Score, ...], list[str]] = {}
        for name in self._costs.engines:
            alike.setdefault(tuple(self._costs.at(name, delay) for delay in self._delays), []).append(name)
        yield pd.DataFrame(
            {
                "model of": ", ".join(names) if delay == self._delays[0] else "",
                "delay": spell(delay, " "),
                "rows lost": f"{score.rows_lost:,}",
                "complete": percent(score.completeness, 2),
                "windows wrong": f"{score.windows_wrong:,} of {score.windows:,}",
                "median wait": None if score.wait_median is None else roughly(score.wait_median),
                "never fired": f"{score.unfired:,}",
            }
            for scores, names in alike.items()
            for delay, score in zip(self._delays, scores, strict=True)
        )
        yield from self._notes()


def sweep(
    trace: Trace,
    query: Query | str,
    *,
    delays: Iterable[Duration] | None = None,
    engines: Engines = MAIN,
    batch_size: int | None = None,
    batch_every: Duration | None = None,
) -> Sweep:
    """For each engine's model and each delay: the rows lost, the windows wrong, and how long results wait.

    It looks at final results with the flush, whatever the query's `report`, `flush` and `delay` are.

    Args:
        delays: By default, up to ten round ones that span the trace's disorder.
        batch_size, batch_every: As for `labkit.run`.
    """
    query = checked(trace, query).but(report="final", flush=True)
    if isinstance(delays, str):
        delays = delays.split(",")
    elif delays is not None and not isinstance(delays, Iterable):
        delays = [delays]
    chosen = spanning(trace) if delays is None else [milliseconds(d, "delay") for d in islice(delays, MAX_DELAYS + 1)]
    if not 1 <= len(chosen) <= MAX_DELAYS:
        raise BadInput(f"A sweep takes from 1 to {MAX_DELAYS} delays.")
    return Sweep(Costs(trace.batched(batch_size, batch_every), query, choose(engines)), sorted(set(chosen)))
