"""`find_divergence` and `arrival_orders`."""

import warnings
from dataclasses import dataclass
from html import escape

import pandas as pd

from labkit.api.trace import Trace, public
from labkit.core import MAIN, EngineWarning, Query
from labkit.drawing.table import PLAIN_TEXT
from labkit.engines.choice import Engines, One, choose
from labkit.model import Model, Outcome, remarks
from labkit.tools.duel import Duel
from labkit.tools.find import find
from labkit.tools.orders import Reordering
from labkit.tools.run import checked
from labkit.views.display import Chart


def find_divergence(
    query: Query | str, a: One, b: One, *, cause: str | None = None, cache: bool = True
) -> Trace | None:
    """A trace on which engines `a` and `b` differ, and from which no row can be removed.

    The search is seeded and tries short traces first, of up to five rows on one key. It turns to batches, to times
    below 0 and to two partitions only if it must. `None` means that it found nothing, which proves nothing.
    The trace's `notes` say whether the real engines confirmed it.

    Args:
        cause: A cause to look for, as `Comparison.divergences` names it. By default, any.
    """
    found = find(Duel(query if isinstance(query, Query) else Query(query), a, b, cause, cache))
    return public(found) if found else None


@dataclass(frozen=True, repr=False, eq=False)
class ArrivalOrders:
    """`outcomes` has a line for each engine and each distinct set of results, the most common first."""

    outcomes: pd.DataFrame
    _query: Query
    _engines: dict[str, Outcome]
    _notes: list[str]

    def chart(self) -> Chart:
        """The share of orders that give each outcome."""
        from labkit.views.orders import orders_chart

        return orders_chart(self.outcomes, self._query, self._engines, self._notes)

    def __repr__(self) -> str:
        return "\n".join([self.outcomes.to_string(index=False, max_rows=30, max_colwidth=60), *self._notes])

    def _repr_html_(self) -> str:
        table = self.outcomes.to_html(index=False, max_rows=30, border=0)
        return f"<div {PLAIN_TEXT}>{table}<p>{escape(' '.join(self._notes))}</p></div>"


def arrival_orders(
    trace: Trace, query: Query | str, engines: Engines = MAIN, *, limit: int = 720, seed: int = 0, cache: bool = True
) -> ArrivalOrders:
    """The distinct results that each engine gives over the orders in which the rows could arrive.

    The models try every order if there are at most `limit`, and otherwise a seeded sample of that many. Each real
    engine then runs one order for each of its four most common outcomes. Batches keep their sizes.
    """
    query = checked(trace, query)
    planned = {engine.name: Outcome.planned(engine, trace, query) for engine in choose(engines)}
    search = Reordering(trace, query, limit, seed, cache)
    lines = [line for each in planned.values() if each.state == "ok" for line in search.outcomes(each.engine)]
    frame = pd.DataFrame(lines, columns=["engine", "outcome", "orders", "share", "results", "example", "source"])
    for name in set(frame["engine"]) - set(frame.loc[frame["source"] != "model", "engine"]):
        planned[name] = Outcome.planned(Model.of(planned[name].engine), trace, query)  # and so it is labelled
    for trouble in search.troubles.values():
        warnings.warn(trouble, EngineWarning, stacklevel=2)
    return ArrivalOrders(frame, query, planned, [search.note, *remarks(planned.values()), *search.troubles.values()])
