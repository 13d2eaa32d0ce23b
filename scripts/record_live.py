"""Writes data/live.jsonl from the folder of a whole `make test-live`, which the one argument names."""

import sys
from pathlib import Path

import msgspec

from labkit.live import recordings
from labkit.live.evaluation import evaluation
from labkit.live.raw import Raw

if __name__ == "__main__":
    folders = sorted(path.parent for path in Path(sys.argv[1]).glob("*-tumbling-*/manifest.json"))
    runs = [evaluation(Raw.read(folder), folder) for folder in folders]
    for run in runs:
        run.manifest.outputs = {}  # the raw files are not kept
    recordings.FILE.write_bytes(msgspec.json.Encoder().encode_lines(runs))
