"""From a command's options to a trace, a query and engines."""

from dataclasses import replace
from pathlib import Path

from labkit.commands.options import Group
from labkit.commands.outputs import note
from labkit.engines.catalog import MAIN
from labkit.engines.choice import choose
from labkit.errors import BadInput
from labkit.query import Query
from labkit.scenario import Scenario
from labkit.trace import Trace
from labkit.trace.examples import example
from labkit.trace.options import Options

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
    return Scenario(trace, asked, saved if engines is None else tuple(choice.asked for choice in choose(engines)))


def columns(pairs: list[str] | None) -> dict[str, list[str]]:
    if odd := [pair for pair in pairs or () if "=" not in pair]:
        raise BadInput(f"Write --column as ROLE=COL, as in count=n, not {odd[0]!r}.")
    names: dict[str, list[str]] = {}
    for role, name in (pair.split("=", 1) for pair in pairs or ()):
        names.setdefault(role, []).append(name)
    return names
