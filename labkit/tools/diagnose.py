"""Which engine, with which settings, would have written this output?"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from labkit.core import CATALOG, BadInput, Emission, Query, Trace, spell
from labkit.engines import progress
from labkit.model import Builtin, Engine, Model, Outcome, predict, remarks, rules_of
from labkit.tools.delays import ideal_of
from labkit.tools.fitting import Fit, Fitter, consumed
from labkit.tools.losses import losses, members
from labkit.tools.observed import Figures, Observed, Window
from labkit.tools.run import modelled, outcomes_of

EVERY = ("100ms", "200ms", "500ms", "1s", "2s", "5s", "10s", "30s", "1min")
SIZES = (1, 10, 50, 100, 500, 1000, 5000, 10_000)


class Finding:
    """The settings that come nearest to the output, the best first; and the best one's run."""

    def __init__(self, trace: Trace, seen: Observed, engines: Sequence[Engine], clock: str, cache: bool) -> None:
        queries = [(engine, _query_for(engine, seen, clock)) for engine in engines]
        planned = [Outcome.planned(Model.of(engine), trace, query) for engine, query in queries]
        able = [pair for pair, outcome in zip(queries, planned, strict=True) if outcome.state == "ok"]
        if not able:
            raise BadInput(" ".join([f"No engine can run {queries[0][1]}.", *remarks(planned)]))
        self.seen, self.fits = seen, _search(trace, seen, able)
        self.best = best = self.fits[0]
        self.fitter = Fitter(best.trace, seen)
        self.doubt = ""  # why the real engine did not confirm it
        if not best.wrong and best.engine.source != "model":
            (self.outcome,) = outcomes_of(best.trace, best.query, [best.engine], cache)
            if self.outcome.state != "ok":
                self.doubt = remarks([self.outcome])[0]
            elif self.fitter.wrong(self.consumed()):
                self.doubt = f"The real {best.engine.title} does not match its model."
            else:
                return
        self.outcome = modelled(best.engine, best.trace, best.query)

    def consumed(self) -> dict[Window, Figures]:
        return consumed(self.fitter.lines_of(self.outcome.log), self.best.adds)

    def outside(self) -> list[Emission]:
        """Those before or after the stretch of time that the output covers."""
        return [each for each in self.outcome.log.emissions if not self.fitter.covers(each.start, each.end)]

    @cached_property
    def lost_rows(self) -> list[int]:
        """All that these settings drop. An output may end early just because so much was dropped."""
        trace, rules = self.best.trace, self.outcome.rules
        held = ideal_of(rules, trace)
        ideal = predict(trace, held, clocks=False).log.emissions
        return sorted(losses(members(self.outcome.log.emissions, rules), members(ideal, held), rules).rows)

    @cached_property
    def lost_outside(self) -> list[int]:
        """The lost rows that are before or after the output, which so cannot show that they are missing."""
        times, first = self.best.trace.times, self.fitter.first_start
        last = self.fitter.last_edge if self.seen.ends else self.fitter.last_edge + self.best.query.size
        return [row for row in self.lost_rows if not first <= times[row - 1] <= last]


def _query_for(engine: Engine, seen: Observed, clock: str) -> Query:
    """With the smallest offset that puts the output's windows on this engine's grid."""
    query, (_, start, _) = seen.query, next(iter(seen.lines))
    edge = start + query.size if rules_of(engine, query).profile.grid == "end" else start
    offset = edge % query.slide if query.windowing.on_grid else 0
    return Query(query.window, offset=offset - query.slide if 2 * offset > query.slide else offset, clock=clock)


def _search(trace: Trace, seen: Observed, able: list[tuple[Engine, Query]]) -> list[Fit]:
    fits: list[Fit] = []
    with progress.working("diagnose") as say:
        for found in _stories(trace, seen, able, say):
            fits += found
            if any(map(_is_likely, fits)):
                break
    exact = [fit for fit in fits if _is_likely(fit)] or [fit for fit in fits if not fit.wrong]
    if exact and any(len(lines) > 1 for lines in seen.lines.values()):
        fuller = [fuller for fit in exact if (fuller := Fitter(fit.trace, seen).with_updates(fit))]
        if not fuller:
            seen.notes.append("Each window's last line matches, but its earlier lines do not.")
        exact = fuller or exact
    ranked = sorted(exact or fits, key=lambda fit: (fit.wrong, fit.adds, _seconds_a_step(fit.engine)))
    best: dict[str, Fit] = {}
    for fit in ranked:
        best.setdefault(fit.engine.name, fit)
    return list(best.values())


def _seconds_a_step(engine: Engine) -> float:
    """Among equals, the first should be the quickest to confirm."""
    return CATALOG[engine.product].step_seconds if isinstance(engine, Builtin) and engine.product else 0


def _is_likely(fit: Fit) -> bool:
    """People type round durations. A match at 2,380 ms may be a match at 2 s under another cadence."""
    return not fit.wrong and all(len(spell(ms).rstrip("0dhmins")) <= 2 for ms in (fit.query.delay, fit.query.lateness))


def _stories(
    trace: Trace, seen: Observed, able: list[tuple[Engine, Query]], say: Callable[[str], None]
) -> Iterator[list[Fit]]:
    """The simplest first: the trace's own cadence, then a consumer that adds, then other cadences."""
    tried: list[tuple[Fit, Fitter]] = []

    def attempt(fitter: Fitter, pairs: list[tuple[Engine, Query]], thorough: bool = False) -> list[Fit]:
        say(f"trying {fitter.trace.cadence}")
        guesses = [fitter.guess(*pair) for pair in pairs]
        tried.extend((guess, fitter) for guess in guesses)
        worth_refining = 2 * min(guess.wrong for guess in guesses) if thorough else 0
        return [
            min(fitter.refine(*pair), guess, key=lambda fit: fit.wrong) if guess.wrong <= worth_refining else guess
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
        yield [fitter.refine(fit.engine, fit.query.but(delay=0))]


def _cadences(trace: Trace) -> Iterator[Trace]:
    tried = {trace.steps}
    by_time = [(None, every) for every in EVERY if trace.arrivals]
    for size, every in [*by_time, *((size, None) for size in SIZES)]:
        if (other := trace.batched(size, every)).steps not in tried and len(other.step_numbers) > 1:
            tried.add(other.steps)
            yield other
