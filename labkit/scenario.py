"""A trace, a query and engines in one small TOML file."""

import os
import tomllib
from typing import NamedTuple

import tomli_w

from labkit.csv_text import as_csv
from labkit.engines.catalog import MAIN
from labkit.engines.choice import choose
from labkit.errors import BadInput
from labkit.paths import read_text
from labkit.query import Query
from labkit.trace import Trace
from labkit.words import listing

FORMAT = 1
_FIELDS = ("format", "window", "delay", "lateness", "offset", "report", "flush", "engines", "trace")


class Scenario(NamedTuple):
    trace: Trace
    query: Query
    engines: tuple[str, ...]

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "Scenario":
        return cls.parse(read_text(path), str(path))

    @classmethod
    def parse(cls, text: str, source: str) -> "Scenario":
        try:
            fields = tomllib.loads(text)
            if unknown := fields.keys() - _FIELDS:
                raise BadInput(f"There is no setting {min(unknown)!r}. A scenario has {listing(_FIELDS)}.")
            if missing := {"format", "window", "trace"} - fields.keys():
                raise BadInput(f"It has no {min(missing)!r}.")
            if (version := fields.pop("format")) != FORMAT:
                raise BadInput(f"It has format {version!r}, and this labkit reads format {FORMAT}. Upgrade labkit.")
            if not isinstance(rows := fields.pop("trace"), str):
                raise BadInput("Its trace must be CSV text between triple quotes.")
            engines = tuple(choice.asked for choice in choose(fields.pop("engines", MAIN)))
            return cls(Trace.parse(rows), Query(**fields), engines)
        except (tomllib.TOMLDecodeError, BadInput) as error:
            raise BadInput(f"Cannot open the scenario {source}. {error}") from None

    def text(self) -> str:
        rows = as_csv(self.trace.to_frame(), guard=False)
        settings = "".join(tomli_w.dumps({name: setting}) for name, setting in self.query.settings().items())
        # Written over several lines, a carriage return inside a key would be lost.
        rest = tomli_w.dumps({"engines": self.engines, "trace": rows}, multiline_strings="\r" not in rows)
        return (
            f"# A Window Lab scenario. Open it in the lab, or with `labkit run`.\nformat = {FORMAT}\n{settings}{rest}"
        )
