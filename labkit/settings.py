"""Settings for a whole notebook, so that its cells need not repeat them."""

import os
from dataclasses import dataclass

from labkit.errors import BadInput
from labkit.words import listing

SOURCES = ("engine", "auto", "recording", "model")


@dataclass
class Settings:
    source: str = "engine"
    cache: bool = True


SETTINGS = Settings()


def configure(*, source: str = "engine", cache: bool = True) -> None:
    """Choose where results come from, for every later call in this process. Tables and charts always say which.

    Args:
        source: `"engine"` runs the real engines. `"model"` runs their models instead. `"recording"` uses the results
            recorded in the lab's `data` folder, and models for any other run. `"auto"` runs each real engine that is
            available and is `"recording"` for the rest; the variable `LABKIT_AUTO` can name a source for it instead.
        cache: `False` turns the disk cache off, whatever a call asks for.
    """
    if source == "auto":
        source = os.environ.get("LABKIT_AUTO") or source
    if source not in SOURCES:
        raise BadInput(f"The source is {listing(map(repr, SOURCES), 'or')}, not {source!r}.")
    SETTINGS.source, SETTINGS.cache = source, bool(cache)
