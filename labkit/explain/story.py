"""One window's story in each engine: its bounds, the rows that it took and refused, and what fired it."""

import textwrap
from collections.abc import Iterator, Sequence
from html import escape

from labkit.errors import BadInput
from labkit.explain.explainer import Explainer
from labkit.explain.forecast import Forecast
from labkit.explain.reasons import refused
from labkit.explain.wording import CLAUSES, held_back, rows_at
from labkit.model import clock
from labkit.model.rules import Rules
from labkit.query import spell
from labkit.steplog import Emission, Outcome
from labkit.trace import Trace
from labkit.words import listing, printable


class Story(str):
    """Text that shows as itself in a notebook."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return f'<pre class="tex2jax_ignore mathjax_ignore" style="white-space:pre-wrap">{escape(self)}</pre>'


def story(explainer: Explainer, key: str, start: int) -> Story:
    """Engines with the same story share it."""
    trace, outcomes = explainer.trace, explainer.outcomes.values()
    if key not in trace.key_names:
        raise BadInput(f"The trace has no key {key!r}. It has {listing(map(repr, trace.key_names))}.")
    own = [row for row, each in enumerate(trace.keys, 1) if each == key]
    emitted = {o.engine: [e for e in o.log.emissions if e.key == key] for o in outcomes}
    rows = {row for emissions in emitted.values() for e in emissions if e.start == start for row in e.rows}
    given = {o.engine: [row for row in own if _is_given(o.rules, trace.times[row - 1], start)] for o in outcomes}
    if any(o.rules.query.kind == "session" for o in outcomes):  # a row that joined an earlier session started none
        given = {name: sorted(set(given[name]).difference(*(e.rows for e in emitted[name]))) for name in given}
    if not rows and not any(given.values()):
        starts = sorted({e.start for emissions in emitted.values() for e in emissions}, key=lambda s: abs(s - start))
        nearest = f" The nearest start at {listing(map(trace.when, sorted(starts[:8])))}." * bool(starts)
        raise BadInput(f"No window of key {key!r} starts at {trace.when(start)}.{nearest}")

    tellers: dict[str, list[str]] = {}
    for engine, outcome in explainer.outcomes.items():
        model = explainer.models.get(engine)
        windows = _windows(outcome.rules, trace, emitted[engine], start, rows)
        lines = [
            line for emissions in windows for line in _window(emissions, outcome, model, trace, own, given[engine])
        ]
        lines = lines or list(_no_window(outcome.rules, model, trace, start, given[engine] or sorted(rows)))
        lines += dict.fromkeys(flag.sentence for r, flag in explainer.flags[engine].items() if r[:2] == (key, start))
        tellers.setdefault("\n".join(lines), []).append(explainer.names[engine])
    parts = [f"{listing(names)}\n{_wrapped(text)}" for text, names in tellers.items()]
    return Story(
        "\n\n".join(
            [
                f"Key {printable(key)}, the window that starts at {trace.when(start)}. {trace.when.note}".strip(". "),
                *parts,
            ]
        )
    )


def _wrapped(text: str) -> str:
    return "\n".join(
        textwrap.fill(line, 110, initial_indent="  ", subsequent_indent="      ") for line in text.split("\n")
    )


def _is_given(rules: Rules, time: int, start: int) -> bool:
    return start in rules.starts(time) if rules.query.slide else rules.query.kind == "session" and time == start


def _task(rules: Rules, trace: Trace, rows: Sequence[int]) -> int:
    """Which operator has these rows: each partition may have its own."""
    return trace.inputs[rows[0] - 1] if rows and rules.profile.partitions == "separate" else 0


def _windows(
    rules: Rules, trace: Trace, emissions: Sequence[Emission], start: int, rows: set[int]
) -> list[list[Emission]]:
    """The emissions of each window to tell of. A session may have another start here, so it is found by its rows."""
    by_label: dict[tuple[int, int, int], list[Emission]] = {}
    tasks: dict[tuple[int, int], int] = {}  # a retraction has no rows, so it goes with its label's last emission
    for emission in emissions:
        task = tasks[emission[1:3]] = (
            _task(rules, trace, emission.rows) if emission.rows else tasks.get(emission[1:3], 0)
        )
        by_label.setdefault((emission.start, emission.end, task), []).append(emission)
    if rules.query.kind != "session":
        return [each for (begins, *_), each in by_label.items() if begins == start]
    held = {label: {row for emission in each for row in emission.rows} for label, each in by_label.items()}
    found = [label for label in by_label if held[label] & rows]
    if rules.eager:  # every size that a session passed through has a label, so keep the last
        found = [label for label in found if not any(held[label] < held[other] for other in found)]
    return [by_label[label] for label in found]


def _window(
    emissions: Sequence[Emission],
    outcome: Outcome,
    model: Forecast | None,
    trace: Trace,
    own: list[int],
    given: list[int],
) -> Iterator[str]:
    rules, last = outcome.rules, emissions[-1]
    took = sorted({row for emission in emissions for row in emission.rows})
    own, given = ([r for r in rows if _task(rules, trace, [r]) == _task(rules, trace, took)] for rows in (own, given))
    apart = took and rules.profile.partitions == "separate" and last.key in trace.spread_keys
    where = f" in partition {printable(trace.partitions[took[0] - 1], 40)}" if apart else ""
    yield f"{rules.label(*trace.when.ends(last.start, last.end))}{where} took {rows_at(took, trace)}."
    if not model:
        steps = listing(dict.fromkeys(emission.step for emission in emissions))
        yield f"  It was emitted at step {steps}. No model matches this engine here, so no reasons are given."
        return
    yield f"  {_bounds(last, took, rules, trace)}"
    if not rules.query.slide:
        reach = rules.query.size * (rules.query.kind == "session")
        near = range(last.start - reach, last.end + rules.unlabelled + 1)
        given = [row for row in own if trace.times[row - 1] in near and model.refusals(row)]
    yield from _refusals(model, sorted(set(given) - set(took)), last.start if rules.query.slide else None)
    yield from (f"  {sentence}" for sentence in _firing(emissions, outcome, trace))


def _refusals(model: Forecast, rows: Sequence[int], start: int | None) -> Iterator[str]:
    for row in rows[:10]:
        yield f"  It refused {rows_at([row], model.trace)}: {refused(model, row, start)}."
    if rows[10:]:
        yield f"  It also refused {rows_at(rows[10:], model.trace)}."


def _bounds(window: Emission, took: Sequence[int], rules: Rules, trace: Trace) -> str:
    query, profile = rules.query, rules.profile
    size = spell(query.size, " ")
    if query.slide:
        grid = f"a multiple of {spell(query.slide, ' ')}" + f" plus the offset, {query.phase}" * bool(query.phase)
        closed = "its start and not its end" if profile.closed_end == "start" else "its end and not its start"
        return f"It is {size} long, {profile.grid}s on {grid}, and includes {closed}."
    if query.kind == "difference":
        times = {trace.times[row - 1] for row in took}
        anchor = (
            "ends on a row" if window.end in times else "starts just after a row" if window.start else "starts at 0"
        )
        return f"It is {size} long, includes both ends, and {anchor}."
    first, last = (rows_at([pick(took, key=lambda row: trace.times[row - 1])], trace) for pick in (min, max))
    return f"It starts at {first} and ends {'at' if rules.unlabelled else f'a gap of {size} after'} {last}."


def _firing(emissions: Sequence[Emission], outcome: Outcome, trace: Trace) -> Iterator[str]:
    rules = outcome.rules
    end = emissions[0].end + rules.unlabelled
    needed = end + rules.trail
    task = list(clock.tasks(trace, rules))[_task(rules, trace, emissions[0].rows)]
    closer = next((row for row, *_, top in task if top >= needed), None)
    whose_time = ""
    if trace.partition_count > 1:
        whose_time = {"slowest": " in the slowest partition", "separate": " in its partition"}.get(
            rules.profile.partitions, ""
        )
    due = trace.steps[closer - 1] if closer else trace.flush_step
    steps = list(dict.fromkeys(e.step for e in emissions if not e.retracts))
    if early := [step for step in steps if step < due]:
        yield f"It was reported early, at step{'s' * (len(early) > 1)} {listing(early)}."
    if emissions[-1].retracts:
        yield f"It was retracted at step {emissions[-1].step}, when it became part of a larger session."
        return
    rest = steps[len(early) :]
    if closer:
        key = trace.keys[closer - 1]
        whose = ", a tick," if not key else f", of key {printable(key, 40)}," if key != emissions[0].key else ""
        fired = "" if not rest else " and fired it" if rest[0] == due else f", and it fired at step {rest[0]}"
        if rest and rest[0] == trace.flush_step:
            fired = ", but " + ("only the flush" if rules.query.flush else "no further step") + " came to fire it"
        did = f"was the first{' tick' * (rules.query.clock == 'ticks')} to reach {trace.when(needed)}{whose_time}"
        if trace.times[closer - 1] < needed or (rules.idleness and whose_time):
            did = f"came when every partition had reached {trace.when(needed)} or was idle"
        yield f"R{rows_at([closer], trace)[1:]}{whose} {did}, which made it due{fired}."
        if rest[1:]:
            yield f"Late rows fired it again, at step{'s' * (len(rest) > 2)} {listing(rest[1:])}."
    else:
        never = "it never came due" if not (rest and rules.query.flush) else "only the flush fired it"
        waited = "The clock was held" if rules.held else f"No row reached {trace.when(needed)}"
        if not rules.held and (why := held_back(rules, trace, end)):
            waited = f"The watermark did not reach {trace.when(end)}{why}"
        yield f"{waited}, so {never}."


def _no_window(rules: Rules, model: Forecast | None, trace: Trace, start: int, rows: Sequence[int]) -> Iterator[str]:
    yield "There is no such result."
    if not model:
        return
    query, profile = rules.query, rules.profile
    if query.slide and start < 0 and profile.negative_starts == "skipped":
        yield f"  This engine {CLAUSES['negative_starts', 'skipped']}."
    elif query.slide and (start + query.size * (profile.grid == "end") - query.phase) % query.slide:
        yield f"  This engine {CLAUSES['grid', profile.grid]}."
    elif query.slide and not (rows := [row for row in rows if start in rules.starts(trace.times[row - 1])]):
        yield f"  No row falls in {rules.label(*trace.when.ends(start, start + query.size))}."
    else:
        yield from _refusals(
            model, [row for row in rows if query.slide or model.refusals(row)], start if query.slide else None
        )
