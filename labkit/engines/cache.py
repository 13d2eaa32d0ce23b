"""Step logs on disk. A file appears whole or not at all, so kernels need no lock to share them."""

import hashlib
import uuid
from contextlib import suppress
from pathlib import Path

import msgspec

from labkit.paths import cache_dir
from labkit.steplog import Emission, StepLog

FORMAT = 1


def entry(*parts: object) -> Path:
    """The file for the log that these parts determine."""
    return cache_dir() / "logs" / f"{hashlib.sha256(msgspec.msgpack.encode([FORMAT, *parts])).hexdigest()}.json"


def load(path: Path) -> StepLog | None:
    try:
        return StepLog(*msgspec.json.decode(path.read_bytes(), type=tuple[list[Emission], dict[int, int]]))
    except (OSError, ValueError, msgspec.DecodeError):  # absent or damaged: the engine runs again
        return None


def save(path: Path, log: StepLog) -> None:
    draft = path.with_suffix(f".{uuid.uuid4().hex}")
    with suppress(OSError):  # a full or read-only disk costs the cache, not the result
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(msgspec.json.encode([log.emissions, log.clocks]))
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
