"""What the tests of real brokers and clusters share."""

import threading
from contextlib import contextmanager, suppress

import psutil

EXACT = {"lost": 0, "duplicated": 0, "wrong": 0, "unfinished": 0}


def verdicts(line):
    assert line["expected"] > 500
    return {name: line[name] for name in EXACT}


def listening(processes):
    found = set()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            found |= {
                each.laddr for each in process.net_connections() if each.status != "ESTABLISHED" and not each.raddr
            }
    return found


@contextmanager
def only_on_loopback():
    """Also, that what was started has ended."""
    before, hosts, done = set(psutil.Process().children(recursive=True)), set(), threading.Event()

    def started():
        return set(psutil.Process().children(recursive=True)) - before

    def watch():
        while not done.wait(3):
            hosts.update(address.ip for address in listening(started()))

    threading.Thread(target=watch).start()
    try:
        yield
    finally:
        done.set()
    assert hosts <= {"127.0.0.1", "::ffff:127.0.0.1"}, hosts
    assert not started(), [process.cmdline()[-3:] for process in started()]
