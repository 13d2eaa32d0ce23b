"""Ties processes to their parent. As a script, runs a command that ends when stdin closes.

Stdin closes when the parent ends, however it ends and on every system, so this holds after `kill -9` too.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress

import psutil


def descendants(process: psutil.Process) -> list[psutil.Process]:
    try:
        return process.children(recursive=True)
    except psutil.NoSuchProcess:
        return []


def kill(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _watch() -> None:
    os.read(0, 1)
    kill(descendants(psutil.Process()))


if __name__ == "__main__":
    tool = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL)
    threading.Thread(target=_watch, daemon=True).start()
    sys.exit(tool.wait())
