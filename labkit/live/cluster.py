"""What the frameworks share: masters and workers that can be killed, and a job that can be asked how it is."""

import json
import urllib.request
from collections.abc import Mapping
from http.client import HTTPException
from typing import Any, ClassVar

from labkit.core import BadInput
from labkit.live import parts
from labkit.live.processes import LOOPBACK, Part, Process, free_port, listens, wait_for
from labkit.live.spelling import checks_settings

MAX_WORKERS = 8
_ZOOKEEPER_TIMEOUTS = {"tickTime": 500, "maxSessionTimeout": 4000}

Job = dict[str, Any]  # the fields of Job.java


class Cluster(Part):
    _TUNED: ClassVar[Mapping[str, object]]  # timeouts that suit a run of a minute

    @checks_settings()
    def __init__(self, *, workers: int = 2, highly_available: bool = False, tuned: bool = True) -> None:
        """
        Args:
            workers: How many worker processes, up to 8.
            highly_available: Whether to add ZooKeeper and a second master.
            tuned: Whether to notice failures in seconds. If not, the timeouts are as the framework ships.
        """
        if workers not in range(1, MAX_WORKERS + 1):
            raise BadInput(f"A cluster has 1 to {MAX_WORKERS} workers, not {workers!r}.")
        self._size, self._highly_available, self._tuned = int(workers), highly_available, tuned
        self._master_count = 2 if highly_available else 1
        self._masters: list[Process] = []
        self._workers: list[Process] = []
        self._external = ""  # the address of a user's own cluster, of which nothing is started or killed

    def _timeouts(self) -> dict[str, object]:
        """All that are tuned, for the manifest."""
        if not self._tuned:
            return {}
        return {**self._TUNED, **_ZOOKEEPER_TIMEOUTS} if self._highly_available else {**self._TUNED}

    def _start_zookeeper(self) -> str:
        """Highly available masters elect their leader in it. Returns its address."""
        jars, port = parts.prepared("ZooKeeper", parts.jars, "zookeeper"), free_port()
        config = {"dataDir": "data", "clientPortAddress": LOOPBACK, "clientPort": port, "admin.enableServer": "false"}
        file = self._processes.properties("zookeeper", config | _ZOOKEEPER_TIMEOUTS if self._tuned else config)
        main = "org.apache.zookeeper.server.ZooKeeperServerMain"
        wait_for("ZooKeeper", lambda: listens(port), self._processes.java("zookeeper", [jars], main, file, heap=128))
        return f"{LOOPBACK}:{port}"

    def _own_timeouts(self) -> dict[str, str]:
        """The framework's own timeouts, as its configuration takes them."""
        return {name: str(value) for name, value in self._TUNED.items() if self._tuned}

    def _submit(self, job: Job) -> None:
        raise NotImplementedError

    def _state(self) -> str:
        """How the job is, as a phrase that follows "The job". It is "runs" if all is well."""
        raise NotImplementedError

    def _restarts(self) -> int:
        """How often the framework has restarted the job as a whole."""
        return 0

    def _kill(self, role: str) -> str:
        """Returns the victim's name. The first master is the leader."""
        victim = self._masters[0] if role == "master" else self._workers[-1]
        victim.kill()
        return victim.name


def ask(url: str, method: str = "GET") -> Any:
    """A master's JSON answer, or None if it has none just now."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(urllib.request.Request(url, method=method), timeout=2) as answer:
            return json.load(answer)
    except (OSError, ValueError, HTTPException):
        return None
