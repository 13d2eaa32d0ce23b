"""The `labkit` command. Each subcommand imports what it needs when it runs, so that --help is quick."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from labkit.errors import BadInput, EngineWarning

VIOLATIONS, BAD_INPUT, ENGINE_TROUBLE = 1, 2, 3

app = typer.Typer(
    help="Run one trace through real stream engines, and see why their windows differ.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


class Mode(StrEnum):
    ordered = "ordered"
    unordered = "unordered"
    total = "total"


class Report(StrEnum):
    final = "final"
    transient = "transient"


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


File = Annotated[Path | None, Argument(metavar="[FILE]", help="A CSV trace, or a .toml scenario.", show_default=False)]
Input = Annotated[Path | None, Option("--input", "-i", metavar="FILE", help="The same as FILE.")]
PaperTrace = Annotated[Mode | None, Option("--mode", "-m", help="One of the paper's three traces.")]
Example = Annotated[str | None, Option(metavar="NAME", help="A trace that comes with the lab.")]
Window = Annotated[
    str | None,
    Option(
        "--window", "-w", metavar="WINDOW", help="tumbling:SIZE, hopping:SIZE/SLIDE, session:GAP or difference:SIZE."
    ),
]
Delay = Annotated[str | None, Option(metavar="D", help="How far the watermark trails: ms, or 10s, 5min, 1h, 1d.")]
Lateness = Annotated[str | None, Option(metavar="D", help="How long a window still takes rows after it fired.")]
Offset = Annotated[str | None, Option(metavar="D", help="Shifts the grid of a tumbling or hopping window.")]
Reporting = Annotated[Report | None, Option(help="Results when windows close, or on every update.")]
NoFlush = Annotated[bool, Option("--no-flush", help="Hide the last step, which closes every window.")]
Column = Annotated[str | None, Option(metavar="COL", help="The column to read this from.")]
TickKey = Annotated[str | None, Option(metavar="K", help="Rows with this key are ticks, like those with none.")]
NoCache = Annotated[bool, Option("--no-cache", help="Run the engines even if the result is on disk.")]


@contextmanager
def _reporting_errors() -> Iterator[None]:
    """Bad input is one line and status 2. Engines' troubles are printed as notes, so they need no warning."""
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        with warnings.catch_warnings(action="ignore", category=EngineWarning):
            yield
    except BadInput as error:
        print(f"Error: {error}", file=sys.stderr)
        raise typer.Exit(BAD_INPUT) from None


def _settings(
    window: str | None,
    delay: str | None,
    lateness: str | None,
    offset: str | None,
    report: Report | None,
    no_flush: bool,
) -> dict[str, object]:
    durations = {"delay": delay, "lateness": lateness, "offset": offset}
    return {"window": window, **durations, "report": report and report.value, "flush": False if no_flush else None}


@app.command()
def run(
    file: File = None,
    window: Window = None,
    input_file: Input = None,
    mode: PaperTrace = None,
    example: Example = None,
    delay: Delay = None,
    lateness: Lateness = None,
    offset: Offset = None,
    report: Reporting = None,
    no_flush: NoFlush = False,
    engines: Annotated[
        str | None,
        Option(
            metavar="A,B",
            help="Each is name[@version][:option=value]...; also 'paper', and models such as flink-model.",
        ),
    ] = None,
    time: Column = None,
    key: Column = None,
    value: Column = None,
    tick_key: TickKey = None,
    steps: Annotated[bool, Option("--steps", help="Print the step log instead of the results.")] = False,
    verdicts: Annotated[bool, Option("--verdicts", help="Print what became of each row, and why.")] = False,
    divergences: Annotated[bool, Option("--divergences", help="Print only what differs, with causes.")] = False,
    why: Annotated[str | None, Option(metavar="KEY:START", help="Tell one window's story in each engine.")] = None,
    format: Annotated[Format, Option(help="How to print.")] = Format.table,
    chart: Annotated[
        Path | None, Option(metavar="FILE", help="Save both timelines as .svg, .pdf, .png or .html.")
    ] = None,
    no_cache: NoCache = False,
) -> None:
    """Run a trace through the engines and print their results side by side.

    Exit status: 0 done, 2 bad input, 3 an engine failed or is not installed.
    """
    with _reporting_errors():
        import labkit as lk
        from labkit.commands import run as command

        settings = _settings(window, delay, lateness, offset, report, no_flush)
        view = command.chosen_view(why, format.value, steps=steps, verdicts=verdicts, divergences=divergences)
        command.check_chart(chart)
        trace, query, saved = command.read(
            [file, input_file], [mode, example], settings, time=time, key=key, value=value, tick_key=tick_key
        )
        comparison = lk.run(trace, query, engines=saved if engines is None else engines, cache=not no_cache)
        command.show(comparison, format.value, view, why)
        command.save_chart(comparison, chart)
    raise typer.Exit(ENGINE_TROUBLE if comparison.status["state"].isin(["unavailable", "failed"]).any() else 0)


@app.command()
def shrink(
    engines: Annotated[str, Option(metavar="A,B", help="The two engines that differ.")],
    file: File = None,
    window: Window = None,
    input_file: Input = None,
    mode: PaperTrace = None,
    example: Example = None,
    cause: Annotated[str | None, Option(metavar="AXES", help="The cause to keep. By default, the first.")] = None,
    delay: Delay = None,
    lateness: Lateness = None,
    offset: Offset = None,
    report: Reporting = None,
    no_flush: NoFlush = False,
    time: Column = None,
    key: Column = None,
    value: Column = None,
    tick_key: TickKey = None,
    no_cache: NoCache = False,
) -> None:
    """Print, as a CSV trace, the few rows on which two engines still differ for the same cause.

    Exit status: 0 done, 2 bad input or no difference, 3 the real engines did not confirm it.
    """
    with _reporting_errors():
        from labkit.commands.run import read
        from labkit.commands.shrink import print_shrunk

        settings = _settings(window, delay, lateness, offset, report, no_flush)
        trace, query, _ = read(
            [file, input_file], [mode, example], settings, time=time, key=key, value=value, tick_key=tick_key
        )
        confirmed = print_shrunk(trace, query, engines, cause, not no_cache)
    raise typer.Exit(0 if confirmed else ENGINE_TROUBLE)


@app.command()
def engines(
    install: Annotated[bool, Option("--install", help="Fetch and build everything, for use offline.")] = False,
    engines: Annotated[
        str | None, Option(metavar="A,B", help="Only these. By default, all seven and the paper's versions.")
    ] = None,
) -> None:
    """Show which engines are ready, and the command that mends each that is not."""
    with _reporting_errors():
        from labkit.commands.engines import report

        ready = report(engines, install)
    raise typer.Exit(ENGINE_TROUBLE if install and not ready else 0)


@app.command()
def lab(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="Where your copies of the notebooks go.")] = Path(
        "window-lab"
    ),
) -> None:
    """Copy the notebooks to DIR, never over a changed one, and open JupyterLab."""
    with _reporting_errors():
        from labkit.commands.lab import open_lab

        open_lab(folder)


@app.command()
def reproduce(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="A new or empty folder.")] = Path("reproduction"),
    only: Annotated[
        list[str] | None, Option(metavar="NAME", help="Just this notebook: 06, or paper. Repeatable.")
    ] = None,
    parameter: Annotated[
        list[str] | None,
        Option("--parameter", "-p", metavar="NAME=VALUE", help="For notebooks that have it. Repeatable."),
    ] = None,
) -> None:
    """Execute the notebooks on the real engines, cache off, and write them with figures, tables and a manifest.

    Exit status: 0 done, 1 a notebook's claim did not hold, 2 bad input, 3 an engine failed or is not installed.
    """
    with _reporting_errors():
        from labkit.commands.reproduce import reproduce

        errors = reproduce(folder, only or [], parameter or [])
    raise typer.Exit(ENGINE_TROUBLE if "EngineWarning" in errors else VIOLATIONS if errors else 0)


@app.command()
def verify(folder: Annotated[Path, Argument(metavar="DIR", help="What `labkit reproduce` wrote.")]) -> None:
    """Check a reproduction against its manifest, and its tables against those that come with the lab.

    Exit status: 0 all is as it should be, 1 something differs, 2 bad input.
    """
    with _reporting_errors():
        from labkit.commands.verify import verify

        sound = verify(folder)
    raise typer.Exit(0 if sound else VIOLATIONS)
