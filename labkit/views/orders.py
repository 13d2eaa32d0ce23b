"""Outcomes over arrival orders: a bar for each, by engine."""

from collections.abc import Mapping, Sequence

import pandas as pd

from labkit.core import BadInput, Query, plural, printable
from labkit.drawing.theme import Mark, text_width, used
from labkit.model import Outcome
from labkit.views.figure import Figure, canvas, figure, legend

SHOWN = 4
LINE, NAMES, BAR = 20, 150, 150  # pixels
_LEGEND = {"confirmed": "confirmed on the real engine, for one such order", "predicted": "from the model alone"}


def orders_chart(outcomes: pd.DataFrame, query: Query, engines: Mapping[str, Outcome], notes: Sequence[str]) -> Figure:
    if outcomes.empty:
        raise BadInput(" ".join(["No engine ran, so there is nothing to draw.", *notes[1:]]))
    several_keys = len({result[0] for results in outcomes["results"] for result in results}) > 1
    marks: list[Mark] = []
    top, tops = 0, []
    for engine, own in outcomes.groupby("engine", sort=False):
        outcome = engines[str(engine)]
        bars = []
        for line in own.head(SHOWN).to_dict("records"):
            results = []
            for key, start, end, count, _ in line["results"]:
                result = f"{outcome.rules.windowing.label(start, end)} = {count}"
                results.append(f"{printable(key, 12)} {result}" if several_keys else result)
            style = "confirmed" if line["source"] != "model" else "predicted"
            bars.append((style, line["share"], ",  ".join(results) or "no result"))
        if rest := len(own) - len(bars):
            bars.append(("predicted", own["share"].iloc[SHOWN:].sum(), plural(rest, "other outcome")))
        tops.append(top)
        heading = [*outcome.heading, plural(len(own), "outcome")]
        for at, text in enumerate(heading):
            marks.append({"mark": "note" if at else "column left", "x": 0, "y": top + 15 + 15 * at, "text": text})
        for at, (style, share, text) in enumerate(bars):
            y, end = top + 15 + LINE * at, NAMES + max(BAR * share, 1)
            percent = f"{share:.0%}" if share >= 0.01 else "<1%"
            marks += [
                {"mark": style, "x": NAMES, "x2": end, "y": y - 6, "y2": y + 6},
                {"mark": "note", "x": end + 5, "y": y, "text": percent},
                {"mark": "plain", "x": NAMES + BAR + 44, "y": y, "text": printable(text, 92), "tip": text},
            ]
        top += 10 + max(LINE * len(bars), 15 * len(heading) + 4)
    width = max(560, *(mark["x"] + text_width(mark.get("text", "")) for mark in marks))
    marks += ({"mark": "separator", "x": 0, "x2": width, "y": y, "y2": y} for y in tops)
    key_chart, key_marks = legend("orders key", used(_LEGEND, marks), width)
    parts, data = [canvas("bars", marks, width, top), key_chart], {"bars": marks, "orders key": key_marks}
    return figure(parts, data, f"The same rows in other orders: {query}", notes, width)
