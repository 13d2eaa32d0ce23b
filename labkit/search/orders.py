"""`arrival_orders`: how much an engine's answer depends on the order in which the same rows arrive."""

from __future__ import annotations

import random
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from html import escape
from itertools import permutations
from math import factorial
from typing import TYPE_CHECKING

import pandas as pd

from labkit.compare.results import results
from labkit.engines.catalog import MAIN
from labkit.engines.choice import Choice, Engines, choose
from labkit.errors import BadInput, EngineWarning
from labkit.query import Query
from labkit.runner import checked, modelled, outcomes_of
from labkit.steplog import Outcome, remarks
from labkit.trace import Trace
from labkit.words import plural

if TYPE_CHECKING:
    import altair as alt

CONFIRMED = 4  # outcomes an engine
MAX_WORK = 5_000_000  # rows times windows a row times orders

Answer = tuple[tuple[str, int, int, int, int | Decimal], ...]  # key, start, end, count, total


@dataclass(frozen=True, repr=False, eq=False)
class ArrivalOrders:
    """`outcomes` has a line for each engine and each distinct set of results, the most common first."""

    outcomes: pd.DataFrame
    _query: Query
    _engines: dict[str, Outcome]
    _notes: list[str]

    def chart(self) -> alt.VConcatChart:
        """The share of orders that give each outcome."""
        from labkit.charts.orders import orders_chart

        return orders_chart(self.outcomes, self._query, self._engines, self._notes)

    def __repr__(self) -> str:
        return "\n".join([self.outcomes.to_string(index=False, max_rows=30, max_colwidth=60), *self._notes])

    def _repr_html_(self) -> str:
        table = self.outcomes.to_html(index=False, max_rows=30, border=0)
        return f'<div class="tex2jax_ignore mathjax_ignore">{table}<p>{escape(" ".join(self._notes))}</p></div>'


def arrival_orders(
    trace: Trace, query: Query | str, engines: Engines = MAIN, *, limit: int = 720, seed: int = 0, cache: bool = True
) -> ArrivalOrders:
    """The distinct results that each engine gives over the orders in which the rows could arrive.

    The models try every order if there are at most `limit`, and otherwise a seeded sample of that many. Each real
    engine then runs one order for each of its four most common outcomes. Batches keep their sizes.
    """
    query, choices = checked(trace, query), choose(engines)
    if not isinstance(limit, int) or limit < 1:
        raise BadInput(f"limit is a whole number of orders, at least 1, not {limit!r}.")
    orders, note = _orders(len(trace), limit, seed, query)
    engines_seen, lines, troubles = {}, [], []
    for choice in choices:
        engines_seen[choice.asked] = choice.outcome(trace, query)
        if engines_seen[choice.asked].state != "ok":
            continue
        found: dict[Answer, list[Sequence[int]]] = {}
        for order in orders:
            shuffled = _shuffled(trace, order)
            found.setdefault(_answer(modelled(choice, shuffled, query), shuffled), []).append(order)
        ranked = sorted(found.items(), key=lambda item: -len(item[1]))
        confirming = not choice.is_model
        for rank, (answer, own) in enumerate(ranked, 1):
            source = "model"
            if confirming and rank <= CONFIRMED:
                source, trouble = _confirm(choice, _shuffled(trace, own[0]), query, answer, cache)
                if trouble:
                    confirming = False
                    troubles.append(trouble)
                    warnings.warn(trouble, EngineWarning, stacklevel=2)
            lines.append((choice.asked, rank, len(own), len(own) / len(orders), list(answer), list(own[0]), source))
        if all(line[-1] == "model" for line in lines if line[0] == choice.asked):
            engines_seen[choice.asked] = replace(engines_seen[choice.asked], source="model")
    frame = pd.DataFrame(lines, columns=["engine", "outcome", "orders", "share", "results", "example", "source"])
    return ArrivalOrders(frame, query, engines_seen, [note, *remarks(engines_seen.values()), *troubles])


def _orders(rows: int, limit: int, seed: int, query: Query) -> tuple[Sequence[Sequence[int]], str]:
    numbers = range(1, rows + 1)
    count = min(factorial(min(rows, 20)), limit)
    if count * rows * query.windows_a_row > MAX_WORK:
        raise BadInput(
            f"{plural(count, 'order')} of {plural(rows, 'row')} is past the limit of {MAX_WORK:,} rows times windows "
            "times orders. Lower limit=, or shrink the trace."
        )
    if count == factorial(min(rows, 20)):
        return list(permutations(numbers)), f"Shares are the models', over all {plural(count, 'order')}."
    dice = random.Random(seed)
    sample = [dice.sample(numbers, rows) for _ in range(count)]
    return sample, f"Shares are the models', over a sample of {plural(count, 'order')} (seed {seed})."


def _shuffled(trace: Trace, order: Sequence[int]) -> Trace:
    return replace(trace.take(order), steps=trace.steps, arrivals=trace.arrivals)


def _answer(outcome: Outcome, trace: Trace) -> Answer:
    query = outcome.rules.query
    standing = (r for r in results(outcome.log, query, trace) if not (r.superseded and query.transient))
    return tuple((r.key, r.start, r.end, len(r.rows), trace.amount(r.units)) for r in standing)


def _confirm(choice: Choice, trace: Trace, query: Query, answer: Answer, cache: bool) -> tuple[str, str | None]:
    """The source that gave this answer; and what stood in the way, if the real engine ran and did not."""
    (outcome,) = outcomes_of(trace, query, [choice], cache=cache)
    if outcome.state != "ok":
        return "model", remarks([outcome])[0]
    if _answer(outcome, trace) != answer:
        return "model", f"{choice.asked} does not match its model on these rows."
    return outcome.source, None
