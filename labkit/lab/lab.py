"""`Lab`: what a notebook holds."""

import io
import os
import re
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import msgspec

from labkit.charts.figure import Figure, stacked
from labkit.compare.comparison import Comparison
from labkit.engines.catalog import MAIN
from labkit.engines.choice import choose
from labkit.errors import BadInput
from labkit.lab import draft, picture
from labkit.lab.session import PAUSE, Session
from labkit.lab.widget import Widget, page
from labkit.query import Query
from labkit.runner import checked
from labkit.scenario import Scenario
from labkit.settings import SETTINGS
from labkit.survey.behaviours import BEHAVIOURS
from labkit.trace import Trace, sources
from labkit.trace.examples import example, example_files
from labkit.trace.options import Options
from labkit.words import listing

_EXPORTS = ("svg", "pdf", "png", "html")
_QUERIES = {behaviour.name: behaviour.query for behaviours in BEHAVIOURS.values() for behaviour in behaviours}
_QUERIES["trades"] = Query("tumbling:10s")
_PAGE_KEYS = 12


class Lab:
    """An editor for a trace and a query, beside each engine's timeline. Show it as the last line of a cell.

    An edit is drawn at once from the models, and the real engines then confirm it in the background.

    Args:
        trace: Up to 500 rows. By default, the example `unordered`.
        query: By default, `session:10`.
        engines: The names of those that are on at first.
        confirm: Whether the real engines run after each edit, or only when a button is pressed. By default they do,
            unless `labkit.configure` has chosen models or recordings.
    """

    def __init__(
        self,
        trace: Trace | None = None,
        query: Query | str = "session:10",
        *,
        engines: str | Iterable[str] = MAIN,
        confirm: bool | None = None,
    ) -> None:
        trace = example("unordered") if trace is None else trace
        choices = choose(engines)
        if not all(choice.name for choice in choices):
            raise BadInput("The lab takes engines by name. Write a profile as options: flink-model:grid=end.")
        first = draft.draft_of(Scenario(trace, checked(trace, query), tuple(choice.asked for choice in choices)))
        self._automatic = SETTINGS.source in ("engine", "auto") if confirm is None else confirm
        self._lock = threading.RLock()  # the engines' threads draw too
        self._state: dict[str, Any] = {}
        self._session: Session | None = None
        self._problems: list[draft.Problem] = []
        self._sight: object = None  # what `_picture` is of
        self._picture: dict[str, Any] = {}
        self._widget = Widget()
        self._offer(first["engines"])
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
        return session.snapshot()[0]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the trace, the query and the engines as a `.toml` scenario."""
        if Path(path).suffix.lower() != ".toml":
            raise BadInput(f"A scenario's name ends in .toml, unlike {path}.")
        Path(path).write_bytes(self._file("toml"))

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write the timelines as `.svg`, `.pdf` or `.png`, or the lab as one `.html` page with its step slider."""
        kind = Path(path).suffix.lower().lstrip(".")
        if kind not in _EXPORTS:
            raise BadInput(f"The lab exports {listing(_EXPORTS, 'or')}, not {path}.")
        self._current().wait()
        Path(path).write_bytes(self._file(kind))

    def _current(self) -> Session:
        if self._session is None:
            raise BadInput(f"The lab has something to mend first: {self._problems[0].message}")
        return self._session

    def _offer(self, engines: Iterable[str]) -> None:
        choices = choose([*MAIN, *self._widget.fixed.get("engines", ()), *engines])
        self._widget.fixed = {
            "engines": {
                c.asked: [c.engine.title, c.version or "model", *map("=".join, c.options.items())] for c in choices
            },
            "code": picture.code(choices),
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
                self._session, self._problems = (Session(found), []) if isinstance(found, Scenario) else (None, found)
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
                sight = (
                    self._session,
                    state["view"],
                    state["key"],
                    state["width"],
                    [o.source for o in run._outcomes.values()],
                )
                if sight != self._sight:
                    keys = [state["key"]] if state["key"] in run.trace.key_names else picture.busiest(run)[:1] or [""]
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
                    self._load(Trace._build(sources.from_text(text, name, Options()), Options()))
        except BadInput as error:
            marked = self._session is None and message["do"] == "download"
            self._widget.send({"notice": "Mend what is marked first." if marked else str(error)})

    def _load(self, trace: Trace, query: Query | None = None, engines: Iterable[str] = ()) -> None:
        """The page makes the edit, so that it can be undone."""
        loaded = draft.draft_of(Scenario(trace, query or Query("session"), tuple(engines)))
        self._offer(engines)
        changes = {
            name: loaded[name]
            for name in loaded
            if name in draft.OF_THE_TRACE or (engines if name == "engines" else query)
        }
        # The lab has no options to offer, but a column can be renamed.
        notes = [re.sub(r"; \w+= \(or --.*", ".", note) for note in trace.notes]
        notes += ["The lab reads the columns time, key, value, batch, partition and arrival."] * any(
            note.startswith("Columns not used") for note in notes
        )
        self._widget.send({"edit": changes, "note": " ".join(notes)})

    def _file(self, kind: str) -> bytes:
        session = self._current()
        run, states = session.snapshot()
        if kind == "toml":
            return session.scenario.text().encode()
        if kind == "html":
            drawn = picture.picture(run, picture.VIEWS, picture.busiest(run)[:_PAGE_KEYS] or [""], 1200)
            shown = {"picture": drawn | {"keys": drawn["keys"][:_PAGE_KEYS]}, "states": states, "problems": []}
            return page(self._widget.fixed, self._state["draft"], shown).encode()
        file = io.StringIO() if kind == "svg" else io.BytesIO()
        stacked(run.lifecycle_chart(steps=(1, len(run.trace))), run.divergence_chart()).save(file, kind)
        made = file.getvalue()
        return made.encode() if isinstance(made, str) else made

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, Any], dict[str, Any]]:
        """With a picture for where no kernel is. It is the models', or it would depend on timing."""
        bundle, metadata = self._widget._repr_mimebundle_()
        with suppress(BadInput):
            still, sizes = cast(Figure, self._current().predicted().lifecycle_chart())._repr_mimebundle_()
            bundle, metadata = bundle | {"image/png": still["image/png"]}, {"image/png": sizes["image/png"]}
        return bundle | {"text/plain": "<Lab>"}, metadata
