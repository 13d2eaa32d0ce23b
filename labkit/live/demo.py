"""The fraud demo: trades through a real broker and a real Kafka Streams application."""

import json
import random
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from decimal import Decimal
from functools import partial
from html import escape
from typing import Any

import pandas as pd
from confluent_kafka import Consumer, TopicPartition

from labkit.api.comparison import run
from labkit.api.trace import Trace
from labkit.core import BadInput, Duration, EngineTrouble, NoRows, Query, milliseconds
from labkit.engines.protocol import wire_query
from labkit.live import parts, recordings
from labkit.live.broker import Broker, Topics
from labkit.live.processes import Part, ticks, wait_for
from labkit.live.publish import publish
from labkit.live.settings import checks_settings
from labkit.live.streams import start_instance
from labkit.model import Model, rules_of
from labkit.readers import kafka

TRADES, COUNTS = "stocks", "user-stock-counts"
LIMIT = 3  # more trades than this in a window raise an alert
USERS = ("ana", "bo", "cy", "dee")
_COLUMNS = ["start", "end", "key", "count", "total"]


class FraudDemo(Part):
    """Counts the trades on the topic `stocks` by user and window, and writes each closed window to `user-stock-counts`.

    In a notebook it shows as a panel with buttons. Where `labkit.configure` says so, a model stands in, labelled.

    Args:
        window: Any of the four kinds, as for `Query`.
        delay: The grace period.
        kafka: The `HOST:PORT` of your own broker. The demo makes its two topics there, and removes them.
    """

    @checks_settings()
    def __init__(self, window: str = "tumbling:10s", *, delay: Duration = 0, kafka: str | None = None) -> None:
        self.query = Query(window, delay=delay)
        self._kafka, self._name = kafka, f"labkit-{secrets.token_hex(5)}"
        self._stack = ExitStack()
        self._modelled = False
        self._sent: list[pd.DataFrame] = []  # for the model
        self._origin: float | None = None  # of the clock that stamps a trade
        self._refuse(Trace.parse("time\n0"))

    @property
    def address(self) -> str:
        """The broker's `HOST:PORT`, for `labkit publish` or any other Kafka client. Blank if a model stands in."""
        self._check_running()
        return "" if self._modelled else self._address

    def publish(self, trace: Trace) -> None:
        """Send these trades, with their own times."""
        self._refuse(trace)
        if self.address:
            publish(trace, self.address, TRADES)
        else:
            self._sent.append(trace.to_frame()[["time", "key", "value"]])

    def trade(self, user: str, shares: int = 1) -> None:
        """Send one trade, now. The demo's clock starts at its first trade, and is never behind a published one."""
        if not isinstance(user, str) or not user.strip():
            raise BadInput(f"A trade needs a user's name, not {user!r}.")
        if pd.isna(pd.to_numeric(str(shares), errors="coerce")):
            raise BadInput(f"A trade needs a number of shares, not {shares!r}.")
        self._send(self._now(), user, shares)

    def generate(self, length: Duration = "20s", *, seed: int = 0) -> None:
        """Send random trades for this long, about one a second. Now and then a user makes a burst."""
        rng = random.Random(seed)
        for _ in ticks(1, milliseconds(length, "length") / 1000):
            user = rng.choice(USERS)
            for _ in range(LIMIT + 1 if rng.random() < 0.08 else 1):
                self.trade(user, rng.randrange(5, 55, 5))

    def flush(self) -> None:
        """Close every window, with a tick far enough ahead. Only a later record can close one."""
        query = self.query
        self._send(self._now() + 2 * (query.size + query.slide + 1) + query.delay, "", 0)

    @property
    def trades(self) -> Trace:
        """All that is on the topic `stocks`."""
        if self.address:
            return Trace.from_kafka(self.address, TRADES, partition="", arrival="", blank_keys="tick")
        if not self._sent:
            raise NoRows("There is no trade yet.")
        return Trace.from_frame(pd.concat(self._sent), blank_keys="tick")

    @property
    def results(self) -> pd.DataFrame:
        """Closed windows, once every trade so far is processed: `start, end, key, count, total, alert, source`."""
        if self.address:
            frame = pd.DataFrame(self._counts(), columns=[*_COLUMNS, "alert"]).assign(source="engine")
        else:
            frame = pd.DataFrame(columns=_COLUMNS)
            if self._sent:
                steps = run(self.trades, self.query.but(flush=False), engines="kafka-model").steps
                frame = steps[steps["kind"] == "emit"][_COLUMNS]
            frame = frame.assign(alert=frame["count"] > LIMIT, source="model").reset_index(drop=True)
        return frame.astype({"start": "int64", "end": "int64", "count": "int64", "alert": bool})

    @property
    def alerts(self) -> pd.DataFrame:
        """The results with more than 3 trades."""
        results = self.results
        return results[results["alert"]]

    def chart(self) -> Any:
        """Each user's trades and closed windows."""
        from labkit.live.charts import demo_chart

        return demo_chart(self.trades, self.results, self.query, LIMIT, self._source())

    def _repr_mimebundle_(self, **_: Any) -> Any:
        """The panel, with a picture for a notebook whose kernel has gone."""
        from labkit.views.figure import LIVE

        if not self._group:
            return None
        picture: Any = self.chart()._repr_mimebundle_() if self._size() else ({}, {})
        data, metadata = picture
        data.pop(LIVE, None)
        return {**data, **self._panel()._repr_mimebundle_(), "text/plain": repr(self)}, metadata

    def _panel(self) -> Any:
        """Buttons that trade, and a chart that follows the topics until the demo stops."""
        import ipywidgets
        import vl_convert

        picture = ipywidgets.HTML(f"No trade yet. This is {escape(self._source())}.")
        picture.add_class("mathjax_ignore")
        generating = ipywidgets.ToggleButton(description="Random trades")
        group, lock = self._group, threading.Lock()
        drawn = 0  # how many records the picture shows

        def safely(work: Callable[[], object]) -> None:
            try:
                with lock:
                    work()
            except (BadInput, EngineTrouble) as error:
                picture.value = escape(str(error))

        def button(text: str, work: Callable[[], None]) -> ipywidgets.Button:
            made = ipywidgets.Button(description=text, layout={"width": "auto"})
            made.on_click(lambda _: safely(work))
            return made

        def redraw() -> None:
            nonlocal drawn
            if (size := self._size()) != drawn:
                drawn = size
                picture.value = vl_convert.vegalite_to_svg(self.chart().to_dict(validate=False))

        def follow() -> None:
            while self._group is group:
                if generating.value:
                    safely(lambda: self.generate(1, seed=time.time_ns()))
                safely(redraw)
                time.sleep(0.5)
            for control in controls:
                control.disabled = True

        buttons = [button(f"{user} trades", partial(self.trade, user, 10)) for user in USERS]
        controls = [*buttons, generating, button("Close all windows", self.flush)]
        threading.Thread(target=follow, daemon=True).start()
        return ipywidgets.VBox([ipywidgets.HBox(controls), picture])

    def __repr__(self) -> str:
        return f"<FraudDemo: {self.query}, {self._source() if self._group else 'stopped'}>"

    def _source(self) -> str:
        if self._modelled:
            return "a model of Kafka Streams, with no broker"
        return f"Kafka Streams {parts.KAFKA}, on the broker at {self.address}"

    def _start(self) -> None:
        self._modelled = not self._kafka and recordings.stands_in(("broker", "kafka"))
        self._sent, self._origin = [], None
        if self._modelled:
            return
        self._address = self._kafka or self._stack.enter_context(Broker()).address
        topics = Topics(self._address)
        if self._kafka:
            self._stack.callback(topics.remove, self._name)
        for topic in (TRADES, COUNTS):
            topics.make(topic, 1)
        query = wire_query(1, rules_of(Model.named("kafka"), self.query), {})
        settings = {"name": self._name, "kafka": self._address, "query": query, "limit": LIMIT}
        self._app = start_instance(self._processes, "application", "FraudJob", settings)
        self._stack.callback(self._app.kill)
        wait_for("the application", lambda: "The instance is RUNNING" in self._app.said(), self._app)

    def _tidy(self) -> None:
        self._stack.close()

    def _refuse(self, trace: Trace) -> None:
        if isinstance(trace, Trace) and (why := Model.named("kafka").refusal(trace, self.query)):
            raise BadInput(why)

    def _size(self) -> int:
        """How many records `stocks` has."""
        if not self.address:
            return sum(map(len, self._sent))
        with kafka.reading(self.address) as client:
            return kafka.ranges(client, TRADES)[0].stop

    def _now(self) -> int:
        """The demo's clock, which jumps ahead to the latest trade if it is behind."""
        now = time.monotonic() * 1000
        latest = max(self.trades.times) if self._size() else 0
        self._origin = min(now - latest, now if self._origin is None else self._origin)
        return round(now - self._origin)

    def _send(self, moment: int, user: str, shares: int) -> None:
        frame = pd.DataFrame({"time": [moment], "key": [user], "value": [shares]})
        self.publish(Trace.from_frame(frame, blank_keys="tick"))

    def _counts(self) -> list[dict[str, Any]]:
        size = self._size()
        group = kafka.client_settings(self.address) | {"group.id": self._name, "enable.auto.commit": False}
        with kafka.asking(self.address), closing(Consumer(group)) as offsets:

            def processed() -> bool:
                return not size or offsets.committed([TopicPartition(TRADES, 0)], kafka.PATIENCE)[0].offset >= size

            wait_for("it to count the trades", processed, self._app, seconds=60 + size / 20)
        with kafka.reading(self.address) as client:
            batches = kafka.batches(client, COUNTS, kafka.ranges(client, COUNTS))
            return [json.loads(message.value() or "", parse_float=_exact) for batch in batches for message in batch]


def _exact(text: str) -> int | Decimal:
    number = Decimal(text)
    return int(number) if number == int(number) else number.normalize()
