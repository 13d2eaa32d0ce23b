"""`Lab`: what a notebook holds."""

import io
import os
import re
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from labkit.api.comparison import Comparison
from labkit.api.scenario import Scenario
from labkit.api.trace import Trace, example, public
from labkit.core import MAIN, BadInput, Query, listing
from labkit.drawing import picture
from labkit.engines.choice import Engines, choose
from labkit.engines.own import installed
from labkit.engines.real import RealEngine
from labkit.engines.settings import SETTINGS
from labkit.lab import draft
from labkit.lab.session import PAUSE, Session
from labkit.lab.widget import Widget, page
from labkit.model import Builtin, Engine
from labkit.paths import write_whole
from labkit.readers import sources
from labkit.readers.build import build
from labkit.readers.examples import example_files
from labkit.readers.options import Options
from labkit.tools.behaviours import BEHAVIOURS
from labkit.tools.run import checked
from labkit.views.figure import stacked
from labkit.views.timelines import divergence_chart, lifecycle_chart

_EXPORTS = ("svg", "pdf", "png", "html")
_QUERIES = {name: behaviour.query for name, behaviour in BEHAVIOURS.items()} | {"trades": Query("tumbling:10s")}
_PAGE_KEYS = 12


class Lab:
    """An editor for a trace and a query, beside each engine's timeline. Show it as the last line of a cell.

    An edit is drawn at once from the models, and the real engines then confirm it in the background.

    Args:
        trace: Up to 500 rows. By default, the example `unordered`.
        query: By default, `session:10`.
        engines: Those that are on at first: names, or instances of `Engine`.
        confirm: Whether the real engines run after each edit, or only when a button is pressed. By default they do,
            unless `labkit.configure` has chosen models or recordings.
    """

    def __init__(
        self,
        trace: Trace | None = None,
        query: Query | str = "session:10",
        *,
        engines: Engines = MAIN,
        confirm: bool | None = None,
    ) -> None:
        trace = example("unordered") if trace is None else trace
        chosen = choose(engines)
        if any(isinstance(engine, Builtin) and not engine.product for engine in chosen):
            raise BadInput("The lab takes engines by name. Write a profile as options: flink-model:grid=end.")
        first = draft.draft_of(Scenario(trace, checked(trace, query), tuple(engine.name for engine in chosen)))
        self._engines: dict[str, Engine] = {}  # all that are on offer
        self._automatic = SETTINGS.source in ("engine", "auto") if confirm is None else confirm
        self._lock = threading.RLock()  # the engines' threads draw too
        self._state: dict[str, Any] = {}
        self._session: Session | None = None
        self._problems: list[draft.Problem] = []
        self._sight: object = None  # what `_picture` is of
        self._picture: dict[str, Any] = {}
        self._widget = Widget()
        self._offer([*choose(MAIN), *chosen])
        self._widget.observe(lambda change: self._edited(change.new), "state")
        self._widget.on_msg(lambda _widget, message, _buffers: self._asked(message))
        self._widget.state = {"draft": first, "revision": 0, "view": "lifecycles", "key": None, "width": 1000}

    @classmethod
    def open(cls, path: str | os.PathLike[str], *, confirm: bool | None = None) -> "Lab":
        """A lab on a scenario that `save`, or the Save button, wrote."""
        trace, query, engines = Scenario.read(path)
        return cls(trace, query, engines=engines, confirm=confirm)

    @property
    def trace(self) -> Trace:
        """As it is in the editor now. Raises `ValueError` while a cell is marked as bad."""
        return self._current().scenario.trace

    @property
    def query(self) -> Query:
        return self._current().scenario.query

    @property
    def comparison(self) -> Comparison:
        """Once the real engines that are running have answered. Any that has not run is there as its model."""
        session = self._current()
        session.wait()
        return Comparison(session.scenario.trace, session.scenario.query, session.snapshot()[0].outcomes.values())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the trace, the query and the engines as a `.toml` scenario."""
        if Path(path).suffix.lower() != ".toml":
            raise BadInput(f"A scenario's name ends in .toml, unlike {path}.")
        write_whole(path, self._file("toml"))

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write the timelines as `.svg`, `.pdf` or `.png`, or the lab as one `.html` page with its step slider."""
        kind = Path(path).suffix.lower().lstrip(".")
        if kind not in _EXPORTS:
            raise BadInput(f"The lab exports {listing(_EXPORTS, 'or')}, not {path}.")
        self._current().wait()
        write_whole(path, self._file(kind))

    def _current(self) -> Session:
        if self._session is None:
            raise BadInput(f"The lab has something to mend first: {self._problems[0].message}")
        return self._session

    def _offer(self, engines: Iterable[Engine]) -> None:
        self._engines |= {engine.name: engine for engine in engines}
        self._widget.fixed = {
            "engines": {name: _heading(engine) for name, engine in self._engines.items()},
            "code": {name: _pipeline(each) for name, each in self._engines.items() if isinstance(each, RealEngine)},
            "styles": picture.styles(),
            "examples": list(example_files()),
            "automatic": self._automatic,
        }

    def _edited(self, state: dict[str, Any]) -> None:
        with self._lock:
            changed = state["draft"] != self._state.get("draft")
            self._state = state
            if changed:
                if self._session:
                    self._session.discard()
                found = draft.read(state["draft"])
                self._session = Session(found, self._engines) if isinstance(found, Scenario) else None
                self._problems = [] if isinstance(found, Scenario) else found
                if self._automatic:
                    self._confirm(PAUSE)
            self._draw()

    def _confirm(self, after: float = 0) -> None:
        if session := self._session:
            session.confirm(lambda: self._draw() if session is self._session else None, after)

    def _draw(self) -> None:
        with self._lock:
            state = self._state
            shown: dict[str, Any] = {"revision": state["revision"], "problems": self._problems}
            if self._session:
                run, shown["states"] = self._session.snapshot()
                drawn_from = [(name, outcome.engine.source) for name, outcome in run.outcomes.items()]
                sight = self._session, state["view"], state["key"], state["width"], drawn_from
                if sight != self._sight:
                    keys = [state["key"]] if state["key"] in run.trace.key_names else picture.busiest(run.trace)[:1]
                    self._sight, self._picture = sight, picture.picture(run, [state["view"]], keys, state["width"])
                shown["picture"] = self._picture
            self._widget.shown = msgspec.json.encode(shown).decode()

    def _asked(self, message: dict[str, Any]) -> None:
        """A button that needs Python."""
        try:
            match message:
                case {"do": "confirm"}:
                    self._confirm()
                    self._draw()
                case {"do": "download", "kind": kind}:
                    self._widget.send({"file": f"scenario.{kind}"}, [self._file(kind)])
                case {"do": "example", "name": name}:
                    self._load(example(name), _QUERIES.get(name, Query("session:10")))
                case {"do": "load", "name": name, "text": text} if name.lower().endswith(".toml"):
                    self._load(*Scenario.parse(text, name))
                case {"do": "load", "name": name, "text": text}:
                    self._load(public(build(sources.from_text(text, name, Options()), Options())))
        except BadInput as error:
            marked = self._session is None and message["do"] == "download"
            self._widget.send({"notice": "Mend what is marked first." if marked else str(error)})

    def _load(self, trace: Trace, query: Query | None = None, engines: Iterable[str] = ()) -> None:
        """The page makes the edit, so that it can be undone."""
        loaded = draft.draft_of(Scenario(trace, query or Query("session"), tuple(engines)))
        changes = loaded if query else {name: loaded[name] for name in draft.OF_THE_TRACE}
        if engines:
            self._offer(choose(engines))
        else:
            changes.pop("engines", None)
        # The lab has no options to offer, but a column can be renamed.
        notes = [re.sub(r"; \w+= \(or --.*", ".", note) for note in trace.notes]
        if any(note.startswith("Columns not used") for note in notes):
            notes.append("The lab reads the columns time, key, value, batch, partition and arrival.")
        self._widget.send({"edit": changes, "note": " ".join(notes)})

    def _file(self, kind: str) -> bytes:
        session = self._current()
        run, states = session.snapshot()
        if kind == "toml":
            # An engine that was made in a cell has no name by which a file could find it again.
            findable = installed() | {name for name, each in self._engines.items() if isinstance(each, Builtin)}
            names = tuple(name for name in session.scenario.engines if name in findable)
            return session.scenario._replace(engines=names or MAIN).text().encode()
        if kind == "html":
            drawn = picture.picture(run, picture.VIEWS, picture.busiest(run.trace)[:_PAGE_KEYS], 1200)
            shown = {"picture": drawn | {"keys": drawn["keys"][:_PAGE_KEYS]}, "states": states, "problems": []}
            return page(self._widget.fixed, self._state["draft"], shown).encode()
        file = io.StringIO() if kind == "svg" else io.BytesIO()
        stacked(lifecycle_chart(run, steps=(1, len(run.trace))), divergence_chart(run)).save(file, kind)
        made = file.getvalue()
        return made.encode() if isinstance(made, str) else made

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, Any], dict[str, Any]]:
        """With a picture for where no kernel is. It is the models', or it would depend on timing."""
        bundle, metadata = self._widget._repr_mimebundle_()
        with suppress(BadInput):
            still, sizes = lifecycle_chart(self._current().predicted())._repr_mimebundle_()
            bundle, metadata = bundle | {"image/png": still["image/png"]}, {"image/png": sizes["image/png"]}
        return bundle | {"text/plain": "<Lab>"}, metadata


def _heading(engine: Engine) -> list[str]:
    edition = "model" if engine.source == "model" else engine.version
    return [engine.title, edition, *map("=".join, engine.options.items())]


def _pipeline(engine: RealEngine) -> str:
    """The source of the job that its driver runs."""
    (source,) = (each for each in engine.driver.sources(engine.version) if each.stem.lower().endswith("pipeline"))
    return source.read_text(encoding="utf-8")
