"""From a command's options to a trace, a query and engines."""

from dataclasses import replace
from pathlib import Path

from labkit.api.scenario import Scenario
from labkit.api.trace import Trace, example
from labkit.cli.options import Group
from labkit.cli.outputs import note
from labkit.core import MAIN, BadInput, Query
from labkit.engines.choice import choose
from labkit.readers.options import Options
from labkit.readers.when import read_time

_FOR_ANY_TRACE = ("batch_size", "batch_every", "zone")


def scenario(source: Group, query: Group, reading: Group, engines: str | None) -> Scenario:
    """Options that are given override a saved scenario's own."""
    given = [each for each in source.values() if each is not None]
    if len(given) != 1:
        raise BadInput("Name one trace: FILE, --input FILE, --mode ordered|unordered|total or --example NAME.")
    (name,), saved = given, MAIN
    settings = {setting: value for setting, value in query.items() if value is not None}
    settings |= {"flush": False} if settings.pop("no_flush", False) else {}
    is_scenario = isinstance(name, Path) and name.suffix.lower() == ".toml"
    if not is_scenario and "window" not in settings:
        raise BadInput("Name a window with -w, as in -w tumbling:10s.")

    if isinstance(name, Path) and not is_scenario:
        asked, trace = Query(**settings), Trace.read(name, **reading)
    else:
        if misplaced := [each for each, value in reading.items() if value is not None and each not in _FOR_ANY_TRACE]:
            raise BadInput(f"--{misplaced[0].replace('_', '-')} is for a file of rows, not an example or a scenario.")
        trace, asked, saved = Scenario.read(name) if is_scenario else (example(str(name)), Query(**settings), saved)  # type: ignore[assignment]
        options = Options(**reading)
        asked, trace = asked.but(**settings), replace(trace, zone=options.zone or trace.zone)
        trace = trace.batched(options.batch_size, options.batch_every)
    note(" ".join([f"Read {trace.summary()}.", *trace.notes]))
    return Scenario(trace, asked, saved if engines is None else tuple(engine.name for engine in choose(engines)))


def trace(source: Group, reading: Group) -> Trace:
    """For a command that has no use for a window."""
    return scenario(source, {"window": "session"}, reading, None).trace


def columns(pairs: list[str] | None) -> dict[str, list[str]]:
    if odd := [pair for pair in pairs or () if "=" not in pair]:
        raise BadInput(f"Write --column as ROLE=COL, as in count=n, not {odd[0]!r}.")
    names: dict[str, list[str]] = {}
    for role, name in (pair.split("=", 1) for pair in pairs or ()):
        names.setdefault(role, []).append(name)
    return names


def window(why: str, trace: Trace) -> tuple[str, int]:
    """From `KEY:START`, in which a key and a date may both hold colons."""
    key = max((key for key in trace.key_names if why.startswith(f"{key}:")), key=len, default=why.partition(":")[0])
    return key, read_time(why[len(key) + 1 :], trace.when, "The start in --why KEY:START")
