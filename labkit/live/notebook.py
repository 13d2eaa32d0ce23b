"""Which cell of a notebook is running."""

import sys
from typing import NamedTuple

from labkit.engines import progress


class Cell(NamedTuple):
    name: str  # its id, or its code if the notebook sends no id
    run: str  # differs each time that it is run


def running_cell() -> Cell | None:
    if not progress.in_notebook():
        return None
    request = sys.modules["IPython"].get_ipython().get_parent()
    if "code" not in request.get("content", {}):
        return None
    return Cell(request["metadata"].get("cellId") or request["content"]["code"], request["header"]["msg_id"])
