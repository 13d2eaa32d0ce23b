"""The traces that come with the lab."""

from pathlib import Path

from labkit.errors import BadInput
from labkit.paths import bundled
from labkit.trace import Trace
from labkit.trace.checkouts import checkouts
from labkit.words import listing


def example_files() -> dict[str, Path]:
    return {path.stem: path for pattern in ("*.csv", "atlas/*.csv") for path in sorted(bundled("data").glob(pattern))}


def example(name: str) -> Trace:
    """A trace from the lab's `data` folder, such as the paper's `unordered`, `ordered` or `total`."""
    files = example_files()
    if name == "checkouts":
        return checkouts()
    if name not in files:
        raise BadInput(f"There is no example {name!r}. Choose {listing([*files, 'checkouts'], 'or', most=50)}.")
    return Trace.read(files[name])
