"""ZooKeeper, in which highly available masters elect a leader."""

from labkit.live import parts
from labkit.live.processes import LOOPBACK, Processes, free_port, listens, wait_for

ZOOKEEPER_TIMEOUTS = {"tickTime": 500, "maxSessionTimeout": 4000}


def start_zookeeper(processes: Processes, tuned: bool) -> str:
    """Returns its address."""
    path, port = [parts.prepared("ZooKeeper", lambda task: parts.jars("zookeeper", task))], free_port()
    config = {"dataDir": "data", "clientPortAddress": LOOPBACK, "clientPort": port, "admin.enableServer": "false"}
    file = processes.home("zookeeper") / "zoo.cfg"
    file.write_text("".join(f"{n}={value}\n" for n, value in (config | (ZOOKEEPER_TIMEOUTS if tuned else {})).items()))
    server = processes.java("zookeeper", path, "org.apache.zookeeper.server.ZooKeeperServerMain", file, heap=128)
    wait_for("ZooKeeper", lambda: listens(port), server)
    return f"{LOOPBACK}:{port}"
