"""Run one trace through real stream engines, and see why their windows differ.

The names in `__all__` and the `labkit` command are public. Everything else is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from labkit.compare.comparison import Comparison
    from labkit.explore.diagnose import diagnose
    from labkit.explore.sweep import sweep
    from labkit.lab.lab import Lab
    from labkit.model.profile import Profile
    from labkit.query import Query
    from labkit.runner import run
    from labkit.search.find import find_divergence
    from labkit.search.orders import arrival_orders
    from labkit.search.shrink import shrink
    from labkit.settings import configure
    from labkit.survey.atlas import atlas
    from labkit.trace import Trace
    from labkit.trace.examples import example

__all__ = [
    "Comparison",
    "Lab",
    "Profile",
    "Query",
    "Trace",
    "arrival_orders",
    "atlas",
    "configure",
    "diagnose",
    "example",
    "find_divergence",
    "run",
    "shrink",
    "sweep",
]

# Loaded on first use, so that `labkit --help` does not wait for pandas.
_MODULES = {
    "Comparison": "compare.comparison",
    "Lab": "lab.lab",
    "Profile": "model.profile",
    "Query": "query",
    "Trace": "trace",
    "arrival_orders": "search.orders",
    "atlas": "survey.atlas",
    "configure": "settings",
    "diagnose": "explore.diagnose",
    "example": "trace.examples",
    "find_divergence": "search.find",
    "run": "runner",
    "shrink": "search.shrink",
    "sweep": "explore.sweep",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'labkit' has no attribute {name!r}")
    return getattr(import_module(f"labkit.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
