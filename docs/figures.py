"""Draws the pictures in this folder from real runs."""

from pathlib import Path

import labkit as lk

HERE = Path(__file__).parent

lk.run(lk.example("unordered"), "session:10").lifecycle_chart().save(HERE / "lifecycle.svg")
