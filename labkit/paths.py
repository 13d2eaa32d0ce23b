"""Where labkit's own files are."""

import os
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).parent


def bundled(folder: str) -> Path:
    """`data` or `notebooks`: inside the package in a wheel, beside it in a checkout."""
    inside = _PACKAGE / folder
    return inside if inside.is_dir() else _PACKAGE.parent / folder


def cache_dir() -> Path:
    """Holds jars, compiled drivers and step logs. Everything in it can be made again."""
    return Path(os.environ.get("LABKIT_CACHE") or platformdirs.user_cache_dir("labkit", appauthor=False)).absolute()
