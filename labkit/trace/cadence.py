"""Which rows reach an engine together. A row's step is the number of that step's last row."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from labkit.errors import BadInput
from labkit.query import Duration, milliseconds, spell
from labkit.trace.options import option
from labkit.words import plural


def number_steps(batches: Any, alone: Any = False) -> tuple[int, ...]:
    """Neighbours with the same batch share a step, unless they are marked as `alone`."""
    batches = np.asarray(batches)
    last = np.flatnonzero(np.append(batches[1:] != batches[:-1], True) | alone) + 1
    return tuple(np.repeat(last, np.diff(last, prepend=0)).tolist())


def steps_by(
    rows: int, arrivals: Sequence[int], size: int | None, every: Duration | None
) -> tuple[tuple[int, ...], str]:
    """The steps, and their cadence in words."""
    if size is not None and every is not None:
        raise BadInput("Give batch_size or batch_every, not both.")
    if every is None:
        if isinstance(size, bool) or not isinstance(size, Integral) or size < 1:
            raise BadInput(f"batch_size is a whole number of rows, at least 1, not {size!r}.")
        return number_steps(np.arange(rows) // min(int(size), rows)), f"a step every {plural(int(size), 'row')}"
    if not (period := milliseconds(every, "batch_every")):
        raise BadInput("batch_every must be at least 1 ms.")
    if not arrivals:
        raise BadInput(
            f"batch_every works on arrival times, and this trace has none. Name their column with {option('arrival')}, "
            f"or use {option('batch_size')}."
        )
    return number_steps(np.asarray(arrivals) // period), f"a step every {spell(period, ' ')}"
