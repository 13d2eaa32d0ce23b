"""How much an engine's answer depends on the order in which the same rows arrive."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import permutations
from math import factorial

from labkit.analysis import results
from labkit.core import BadInput, Query, Trace, plural
from labkit.model import Engine, Outcome, remarks
from labkit.tools.run import modelled, outcomes_of

CONFIRMED = 4  # outcomes an engine
MAX_WORK = 5_000_000  # rows times windows a row times orders

Answer = tuple[tuple[str, int, int, int, int | Decimal], ...]  # key, start, end, count, total


class Reordering:
    """Over every order if there are at most `limit`, and otherwise over a sample."""

    def __init__(self, trace: Trace, query: Query, limit: int, seed: int, cache: bool) -> None:
        if not isinstance(limit, int) or limit < 1:
            raise BadInput(f"limit is a whole number of orders, at least 1, not {limit!r}.")
        self.trace, self.query, self.cache = trace, query, cache
        self.orders, self.note = _orders(len(trace), limit, seed, query)
        self.troubles: dict[str, str] = {}  # by engine: what kept it from confirming its model

    def outcomes(self, engine: Engine) -> Iterator[tuple[object, ...]]:
        """(engine, rank, orders, share, results, one such order, source), the most common first."""
        found: dict[Answer, list[Sequence[int]]] = {}
        for order in self.orders:
            shuffled = self._shuffled(order)
            found.setdefault(_answer(modelled(engine, shuffled, self.query), shuffled), []).append(order)
        for rank, (answer, orders) in enumerate(sorted(found.items(), key=lambda item: -len(item[1])), 1):
            worth_confirming = engine.source != "model" and rank <= CONFIRMED and engine.name not in self.troubles
            source = self._confirmed(engine, self._shuffled(orders[0]), answer) if worth_confirming else "model"
            yield engine.name, rank, len(orders), len(orders) / len(self.orders), list(answer), list(orders[0]), source

    def _shuffled(self, order: Sequence[int]) -> Trace:
        return replace(self.trace.take(order), steps=self.trace.steps, arrivals=self.trace.arrivals)

    def _confirmed(self, engine: Engine, trace: Trace, answer: Answer) -> str:
        """The source that gave this answer."""
        (outcome,) = outcomes_of(trace, self.query, [engine], self.cache)
        if outcome.state != "ok":
            self.troubles[engine.name] = remarks([outcome])[0]
        elif _answer(outcome, trace) != answer:
            self.troubles[engine.name] = f"{engine.name} does not match its model on these rows."
        return "model" if engine.name in self.troubles else outcome.engine.source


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


def _answer(outcome: Outcome, trace: Trace) -> Answer:
    found = results(outcome.log, outcome.rules.query, trace).compared
    return tuple((*result.window, result.count, trace.amount(result.units)) for result in found)
