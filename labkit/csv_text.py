"""Tables as CSV that a spreadsheet shows as text."""

import csv
import re

import pandas as pd

_FORMULA = re.compile(r"(?![-+]?[0-9.]+$)\s*[-+=@]")


def flat(frame: pd.DataFrame) -> pd.DataFrame:
    """With `rows` as numbers with spaces between."""
    if "rows" not in frame:
        return frame
    return frame.assign(rows=frame["rows"].map(lambda rows: " ".join(map(str, rows)), na_action="ignore"))


def formulas(frame: pd.DataFrame) -> set[str]:
    return {key for key in _keys(frame) if _FORMULA.match(key)}


def as_csv(frame: pd.DataFrame, *, guard: bool = True) -> str:
    """With `guard`, a key that a spreadsheet would run gets an apostrophe in front."""
    if guard and (keys := formulas(frame)):
        frame = frame.replace({"key": {key: f"'{key}" for key in keys}})
    if any(key != key.strip() or "\r" in key for key in _keys(frame)):  # these survive only inside quotes
        return flat(frame).to_csv(index=False, lineterminator="\n", quoting=csv.QUOTE_ALL)
    return flat(frame).to_csv(index=False, lineterminator="\n")


def _keys(frame: pd.DataFrame) -> set[str]:
    return set(frame["key"].dropna()) if "key" in frame else set()
