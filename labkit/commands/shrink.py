"""`labkit shrink`: the small trace goes to stdout, and what it shows to stderr."""

import warnings

from labkit.commands.options import Group
from labkit.commands.outputs import note, print_csv
from labkit.commands.run import zoomed
from labkit.compare.comparison import Comparison
from labkit.compare.zoom import Zoom
from labkit.engines.choice import choose
from labkit.errors import BadInput, EngineWarning
from labkit.runner import checked, modelled
from labkit.scenario import Scenario
from labkit.search.shrink import shrink


def print_shrunk(scenario: Scenario, cause: str | None, zoom: Group, cache: bool) -> bool:
    """Returns whether the engines bore the models out."""
    trace, query, engines = scenario
    if len(engines) != 2:
        raise BadInput(f"Name two different engines, as in --engines flink,spark, not {','.join(engines)!r}.")
    view = None
    if any(each is not None for each in zoom.values()):
        if cause:
            raise BadInput("Give --cause or a zoom, not both.")
        view = zoomed(
            Comparison(trace, query, [modelled(c, trace, checked(trace, query)) for c in choose(engines)]), zoom
        )
    a, b = engines
    with warnings.catch_warnings(record=True, action="always", category=EngineWarning) as caught:
        small = (
            view.shrink(a, b, cache=cache)
            if isinstance(view, Zoom)
            else shrink(trace, query, a, b, cause=cause, cache=cache)
        )
    print_csv(small.to_frame())
    note("\n".join(small.notes))
    return not any(each.category is EngineWarning for each in caught or ())
