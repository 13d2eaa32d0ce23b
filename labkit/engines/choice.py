"""Reads `name[@version][:option=value]...`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from labkit.engines.catalog import ENGINES, PAPER, Engine
from labkit.engines.drivers import Launch, PythonDriver
from labkit.engines.task import Task
from labkit.errors import BadInput
from labkit.query import Query, milliseconds
from labkit.steplog import Outcome
from labkit.words import listing

_DURATIONS = ("delay", "lateness")


@dataclass(frozen=True)
class Choice:
    """One engine at one version, with its options."""

    asked: str
    name: str
    version: str
    options: dict[str, str]

    @property
    def engine(self) -> Engine:
        return ENGINES[self.name]

    @property
    def switches(self) -> dict[str, str]:
        """The options that the driver reads; the durations reach it in the query."""
        return {option: value for option, value in self.options.items() if option not in _DURATIONS}

    def check(self) -> bool:
        """Whether it runs with no download. Raises `Unavailable` if a download would not be enough."""
        driver = self.engine.driver
        if isinstance(driver, PythonDriver) and "@" not in self.asked:
            driver.check_extra(self.version)
        return driver.check(self.version)

    def prepare(self, task: Task) -> Launch:
        """Fetch and build whatever is missing."""
        self.check()
        return self.engine.driver.prepare(self.version, task)

    def outcome(self, query: Query) -> Outcome:
        """This engine's outcome before it has run: its profile and its query, under its options."""
        profile = self.engine.profile
        for option, value in self.switches.items():
            profile = replace(profile, **self.engine.options[option][value])  # type: ignore[arg-type]
        query = replace(query, **{name: self.options[name] for name in _DURATIONS if name in self.options})  # type: ignore[arg-type]
        options = tuple(f"{option}={value}" for option, value in self.options.items())
        return Outcome(self.asked, self.engine.title, self.version, options, profile, query)


def choose(engines: str | Iterable[str]) -> list[Choice]:
    """From a list of names, or from names with commas between. `paper` stands for five."""
    asked: list[str] = []
    for item in [engines] if isinstance(engines, str) or not isinstance(engines, Iterable) else engines:
        if not isinstance(item, str):
            raise BadInput(f"An engine is a name such as 'flink', not {item!r}.")
        for text in filter(None, map(str.strip, item.split(","))):
            name, colon, options = text.partition(":")
            asked += [each + colon + options for each in PAPER] if name.lower() == "paper" else [text]
    if not asked:
        raise BadInput(f"No engine was named. Choose from {listing([*ENGINES, 'paper'])}.")
    return [_choice(text) for text in dict.fromkeys(asked)]


def _choice(text: str) -> Choice:
    head, *settings = (part.strip() for part in text.split(":"))
    name, at, version = (part.strip() for part in head.partition("@"))
    name = name.lower()
    if name not in ENGINES:
        raise BadInput(f"There is no engine {head!r}. Choose from {listing([*ENGINES, 'paper'])}.")
    engine = ENGINES[name]
    if at and not re.fullmatch(r"[0-9]+(\.[0-9]+){1,3}[-.]?[0-9A-Za-z]*", version):
        raise BadInput(f"{text!r} has no version after the @. Write it in full, as in {name}@{engine.version}.")
    options: dict[str, str] = {}
    for setting in settings:
        option, _, value = (part.strip() for part in setting.lower().partition("="))
        if option in options:
            raise BadInput(f"{text!r} sets {option} twice.")
        if option in _DURATIONS:
            milliseconds(value, f"{option} of {name},")
        elif option not in engine.options:
            raise BadInput(f"{name} has no option {option!r}. It takes {listing([*engine.options, *_DURATIONS])}.")
        elif value not in engine.options[option]:
            raise BadInput(f"The option {option} of {name} is {listing(engine.options[option], 'or')}, not {value!r}.")
        options[option] = value
    return Choice(text, name, version or engine.driver.installed_version() or engine.version, options)
