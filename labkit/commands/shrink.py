"""`labkit shrink`: the small trace goes to stdout, and what it shows to stderr."""

import warnings

from labkit.commands.run import note, print_csv
from labkit.engines.choice import choose
from labkit.errors import BadInput, EngineWarning
from labkit.query import Query
from labkit.search.shrink import shrink
from labkit.trace import Trace


def print_shrunk(trace: Trace, query: Query, engines: str, cause: str | None, cache: bool) -> bool:
    """Returns whether the engines bore the models out."""
    names = [choice.asked for choice in choose(engines)]
    if len(names) != 2:
        raise BadInput(f"Name two different engines, as in --engines flink,spark, not {engines!r}.")
    with warnings.catch_warnings(record=True, action="always", category=EngineWarning) as caught:
        small = shrink(trace, query, names[0], names[1], cause=cause, cache=cache)
    print_csv(small.to_frame())
    note("\n".join(small.notes))
    return not any(each.category is EngineWarning for each in caught or ())
