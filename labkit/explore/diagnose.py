"""`diagnose`: which engine, with which settings, would have written this output?"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import pandas as pd

from labkit import progress
from labkit.compare.comparison import Comparison
from labkit.display import Shown
from labkit.engines.catalog import MAIN
from labkit.engines.choice import Choice, Engines, choose
from labkit.errors import BadInput, EngineWarning
from labkit.explore.delays import ideal_of
from labkit.explore.fitting import Fit, Fitter, consumed
from labkit.explore.losses import losses, members
from labkit.explore.observed import Observed, observed
from labkit.model.operator import predict
from labkit.query import Query, spell
from labkit.runner import checked, modelled, outcomes_of
from labkit.steplog import Emission, Outcome, remarks
from labkit.trace import Trace
from labkit.trace.options import Options
from labkit.trace.output import Columns, Source, check_names, read_output
from labkit.words import listing, plural

EVERY = ("100ms", "200ms", "500ms", "1s", "2s", "5s", "10s", "30s", "1min")
SIZES = (1, 10, 50, 100, 500, 1000, 5000, 10_000)
_SHOWN = 10  # lines of a table


class Diagnosis(Shown):
    """What `labkit.diagnose` found."""

    def __init__(self, fits: Sequence[Fit], seen: Observed, cache: bool) -> None:
        self._fits, self._seen, self._best = fits, seen, fits[0]
        self._fitter = Fitter(self._best.trace, seen)
        #: Whether some engine and settings give the output exactly.
        self.explained = not self._best.wrong
        self._outcome, self._doubt = self._confirmed(cache)
        #: The best candidate's run, to zoom into.
        self.comparison = Comparison(self._best.trace, self._best.query, [self._outcome])

    @cached_property
    def candidates(self) -> pd.DataFrame:
        """Those that give the output or, if none does, the nearest: `engine, window, offset, delay, lateness, report,
        cadence, consumer, shift, windows_wrong, source`."""
        return pd.DataFrame(
            {
                "engine": fit.choice.asked,
                **{name: getattr(fit.query, name) for name in ("window", "offset", "delay", "lateness", "report")},
                "cadence": fit.trace.cadence,
                "consumer": "adds" if fit.adds else "overwrites",
                "shift": self._seen.shift,
                "windows_wrong": fit.wrong,
                "source": self._outcome.source if fit is self._best else "model",
            }
            for fit in self._fits
        )

    @cached_property
    def lost(self) -> pd.DataFrame:
        """`row, line, time, key, value`: the rows that the job lost. Empty if it is unexplained."""
        trace, rules = self._best.trace, self._outcome.rules
        held = ideal_of(rules, trace)
        # An output that begins where the job's own results do is whole, so any earlier window was lost whole.
        first = min(start for _, start, _ in self._seen.lines)
        whole = not self._seen.trimmed and all(each.start >= first for each in self._outside())
        ideal = [
            each
            for each in predict(trace, held, clocks=False).log.emissions
            if self._fitter.covers(each.start, each.end - rules.unlabelled) or (whole and each.start < first)
        ]
        found = losses(members(self._outcome.log.emissions, rules), members(ideal, held), rules)
        lines = [
            (row, trace.places[row - 1] if len(trace.places) else row, trace.times[row - 1], trace.keys[row - 1],
             trace.amount(trace.units[row - 1]))
            for row in sorted(found.rows) * self.explained
        ]  # fmt: skip
        return pd.DataFrame(lines, columns=["row", "line", "time", "key", "value"])

    @cached_property
    def differences(self) -> pd.DataFrame:
        """`key, start, end, count, total, nearest_count, nearest_total`: where the output leaves the nearest."""
        found, amount = consumed(self._fitter.lines_of(self._outcome.log), self._best.adds), self._best.trace.amount
        lines = []
        for window in sorted(self._fitter.wrong(found), key=lambda window: (window[1], window[0])):
            pairs = (side.get(window, (None, None)) for side in (self._fitter.last, found))
            lines.append([*window, *(x for count, units in pairs for x in (count, units and amount(units)))])
        names = ["key", "start", "end", "count", "total", "nearest_count", "nearest_total"]
        return pd.DataFrame(lines, columns=names, dtype=object)

    def _outside(self) -> list[Emission]:
        return [each for each in self._outcome.log.emissions if not self._fitter.covers(each.start, each.end)]

    def _confirmed(self, cache: bool) -> tuple[Outcome, str]:
        best = self._best
        if self.explained and not best.choice.is_model:
            (real,) = outcomes_of(best.trace, best.query, [best.choice], cache=cache)
            if real.state == "ok" and not self._fitter.wrong(consumed(self._fitter.lines_of(real.log), best.adds)):
                return real, ""
            doubt = remarks([real])[0] if real.state != "ok" else f"The real {real.title} does not match its model."
            warnings.warn(f"The diagnosis is not confirmed. {doubt}", EngineWarning, stacklevel=4)
            return modelled(best.choice, best.trace, best.query), doubt
        return modelled(best.choice, best.trace, best.query), ""

    def _parts(self) -> Iterator[str | pd.DataFrame]:
        best, windows, when = self._best, plural(len(self._fitter.last), "window"), self._best.trace.when
        alike = [fit for fit in self._fits if _settings(fit) == _settings(best) and fit.wrong == best.wrong]
        who = f"{listing((fit.choice.asked for fit in alike), 'or')} with {_settings(best)}"
        if self.explained:
            yield f"Explained: {who} gives the output's {windows}."
            how = "Predicted by the" if self._outcome.source == "model" else "Confirmed on"
            yield f"{how} {' '.join(self._outcome.heading)}. {self._doubt}".strip()
            yield from (f"So does {fit.choice.asked} with {_settings(fit)}." for fit in self._fits if fit not in alike)
        else:
            yield f"Unexplained: no engine and settings that were tried give the output's {windows}."
            yield f"The nearest, going by the models, is {who}. It differs on {plural(best.wrong, 'window')}."
        yield " ".join(self._findings())
        table = self.lost if self.explained else self.differences.dropna(axis=1, how="all")
        if self.explained:
            yield f"The job lost {plural(len(table), 'row')}" + (
                f"; the first {_SHOWN}:" if table[_SHOWN:].size else "."
            )
        if len(table):
            times = {name: table[name][:_SHOWN].map(when) for name in ("time", "start", "end") if name in table}
            yield table[:_SHOWN].assign(**times)
        yield " ".join([when.note * bool(len(table)), *self._seen.notes]).strip()

    def _findings(self) -> Iterator[str]:
        best, shift = self._best, self._seen.shift
        if shift:
            zone = f"UTC{'+' if shift > 0 else '-'}{abs(shift) // 3_600_000:02}:{abs(shift) // 60_000 % 60:02}"
            where = f", as in {zone}" * (best.trace.zone == "UTC")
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
        if outside := self._outside():
            rows = plural(len({row for emission in outside for row in emission.rows}), "row")
            windows = plural(len({emission[1:4] for emission in outside}), "more window")
            yield f"The input has {windows}, with {rows}, before or after the output; those were not compared."
        if best.trace.partition_count > 1 and best.choice.profile.partitions == "fastest":
            yield "Any job that makes its watermark after merging the partitions acts so."


def _settings(fit: Fit) -> str:
    delay = ", no delay" * (not fit.query.delay)
    return f"{fit.query}{delay}, {fit.trace.cadence}" + ", and a consumer that adds up updates" * fit.adds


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
    written = read_output(output, columns, options, epoch=bool(trace.zone))
    check_names(columns, written)
    seen = observed(trace, written, given if window else None)
    checked(trace, seen.query)
    queries = [(choice, _query_for(choice, seen, given)) for choice in choose(engines)]
    outcomes = [choice.model().outcome(trace, query) for choice, query in queries]
    able = [pair for pair, outcome in zip(queries, outcomes, strict=True) if outcome.state == "ok"]
    if not able:
        raise BadInput(" ".join([f"No engine can run {queries[0][1]}.", *remarks(outcomes)]))
    return Diagnosis(_search(trace, seen, able), seen, cache)


def _query_for(choice: Choice, seen: Observed, given: Query) -> Query:
    query, (_, start, _) = seen.query, next(iter(seen.lines))
    offset = query.slide and (start + query.size * (choice.profile.grid == "end")) % query.slide
    return Query(query.window, offset=offset - query.slide * (2 * offset > query.slide), clock=given.clock)


def _search(trace: Trace, seen: Observed, able: list[tuple[Choice, Query]]) -> list[Fit]:
    fits: list[Fit] = []
    with progress.working("diagnose") as say:
        for found in _stories(trace, seen, able, say):
            fits += found
            if any(map(_is_likely, fits)):
                break
    exact = [fit for fit in fits if _is_likely(fit)] or [fit for fit in fits if not fit.wrong]
    if exact and any(len(lines) > 1 for lines in seen.lines.values()):
        fuller = [fuller for fit in exact if (fuller := Fitter(fit.trace, seen).with_updates(fit))]
        seen.notes.extend(["Each window's last line matches, but its earlier lines do not."] * (not fuller))
        exact = fuller or exact
    # Among equals, the first is the quickest to confirm.
    ranked = sorted(
        exact or fits, key=lambda f: (f.wrong, f.adds, f.choice.engine.step_seconds if f.choice.name else 0)
    )
    best: dict[str, Fit] = {}
    for fit in ranked:
        best.setdefault(fit.choice.asked, fit)
    return list(best.values())


def _is_likely(fit: Fit) -> bool:
    """People type round durations. A match at 2,380 ms may be a match at 2 s under another cadence."""
    return not fit.wrong and all(len(spell(ms).rstrip("0dhmins")) <= 2 for ms in (fit.query.delay, fit.query.lateness))


def _stories(
    trace: Trace, seen: Observed, able: list[tuple[Choice, Query]], say: Callable[[str], None]
) -> Iterator[list[Fit]]:
    """The simplest first: the trace's own cadence, then a consumer that adds, then other cadences."""
    tried: list[tuple[Fit, Fitter]] = []

    def attempt(fitter: Fitter, pairs: list[tuple[Choice, Query]], thorough: bool = False) -> list[Fit]:
        say(f"trying {fitter.trace.cadence}")
        guesses = [fitter.guess(*pair) for pair in pairs]
        tried.extend((guess, fitter) for guess in guesses)
        nearest = min(guess.wrong for guess in guesses)
        return [
            min(fitter.refine(*pair), guess, key=lambda fit: fit.wrong)
            if guess.wrong <= 2 * nearest * thorough
            else guess
            for pair, guess in zip(pairs, guesses, strict=True)
        ]

    own = Fitter(trace, seen)
    yield (first := attempt(own, able, thorough=True))
    yield (adding := [fit for pair in able for fit in own.added_up(*pair)])
    # A cadence changes far less than an engine's rules do, so engines that are far off stay far off.
    nearest = min(fit.wrong for fit in first)
    near = [pair for pair, fit in zip(able, first, strict=True) if fit.wrong <= 3 * nearest + 20]
    tried.clear()
    if adding and min(fit.wrong for fit in adding) < nearest / 2:
        for other in _cadences(trace):
            say(f"trying {other.cadence}")
            fitter = Fitter(other, seen)
            yield [fit for pair in able for fit in fitter.added_up(*pair)]
        return
    for other in _cadences(trace):
        yield attempt(Fitter(other, seen), near)
    for fit, fitter in sorted(tried, key=lambda each: each[0].wrong)[:4]:
        yield [fitter.refine(fit.choice, fit.query.but(delay=0))]


def _cadences(trace: Trace) -> Iterator[Trace]:
    tried = {trace.steps}
    for size, every in [*((None, every) for every in EVERY * bool(trace.arrivals)), *((size, None) for size in SIZES)]:
        if (other := trace.batched(size, every)).steps not in tried and len(other.step_numbers) > 1:
            tried.add(other.steps)
            yield other
