"""`labkit bench`, `evaluate` and `publish`."""

import shlex
from datetime import datetime
from pathlib import Path
from typing import Any

from labkit import live
from labkit.commands.outputs import check_chart, note, print_csv, print_json, save_chart
from labkit.live.report import Report
from labkit.trace import Trace
from labkit.words import plural

_PLURALS = {"pipeline": "pipelines", "rate": "rates", "guarantee": "guarantees"}


def print_bench(
    workload: str, frameworks: str, folder: Path | None, options: dict[str, Any], format: str, chart: Path | None
) -> None:
    check_chart(chart)
    folder = folder or Path(f"{workload}-{datetime.now():%Y%m%d-%H%M%S}")
    settings = {_PLURALS.get(name, name): value for name, value in options.items() if value is not None}
    try:
        report = live.bench(workload, frameworks, folder=folder, **settings)
    except KeyboardInterrupt:
        note(f"\nStopped. To resume, run the same command with --folder {shlex.quote(str(folder))}")
        raise
    _print(report, format, chart)
    if len(report.figures) and folder.is_dir():
        note(f"The raw results are in {folder}. To see this again: labkit evaluate {shlex.quote(str(folder))}")


def print_evaluation(folder: Path, format: str, chart: Path | None) -> None:
    check_chart(chart)
    _print(live.evaluate(folder), format, chart)


def publish(trace: Trace, address: str, topic: str, append: bool) -> None:
    live.publish(trace, address, topic, append=append)
    note(f"Published {plural(len(trace), 'row')} to {topic}.")


def _print(report: Report, format: str, chart: Path | None) -> None:
    if format == "json":
        figures = [
            {name: cell for name, cell in line.items() if cell == cell} for line in report.figures.to_dict("records")
        ]
        print_json(
            figures=figures, rungs=report.rungs, events=report.events, series=report.series, skipped=report.skipped
        )
    elif format == "csv":
        print_csv(report.figures)
        for why in report.skipped:
            note(why)
    else:
        print(report)
    if chart and len(report.figures):
        save_chart(report.chart(), chart)
    elif chart:
        note(f"Nothing ran, so {chart} was not written.")
