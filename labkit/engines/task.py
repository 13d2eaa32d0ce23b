"""What a caller and a worker's thread share about one piece of work."""

import threading
from dataclasses import dataclass, field


class Unavailable(Exception):
    """An engine cannot start on this machine. The message names the command that mends it."""


class Failed(Exception):
    """An engine crashed, hung or was killed."""


class Aborted(Exception):
    """The caller was interrupted."""


@dataclass
class Task:
    phase: str = "waiting"
    step: int = 0
    warning: str = ""  # that it will be slow
    aborted: threading.Event = field(default_factory=threading.Event)

    def check(self) -> None:
        if self.aborted.is_set():
            raise Aborted
