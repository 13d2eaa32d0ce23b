"""Writes the project: the very driver and pipeline that ran, the rows, what came out, and a test."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING
from urllib.parse import quote

from labkit.engines.choice import Choice, choose_one
from labkit.engines.drivers import JavaDriver, PythonDriver
from labkit.engines.protocol import wire_query, wire_rows
from labkit.errors import BadInput
from labkit.steplog import Outcome, remarks
from labkit.words import listing, plural

if TYPE_CHECKING:
    from labkit.compare.comparison import Comparison

_TEMPLATES = Path(__file__).parent / "templates"
_DEPENDENCY = """    <dependency>
      <groupId>{}</groupId>
      <artifactId>{}</artifactId>
      <version>${{engine.version}}</version>
    </dependency>"""
_WORKERS_ONLY = {"Worker.java", "serve.py", "tether.py", "tuned.py", "QuietFileSystem.java"}

Files = dict[str, str]


def export(run: Comparison, engine: str, folder: str | os.PathLike[str] | None) -> Path:
    outcome, choice = _chosen(run, engine)
    trace, driver = run.trace, choice.engine.driver
    # No key can then break a line of CSV, run in a spreadsheet, or be taken for a tick.
    names = {
        key: re.sub("^(-|t(?=ick$))", lambda m: f"%{ord(m[0]):02X}", quote(key, safe="")) for key in trace.key_names
    }
    settings = wire_query(trace, outcome.rules, choice.switches)
    files, facts = (
        _java(driver, choice, settings) if isinstance(driver, JavaDriver) else _python(driver, choice, settings)
    )
    files["rows.csv"] = wire_rows(trace, outcome.rules, names).decode()
    files["expected.csv"] = "step,start,end,key,count,total\n" + "".join(
        f"{e.step},{e.start},{e.end},{names[e.key]},{',' if e.retracts else f'{len(e.rows)},{e.units}'}\n"
        for e in outcome.log.emissions
    )
    files["README.md"] = _filled(
        "README.md",
        title=outcome.title,
        version=choice.version,
        query=", ".join([str(run.query.but(flush=True)), *outcome.options]),
        rows=plural(len(trace), "row"),
        cadence=trace.cadence,
        source="as a model of the engine predicted it" if outcome.source == "model" else "as the engine gave it",
        factor=f"{10**trace.scale:,}",
        **facts,
    )
    return _write(files, Path(f"replay-{choice.name}" if folder is None else folder).expanduser())


def _chosen(run: Comparison, engine: str) -> tuple[Outcome, Choice]:
    if engine not in run._outcomes:
        raise BadInput(f"This run has no engine {engine!r}. It has {listing(map(repr, run._outcomes))}.")
    outcome = run._outcomes[engine]
    if outcome.title == engine or (choice := choose_one(engine)).is_model:
        raise BadInput(f"{engine} is a model, so it has no code to export. Run a real engine.")
    if outcome.state != "ok":
        raise BadInput(f"There is no result to assert. {remarks([outcome])[0]}")
    return outcome, choice


def _sources(choice: Choice) -> list[Path]:
    sources = choice.engine.driver.sources(choice.version)
    return [path for path in sources if path.name not in _WORKERS_ONLY and not path.stem.lower().endswith("validate")]


def _java(driver: JavaDriver, choice: Choice, settings: Mapping[str, object]) -> tuple[Files, Files]:
    def literal(setting: object) -> str:
        if isinstance(setting, dict):
            return f"Map.of({', '.join(json.dumps(word) for pair in setting.items() for word in pair)})"
        return json.dumps(setting) + "L" * (isinstance(setting, int) and setting >= 2**31)

    files = {f"src/main/java/{path.name}": _text(path) for path in _sources(choice) if path.name != "Replies.java"}
    lines = "\n".join(f"    query.{name} = {literal(setting)};" for name, setting in settings.items())
    files[test := "src/test/java/ReplayTest.java"] = _filled("ReplayTest.java", settings=lines, driver=driver.entry())
    dependencies = "\n".join(_DEPENDENCY.format(driver.group, artifact) for artifact in driver.artifacts)
    files["pom.xml"] = _filled("pom.xml", version=choice.version, dependencies=dependencies)
    pipeline = f"src/main/java/{driver.entry('pipeline')}.java"
    return files, {"needs": "JDK 17 and Maven", "commands": "mvn test", "pipeline": pipeline, "test": test}


def _python(driver: PythonDriver, choice: Choice, settings: Mapping[str, object]) -> tuple[Files, Files]:
    folder = f"{driver.folder}_job"
    files = {
        f"{'java' if path.suffix == '.java' else folder}/{path.name}": _text(path).replace("from ..common.", "from .")
        for path in _sources(choice)
    }
    lines = "\n".join(f"    {name}={setting!r}," for name, setting in settings.items())
    files["test_replay.py"] = _filled("replay.py.txt", folder=folder, settings=lines)
    files["requirements.txt"] = f"{driver.package}=={choice.version}\n"
    commands = ["pip install -r requirements.txt", "python test_replay.py"]
    if any(name.endswith(".java") for name in files):
        files["compile.py"] = _filled("compile.py.txt")
        commands.insert(1, "python compile.py")
    needs = "Python 3.11" + " and JDK 17" * bool(driver.jars)
    return files, {
        "needs": needs,
        "commands": "\n".join(commands),
        "pipeline": f"{folder}/pipeline.py",
        "test": "test_replay.py",
    }


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def _filled(template: str, **words: str) -> str:
    return Template(_text(_TEMPLATES / template)).substitute(words)


def _write(files: Files, folder: Path) -> Path:
    try:
        if folder.exists() and any(folder.iterdir()):
            raise BadInput(f"{folder} is not empty. Name a new folder, so that nothing is overwritten.")
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(text.encode())
    except OSError as error:
        raise BadInput(f"Cannot write to {folder}: {error.strerror}.") from None
    return folder
