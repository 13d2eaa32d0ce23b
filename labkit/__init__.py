"""Run one trace through real stream engines, and see why their windows differ.

The names in `__all__` and the `labkit` command are public. Everything else is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from labkit.compare import Comparison
    from labkit.query import Query
    from labkit.runner import run
    from labkit.trace import Trace
    from labkit.trace.examples import example

__all__ = ["Comparison", "Query", "Trace", "example", "run"]

# Loaded on first use, so that `labkit --help` does not wait for pandas.
_MODULES = {"Comparison": "compare", "Query": "query", "Trace": "trace", "example": "trace.examples", "run": "runner"}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'labkit' has no attribute {name!r}")
    return getattr(import_module(f"labkit.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
