"""The `labkit` command. Each subcommand imports what it needs when it runs, so that --help is quick."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from labkit.commands.options import (
    ENGINE_TROUBLE,
    VIOLATIONS,
    Chart,
    Columns,
    Engines,
    Format,
    Group,
    NoCache,
    Printing,
    Window,
    command,
)

app = typer.Typer(
    help="Run one trace through real stream engines, and see why their windows differ.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.command()
@command
def run(
    *,
    source: Group,
    query: Group,
    engines: Engines = None,
    reading: Group,
    zoom: Group,
    steps: Annotated[bool, Option("--steps", help="Print the step log instead of the results.")] = False,
    verdicts: Annotated[bool, Option("--verdicts", help="Print what became of each row, and why.")] = False,
    divergences: Annotated[bool, Option("--divergences", help="Print only what differs, with causes.")] = False,
    why: Annotated[str | None, Option(metavar="KEY:START", help="Tell one window's story in each engine.")] = None,
    format: Printing = Format.table,
    chart: Chart = None,
    export: Annotated[
        Path | None, Option(metavar="DIR", help="Write a project that replays the run on the one engine named.")
    ] = None,
    no_cache: NoCache = False,
) -> int:
    """Run a trace through the engines and print their results side by side.

    Exit status: 0 done, 2 bad input, 3 an engine failed or is not installed.
    """
    from labkit.commands import inputs, run

    view = run.chosen_view(why, format.value, steps=steps, verdicts=verdicts, divergences=divergences)
    sound = run.run(
        inputs.scenario(source, query, reading, engines), zoom, view, why, format.value, chart, export, not no_cache
    )
    return 0 if sound else ENGINE_TROUBLE


@app.command()
@command
def shrink(
    *,
    source: Group,
    query: Group,
    engines: Annotated[str, Option(metavar="A,B", help="The two engines that differ.")],
    cause: Annotated[str | None, Option(metavar="AXES", help="The cause to keep. By default, the first.")] = None,
    reading: Group,
    zoom: Group,
    no_cache: NoCache = False,
) -> int:
    """Print, as a CSV trace, the few rows on which two engines still differ for the same cause.

    Exit status: 0 done, 2 bad input or no difference, 3 the real engines did not confirm it.
    """
    from labkit.commands import inputs, shrink

    confirmed = shrink.print_shrunk(inputs.scenario(source, query, reading, engines), cause, zoom, not no_cache)
    return 0 if confirmed else ENGINE_TROUBLE


@app.command()
@command
def profile(*, source: Group, reading: Group, chart: Chart = None) -> None:
    """Say how far out of order a trace is, with its ties, keys, rates and any row from the far future."""
    from labkit.commands import explore, inputs

    explore.print_profile(inputs.scenario(source, {"window": "session"}, reading, None).trace, chart)


@app.command()
@command
def sweep(
    *,
    source: Group,
    query: Group,
    delays: Annotated[str | None, Option(metavar="D,D", help="By default, ten that span the disorder.")] = None,
    completeness: Annotated[
        str | None,
        Option(metavar="SHARE", help="Also find the smallest delay that keeps this share of rows: 0.999, or 99.9%."),
    ] = None,
    engines: Engines = None,
    reading: Group,
    format: Printing = Format.table,
    chart: Chart = None,
    no_cache: NoCache = False,
) -> int:
    """For each engine and delay: the rows lost, the windows wrong, and how long results wait.

    Exit status: 0 done, 2 bad input, 3 a real engine did not confirm its smallest delay.
    """
    from labkit.commands import explore, inputs

    scenario = inputs.scenario(source, query, reading, engines)
    return (
        0 if explore.print_sweep(scenario, delays, completeness, format.value, chart, not no_cache) else ENGINE_TROUBLE
    )


@app.command()
@command
def diagnose(
    *,
    input_file: Annotated[Path, Argument(metavar="INPUT", help="The rows that the job read.")],
    output: Annotated[Path, Argument(metavar="OUTPUT", help="What it wrote: key, start, end, and count or total.")],
    window: Window = None,
    engines: Engines = None,
    column: Columns = None,
    reading: Group,
    format: Printing = Format.table,
    no_cache: NoCache = False,
) -> int:
    """Find the engine and settings that give a job's output, and name the rows that it lost.

    Exit status: 0 explained, 1 unexplained, 2 bad input.
    """
    from labkit.commands import explore, inputs

    trace = inputs.scenario({"file": input_file}, {"window": "session"}, reading, None).trace
    found = explore.print_diagnosis(
        trace, output, window, engines, inputs.columns(column), reading, format.value, not no_cache
    )
    return 0 if found else VIOLATIONS


@app.command()
@command
def check(
    *,
    expected: Annotated[Path, Argument(help="Cells: key, start, end, count, total; optionally case and topology.")],
    observed: Annotated[Path, Argument(help="What the job wrote, with the same columns.")],
    column: Columns = None,
    updates: Annotated[bool, Option("--updates", help="A cell may have several lines; the last holds.")] = False,
    spelling: Group,
    format: Printing = Format.table,
    chart: Chart = None,
) -> int:
    """Compare a job's output with what was expected, cell by cell.

    Exit status: 0 they agree, 1 there is a violation, 2 bad input.
    """
    from labkit.commands import inputs, validate

    options = {"columns": inputs.columns(column), "updates": updates, **spelling}
    return 0 if validate.print_check(expected, observed, format.value, chart, **options) else VIOLATIONS


class Study(StrEnum):
    correctness = "correctness"
    metamorphic = "metamorphic"
    scaling = "scaling"


@app.command()
@command
def study(
    *,
    name: Annotated[Study, Argument(metavar="correctness|metamorphic|scaling")],
    folder: Annotated[Path, Argument(metavar="DIR", help="For the evidence. If it is half done, the study resumes.")],
    plan: Group,
    chart: Chart = None,
) -> int:
    """Run a validation study on the real engines, and write its evidence with a manifest.

    Exit status: 0 passed, 1 failed, 2 bad input, 3 an engine failed or is not installed.
    """
    from labkit.commands.validate import print_study

    return 0 if print_study(name.value, folder, chart, **plan) else VIOLATIONS


@app.command()
@command
def roundtrip(
    file: Annotated[Path | None, Argument(metavar="[FILE]", help="Events. By default, each workload.")] = None,
) -> int:
    """Check that events come back the same from memory and from JSON Lines.

    Exit status: 0 they do, 1 they do not, 2 bad input.
    """
    from labkit.commands.validate import print_round_trips

    return 0 if print_round_trips(file) else VIOLATIONS


@app.command()
@command
def bench(
    *,
    workload: Annotated[
        str,
        Argument(
            help="latency, throughput, startup-burst, periodic-bursts, scalability, master-failure, worker-failure "
            "or job-failure."
        ),
    ],
    framework: Annotated[str, Option(metavar="A,B", help="Of flink, kafka, spark and dstreams; or all.")],
    folder: Annotated[
        Path | None,
        Option(metavar="DIR", help="For the raw results; runs that it holds are kept. By default, a new one."),
    ] = None,
    matrix: Group,
    format: Printing = Format.table,
    chart: Chart = None,
) -> None:
    """Run a workload on a real broker and cluster, once for each combination of the options. Each takes 2 minutes.

    Exit status: 0 done, whatever the job lost; 2 bad input; 3 a part failed to start or is not installed.
    """
    from labkit.commands.live import print_bench

    print_bench(workload, framework, folder, matrix, format.value, chart)


@app.command()
@command
def evaluate(
    folder: Annotated[Path, Argument(metavar="DIR", help="What `bench` wrote.")],
    format: Printing = Format.table,
    chart: Chart = None,
) -> None:
    """Work out the figures of live runs from their raw files."""
    from labkit.commands.live import print_evaluation

    print_evaluation(folder, format.value, chart)


@app.command()
@command
def publish(
    *,
    source: Group,
    kafka: Annotated[str, Option(metavar="HOST:PORT", help="The broker, such as the fraud demo's.")],
    topic: Annotated[str, Option(metavar="NAME", help="It is made if it is not there.")] = "stocks",
    append: Annotated[bool, Option("--append", help="Write to a topic that the lab did not make.")] = False,
    reading: Group,
) -> None:
    """Write a trace to a Kafka topic."""
    from labkit.commands import inputs, live

    live.publish(inputs.scenario(source, {"window": "session"}, reading, None).trace, kafka, topic, append)


@app.command()
@command
def engines(
    install: Annotated[bool, Option("--install", help="Fetch and build everything, for use offline.")] = False,
    engines: Annotated[
        str | None, Option(metavar="A,B", help="Only these. By default all seven, the paper's, and the live parts.")
    ] = None,
) -> int:
    """Show which engines are ready, and the command that mends each that is not."""
    from labkit.commands.engines import report

    return 0 if report(engines, install) or not install else ENGINE_TROUBLE


@app.command()
@command
def lab(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="Where your copies of the notebooks go.")] = Path(
        "window-lab"
    ),
) -> None:
    """Copy the notebooks to DIR, never over a changed one, and open JupyterLab."""
    from labkit.commands.lab import open_lab

    open_lab(folder)


@app.command()
@command
def reproduce(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="A new or empty folder.")] = Path("reproduction"),
    only: Annotated[
        list[str] | None, Option(metavar="NAME", help="Just this notebook: 06, or paper. Repeatable.")
    ] = None,
    parameter: Annotated[
        list[str] | None,
        Option("--parameter", "-p", metavar="NAME=VALUE", help="For notebooks that have it. Repeatable."),
    ] = None,
) -> int:
    """Execute the notebooks on the real engines, cache off, and write them with figures, tables and a manifest.

    Exit status: 0 done, 1 a notebook's claim did not hold, 2 bad input, 3 an engine failed or is not installed.
    """
    from labkit.commands.reproduce import reproduce

    errors = reproduce(folder, only or [], parameter or [])
    return ENGINE_TROUBLE if "EngineWarning" in errors else VIOLATIONS if errors else 0


@app.command()
@command
def verify(
    folder: Annotated[Path, Argument(metavar="DIR", help="What `reproduce` or `study` wrote, or a live run.")],
) -> int:
    """Check a study or a reproduction against its manifest, and a reproduction's tables against the lab's.

    Exit status: 0 all is as it should be, 1 something differs, 2 bad input.
    """
    from labkit.commands.verify import verify

    return 0 if verify(folder) else VIOLATIONS
