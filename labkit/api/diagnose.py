"""`diagnose`: which engine, with which settings, would have written this output?"""

import warnings
from collections.abc import Iterator
from datetime import timezone
from functools import cached_property

import pandas as pd

from labkit.analysis.results import rows_in
from labkit.api.comparison import Comparison
from labkit.api.trace import public
from labkit.core import MAIN, MS, BadInput, EngineWarning, NoRows, Query, Trace, listing, plural, spell
from labkit.engines.choice import Engines, choose
from labkit.readers.options import Options
from labkit.readers.output import Columns, Source, check_names, read_output
from labkit.tools.diagnose import Finding
from labkit.tools.fitting import Fit
from labkit.tools.observed import observed
from labkit.tools.run import checked
from labkit.views.display import Shown

_SHOWN = 10  # lines of a table


class Diagnosis(Shown):
    """What `labkit.diagnose` found."""

    def __init__(self, found: Finding) -> None:
        self._found, self._best = found, found.best
        #: Whether some engine and settings give the output exactly.
        self.explained = not found.best.wrong
        #: The best candidate's run, to zoom into.
        self.comparison = Comparison(public(found.best.trace), found.best.query, [found.outcome])

    @cached_property
    def candidates(self) -> pd.DataFrame:
        """Those that give the output or, if none does, the nearest: `engine, window, offset, delay, lateness, report,
        cadence, consumer, shift, windows_wrong, source`."""
        return pd.DataFrame(
            {
                "engine": fit.engine.name,
                **{name: getattr(fit.query, name) for name in ("window", "offset", "delay", "lateness", "report")},
                "cadence": fit.trace.cadence,
                "consumer": "adds" if fit.adds else "overwrites",
                "shift": self._found.seen.shift,
                "windows_wrong": fit.wrong,
                "source": self._found.outcome.engine.source if fit is self._best else "model",
            }
            for fit in self._found.fits
        )

    @cached_property
    def lost(self) -> pd.DataFrame:
        """`row, line, time, key, value, within_output`: the rows that the job lost. Empty if it is unexplained.

        Where `within_output` is false, the row is before or after the output, and only the settings say it was lost.
        """
        trace, lines = self._best.trace, []
        for row in self._found.lost_rows if self.explained else ():
            place = trace.places[row - 1] if len(trace.places) else row
            lines.append((row, place, trace.times[row - 1], trace.keys[row - 1], trace.amount(trace.units[row - 1])))
        frame = pd.DataFrame(lines, columns=["row", "line", "time", "key", "value"])
        return frame.assign(within_output=~frame["row"].isin(self._found.lost_outside if lines else []))

    @cached_property
    def differences(self) -> pd.DataFrame:
        """`key, start, end, count, total, nearest_count, nearest_total`: where the output leaves the nearest."""
        fitter, nearest, amount = self._found.fitter, self._found.consumed(), self._best.trace.amount
        lines = []
        for window in sorted(fitter.wrong(nearest), key=lambda window: (window[1], window[0], window[2] or 0)):
            line: list[object] = list(window)
            for side in (fitter.last, nearest):
                count, units = side.get(window, (None, None))
                line += [count, None if units is None else amount(units)]
            lines.append(line)
        names = ["key", "start", "end", "count", "total", "nearest_count", "nearest_total"]
        return pd.DataFrame(lines, columns=names, dtype=object)

    def _parts(self) -> Iterator[str | pd.DataFrame]:
        found, best, when = self._found, self._best, self._best.trace.when
        windows = plural(len(found.fitter.last), "window")
        alike = [fit for fit in found.fits if _settings(fit) == _settings(best) and fit.wrong == best.wrong]
        who = f"{listing((fit.engine.name for fit in alike), 'or')} with {_settings(best)}"
        if self.explained:
            yield f"Explained: {who} gives the output's {windows}."
            how = "Predicted by the" if found.outcome.engine.source == "model" else "Confirmed on"
            yield f"{how} {' '.join(found.outcome.heading)}. {found.doubt}".strip()
            yield from (f"So does {fit.engine.name} with {_settings(fit)}." for fit in found.fits if fit not in alike)
        else:
            yield f"Unexplained: no engine and settings that were tried give the output's {windows}."
            yield f"The nearest, going by the models, is {who}. It differs on {plural(best.wrong, 'window')}."
        yield " ".join(self._findings())
        table = self.lost if self.explained else self.differences.dropna(axis=1, how="all")
        if self.explained:
            if unseen := found.lost_outside:
                yield self._beyond_output(unseen)
            else:
                table = table.drop(columns="within_output")
            ending = f"; the first {_SHOWN}:" if len(table) > _SHOWN else "."
            yield f"The job lost {plural(len(table), 'row')}{', if those are its settings' if unseen else ''}{ending}"
        else:
            yield self._cut_off()
        if len(table):
            times = {name: table[name][:_SHOWN].map(when) for name in ("time", "start", "end") if name in table}
            yield table[:_SHOWN].assign(**times)
        yield " ".join([when.note if len(table) else "", *found.seen.notes]).strip()

    def _beyond_output(self, rows: list[int]) -> str:
        run = self.comparison.analysis
        (engine,) = run.finished
        reason = run.reasons(engine, {rows[0]: run.verdicts[engine][rows[0]]})[rows[0]]
        return (
            f"These settings drop {plural(len(rows), 'row')} before or after the output, so the output itself cannot "
            f"show it. The first is {run.trace.name_rows(rows[0])}: {reason}."
        )

    def _cut_off(self) -> str:
        """A hint, if the output is right until its last few windows, and there only lacks rows."""
        differences, starts = self.differences, sorted(start for _, start, _ in self._found.fitter.last)
        first = differences["start"].min()
        is_near_end = first > starts[0] and first >= starts[len(starts) * 3 // 4]
        counts = zip(differences["count"], differences["nearest_count"], strict=True)
        if not (is_near_end and all((count or 0) < (nearest or 0) for count, nearest in counts)):
            return ""
        return (
            "It only lacks rows in its last windows, as if it was cut off while they were being written. "
            f"If so, remove the windows that start at {self._best.trace.when(first)} or later, and ask again."
        )

    def _findings(self) -> Iterator[str]:
        best, shift = self._best, self._found.seen.shift
        if shift:
            where = f", as in {timezone(shift * MS)}" if best.trace.zone == "UTC" else ""
            way = "ahead of" if shift > 0 else "behind"
            are = "are" if self.explained else "were taken to be"
            yield f"The output's times {are} {spell(abs(shift), ' ')} {way} the input's{where}."
        if best.adds and self.explained:
            yield "A window's updates each hold its whole count, so adding them counts rows again: overwrite instead."
        if best.delays and best.delays[0] != best.delays[1]:
            low, high = (None if ms is None else spell(ms, " ") for ms in best.delays)
            yield f"Any delay {f'from {low} to {high}' if high else f'of {low} or more'} gives the same."
        if best.query.delay and not best.query.lateness and not best.adds and not best.query.transient:
            yield "Final results cannot tell delay from lateness: this is their sum."
        if outside := self._found.outside():
            rows = plural(len(rows_in(outside)), "row")
            windows = plural(len({emission.window for emission in outside}), "more window")
            yield f"The input has {windows}, with {rows}, before or after the output; those were not compared."
        if best.trace.partition_count > 1 and self._found.outcome.rules.profile.partitions == "fastest":
            yield "Any job that makes its watermark after merging the partitions acts so."


def _settings(fit: Fit) -> str:
    query = str(fit.query) if fit.query.delay else f"{fit.query}, no delay"
    consumer = ", and a consumer that adds up updates" if fit.adds else ""
    return f"{query}, {fit.trace.cadence}{consumer}"


def diagnose(
    trace: Trace,
    output: Source,
    window: Query | str | None = None,
    *,
    engines: Engines = MAIN,
    columns: Columns | None = None,
    day_first: bool | None = None,
    decimal: str | None = None,
    cache: bool = True,
) -> Diagnosis:
    """Find the engine and settings that turn a trace into a job's output, and the rows that the job lost.

    The models search over delay, lateness, offset, zone, cadence and the consumer. One real engine confirms a match.

    Args:
        output: A file or a DataFrame with the columns `key`, `start`, `end`, and `count` or `total` or both.
        window: By default, it is read from the output's starts and ends.
        columns: The output's own names for those columns, as in `{"count": "n"}`.
        day_first, decimal: For the output, as for `Trace.read`.
    """
    given = checked(trace, window or "tumbling:1")
    if not trace.key_names:
        raise BadInput("The trace has only ticks, so no job could count anything in it.")
    options = Options(zone=trace.zone or None, day_first=day_first, decimal=decimal)
    try:
        written = read_output(output, columns, options, epoch=bool(trace.zone), keys=trace.key_names)
    except NoRows as error:
        advice = "To see why no window fires, run the input with flush=False (or --no-flush), and read the verdicts."
        raise NoRows(f"{error} {advice}") from None
    check_names(columns, written)
    seen = observed(trace, written, given if window else None)
    checked(trace, seen.query)
    found = Finding(trace, seen, choose(engines), given.clock, cache)
    if found.doubt:
        warnings.warn(f"The diagnosis is not confirmed. {found.doubt}", EngineWarning, stacklevel=2)
    return Diagnosis(found)
