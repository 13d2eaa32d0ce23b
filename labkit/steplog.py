"""The step log: the one record that every engine produces and everything else reads."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from labkit.model.rules import Rules
from labkit.words import listing

State = Literal["ok", "unsupported", "unavailable", "failed"]
Source = Literal["engine", "model", "recording"]


class Emission(NamedTuple):
    """One output, with the engine's own window label. `units` is the total at the trace's decimal scale."""

    step: int
    start: int
    end: int
    key: str
    rows: tuple[int, ...] = ()
    units: int = 0
    retracts: bool = False


@dataclass
class StepLog:
    """Always includes the flush, which has emissions but no clock."""

    emissions: list[Emission] = field(default_factory=list)
    clocks: dict[int, int] = field(default_factory=dict)  # by step: the clock after it

    def sort(self) -> None:
        """Order within a step is an engine's whim. The sort is stable, so one window's emissions keep theirs."""
        self.emissions.sort(key=lambda emission: emission[:4])
        self.clocks = dict(sorted(self.clocks.items())) if list(self.clocks) != sorted(self.clocks) else self.clocks


@dataclass(frozen=True)
class Outcome:
    """What came of asking one engine to run one query."""

    engine: str  # as it was asked for
    title: str  # for people: "Kafka Streams"
    version: str
    options: tuple[str, ...]  # "cache=off"
    rules: Rules
    source: Source = "engine"
    state: State = "ok"
    message: str = ""
    seconds: float = 0.0
    log: StepLog = field(default_factory=StepLog)

    @property
    def edition(self) -> str:
        """The version, or what this is if not the engine itself."""
        return {"engine": self.version, "recording": f"{self.version} recorded", "model": "model"}[self.source]

    @property
    def heading(self) -> tuple[str, ...]:
        """The lines above this engine's column or panel."""
        return (f"{self.title} {self.edition}", *self.options)


def remarks(outcomes: Iterable[Outcome]) -> list[str]:
    """Each message once, after the engines that it is about."""
    lead = {
        "ok": "Note on {}.",
        "unsupported": "Not supported by {}.",
        "unavailable": "Unavailable: {}.",
        "failed": "Failed: {}.",
    }
    engines: dict[tuple[State, str], list[str]] = {}
    for outcome in outcomes:
        if outcome.message:
            engines.setdefault((outcome.state, outcome.message), []).append(outcome.engine)
    return [f"{lead[state].format(listing(names))} {message}" for (state, message), names in engines.items()]
