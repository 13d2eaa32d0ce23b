"""Reads `name[@version][:option=value]...`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from labkit.engines.catalog import ENGINES, MAIN, PAPER, Engine
from labkit.engines.drivers import Launch, PythonDriver
from labkit.engines.task import Task
from labkit.errors import BadInput
from labkit.model.profile import AXES, Profile
from labkit.model.rules import FOREVER, Rules
from labkit.query import Query, milliseconds, spell
from labkit.steplog import Outcome
from labkit.trace import Trace
from labkit.words import listing, printable

Engines = str | Profile | Iterable[str | Profile]

_MODELS = {f"{name}-model": name for name in MAIN}
_CHOOSE = f"Choose from {listing([*ENGINES, 'paper'])}, or a model such as flink-model."


@dataclass(frozen=True)
class Choice:
    """One engine at one version with its options, or a model. A user's own profile has no `name`."""

    asked: str
    name: str
    version: str  # blank for a model
    options: dict[str, str]
    profile: Profile

    @property
    def engine(self) -> Engine:
        return ENGINES[self.name]

    @property
    def is_model(self) -> bool:
        return not self.version

    @property
    def switches(self) -> dict[str, str]:
        """The options that the driver reads; the durations reach it in the query."""
        return {option: value for option, value in self.options.items() if option in self.engine.options}

    def model(self) -> "Choice":
        """The model of this engine, under the same name."""
        return replace(self, version="")

    def check(self) -> bool:
        """Whether it runs with no download. Raises `Unavailable` if a download would not be enough."""
        if self.is_model:
            return True
        driver = self.engine.driver
        if isinstance(driver, PythonDriver) and "@" not in self.asked:
            driver.check_extra(self.version)
        return driver.check(self.version)

    def prepare(self, task: Task, long: bool = False) -> Launch:
        """Fetch and build whatever is missing."""
        self.check()
        return self.engine.driver.prepare(self.version, task, long)

    def rules(self, query: Query) -> Rules:
        delay, lateness = (self.options.get(name, getattr(query, name)) for name in ("delay", "lateness"))
        profile = self.profile
        if query.clock == "ticks" and profile.clock_shows == "last_closed_ms":  # the tick's time is that millisecond
            profile = replace(profile, fires_at="last_ms")
        durations = (milliseconds(each, "") for each in (lateness, self.options.get("idleness", 0)))
        return Rules(profile, query, FOREVER if delay == "inf" else milliseconds(delay, ""), *durations)

    def outcome(self, trace: Trace, query: Query) -> Outcome:
        """Before it has run: `ok` with an empty log, or `unsupported`."""
        rules = self.rules(query)
        options = tuple(f"{option}={value}" for option, value in self.options.items())
        title = self.engine.title if self.name else self.asked
        outcome = Outcome(self.asked, title, self.version, options, rules, "model" if self.is_model else "engine")
        if reason := (self.name and self.engine.refusal(trace, rules)) or rules.refusal():
            return replace(outcome, state="unsupported", message=reason)
        return replace(outcome, message=" ".join(_notes(trace, rules)))


def _notes(trace: Trace, rules: Rules) -> Iterator[str]:
    if rules.lateness and not rules.linger and not rules.held:
        both = spell(rules.delay + rules.lateness, " ")
        yield f"There, delay and lateness are a single setting: delay + lateness = {both}."
    if rules.idleness and not trace.arrivals:
        yield "With no arrival times, idleness is measured on the largest event time so far."
    if rules.profile.partitions == "separate" and (spread := trace.spread_keys):
        named = listing((repr(printable(key, 20)) for key in spread), most=3)
        yield f"Each partition is counted apart, as by groupByKey, so results overwrite each other for {named}."


def choose(engines: Engines) -> list[Choice]:
    """From a list of names and profiles, or from names with commas between. `paper` stands for five."""
    choices: list[Choice] = []
    for item in [engines] if isinstance(engines, str) or not isinstance(engines, Iterable) else engines:
        if isinstance(item, Profile):
            choices.append(Choice(item.name, "", "", {}, item))
        elif isinstance(item, str):
            for text in filter(None, map(str.strip, item.split(","))):
                name, colon, options = text.partition(":")
                choices += map(_choice, [e + colon + options for e in PAPER] if name.lower() == "paper" else [text])
        else:
            raise BadInput(f"An engine is a name such as 'flink', or a Profile, not {item!r}.")
    if not choices:
        raise BadInput(f"No engine was named. {_CHOOSE}")
    named: dict[str, Choice] = {}
    for choice in choices:
        if named.setdefault(choice.asked, choice) != choice:
            raise BadInput(f"Two engines are called {choice.asked!r}. Give each profile its own name=.")
    return list(named.values())


def choose_one(engine: str | Profile) -> Choice:
    choice, *more = choose(engine)
    if more:
        raise BadInput(f"Name one engine here, not {engine!r}.")
    return choice


def _choice(text: str) -> Choice:
    head, *settings = (part.strip() for part in text.split(":"))
    written, at, version = (part.strip() for part in head.partition("@"))
    written = written.lower()
    name, is_model = _MODELS.get(written, written), written in _MODELS
    if name not in ENGINES:
        raise BadInput(f"There is no engine {head!r}. {_CHOOSE}")
    engine = ENGINES[name]
    if at and is_model:
        raise BadInput(f"A model has no versions: write {written}, or {name}@{version} for the real engine.")
    if at and not re.fullmatch(r"[0-9]+(\.[0-9]+){1,3}[-.]?[0-9A-Za-z]*", version):
        raise BadInput(f"{text!r} has no version after the @. Write it in full, as in {name}@{engine.version}.")
    options: dict[str, str] = {}
    axes: dict[str, str] = {}
    for setting in settings:
        option, _, value = (part.strip() for part in setting.lower().partition("="))
        if option in options:
            raise BadInput(f"{text!r} sets {option} twice.")
        options[option] = value
        if (option, value) == ("delay", "inf"):
            if not is_model:
                raise BadInput(f"Only a model can hold its clock: write {name.partition('-')[0]}-model:delay=inf.")
        elif option in engine.durations:
            milliseconds(value, f"{option} of {name},")
        elif option in engine.options:
            if value not in engine.options[option]:
                values = listing(engine.options[option], "or")
                raise BadInput(f"The option {option} of {name} is {values}, not {value!r}.")
            axes |= engine.options[option][value]
        elif is_model and option in AXES:
            axes[option] = value
        else:
            known = [*engine.options, *engine.durations]
            known += AXES if is_model else ()
            raise BadInput(f"{written} has no option {option!r}. It takes {listing(known, most=30)}.")
    version = "" if is_model else version or engine.driver.installed_version() or engine.version
    return Choice(text, name, version, options, engine.profile.but(name=text, **axes))
