"""A comparison as what the page draws. The marks are those of the charts."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from labkit.charts import divergence, lifecycle, theme
from labkit.charts.axis import TimeAxis
from labkit.charts.figure import Mark
from labkit.compare import table
from labkit.compare.comparison import Comparison
from labkit.dates import MS
from labkit.engines.choice import Choice
from labkit.errors import BadInput
from labkit.lab.narration import narration

VIEWS = ("lifecycles", "divergences", "results", "code")


def picture(run: Comparison, views: Sequence[str], keys: Iterable[str], width: int) -> dict[str, Any]:
    """Only these views and keys are worked out, so that an edit pays for nothing that is out of sight."""
    drawn: dict[str, Any] = {
        "title": f"{run._title}: {table.summary(run)}",
        "rows": len(run.trace),
        "keys": busiest(run)[:50],
        "steps": [*run.trace.step_numbers, *[run.trace.flush_step] * run.query.flush],
        "rowHeight": 26 if lifecycle.has_lanes(run.query) else 21,
        "narration": {outcome.engine: narration(run, outcome) for outcome in run._with_output()},
        "remarks": run._remarks(),
    }
    try:
        if "lifecycles" in views:
            drawn["lifecycles"] = {key: _lifecycles(run, key, width, drawn["rowHeight"]) for key in keys}
        if "divergences" in views:
            drawn["divergences"] = _divergences(run, width)
    except BadInput as error:
        drawn["refusal"] = str(error)
    if "results" in views:
        drawn["results"] = table.as_html(table.side_by_side(run, remarks=False))
    return drawn


def busiest(run: Comparison) -> list[str]:
    return [key for key, _ in Counter(run.trace.keys).most_common() if key]


def styles() -> dict[str, Any]:
    """The charts' theme, with its colours as CSS variables that a dark theme can set."""
    names = {"white": "paper", **{getattr(theme, name): name.lower() for name in theme.COLOURS}}
    return {
        mark: {key: f"var(--{names[v]})" if isinstance(v, str) and v in names else v for key, v in style.items()}
        for mark, style in theme.MARKS.items()
    }


def code(choices: Iterable[Choice]) -> dict[str, str]:
    """By engine: the pipeline that its driver runs."""
    return {
        choice.asked: source.read_text(encoding="utf-8")
        for choice in choices
        if not choice.is_model
        for source in choice.engine.driver.sources(choice.version)
        if source.stem.lower().endswith("pipeline")
    }


def _editor_width(run: Comparison) -> int:
    """In pixels, as lab.css lays it out."""
    time = 14 + 7 * max(3, len(str(max(run.trace.times))) + 8 * bool(run.trace.zone))
    key = max(7 * min(max(map(len, run.trace.keys)), 8) - 28, 0)
    value = max(7 * min(len(str(run.trace.amount(max(run.trace.units)))), 10) - 28, 0)
    return 140 + time + key + value + 54 * bool(run.trace.partitions) + max(time, 42) * bool(run.trace.arrivals)


def _lifecycles(run: Comparison, key: str, width: int, row_height: int) -> dict[str, Any]:
    panel_width = min(max((width - _editor_width(run) - 20) // len(run._drawn()) - 8, 120), 420)
    panels = lifecycle.panels_of(run, [key], range(1, run.trace.flush_step + run.query.flush), panel_width, row_height)
    frame = panels[0].frame
    drawn = [{"engine": p.outcome.engine, "losses": lifecycle.losses(p), "marks": p.marks()} for p in panels]
    used = [mark for panel in drawn for mark in panel["marks"]]
    return {
        "axis": _axis(frame.time),
        "top": frame.top,
        "height": frame.height,
        "panels": drawn,
        "legend": _legend(lifecycle.LEGEND, used),  # type: ignore[arg-type]
        "notes": lifecycle.lane_note(run.query)
        + [f"{table.FLAG} Suspect: see Results."] * any(p.facts.flagged for p in panels),
    }


def _divergences(run: Comparison, width: int) -> dict[str, Any]:
    layout = divergence.layout(run, None, max(width - 300 - 86 * len(run._ran), 150))
    shown = table.page(run._groups, run._ran, table.MAX_LINES)[0]
    reasons = [
        sentence for group in shown if group.outliers(run._ran) for sentence in run._explainer.account(group).sentences
    ]
    marks = {"spans": layout.spans, "cells": layout.cells, "height": layout.height, "notes": [*layout.notes, *reasons]}
    return {"axis": _axis(layout.time), **marks, "legend": _legend(divergence.LEGEND, [*layout.spans, *layout.cells])}


def _legend(entries: Mapping[str, str], marks: Iterable[Mark]) -> list[tuple[str, str]]:
    used = {mark["mark"] for mark in marks}
    return [(name, meaning) for name, meaning in entries.items() if name in used]


def _axis(time: TimeAxis) -> dict[str, Any]:
    low, high = time.x(time.low), time.x(time.high)
    return {
        "low": low,
        "high": high,
        "width": time.width,
        "ticks": time.ticks(),
        "title": time.title,
        "ahead": at.utcoffset() // MS if (at := time.when.moment(time.low)) else None,  # type: ignore[operator]
        "ms": [time.low, time.high],
    }
