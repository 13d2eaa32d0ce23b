"""The fraud demo in a notebook: buttons that trade, and a chart that follows the topics."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from html import escape
from typing import TYPE_CHECKING, Any

import altair as alt
import ipywidgets
import vl_convert

from labkit.charts.axis import TimeAxis
from labkit.charts.figure import LIVE, Figure, Mark, figure, layers, legend
from labkit.errors import BadInput, EngineTrouble
from labkit.live.demo import LIMIT, USERS
from labkit.words import plural, printable

if TYPE_CHECKING:
    from labkit.live.demo import FraudDemo

WIDTH, LINE, MAX_USERS = 760, 17, 12
WINDOWS = 12  # how many lengths of a window the chart goes back
_LEGEND = {
    "counted": "a trade",
    "span": "a closed window, with its count",
    "alert": f"more than {LIMIT} trades: an alert",
}


def demo_chart(demo: FraudDemo) -> Figure:
    trace, results, query = demo.trades, demo.results, demo.query
    latest = max((at for at, key in zip(trace.times, trace.keys, strict=True) if key), default=0)
    trades = [
        (at, key)
        for at, key in zip(trace.times, trace.keys, strict=True)
        if key and at >= latest - WINDOWS * query.size
    ]
    users = sorted(list(dict.fromkeys(key for _, key in reversed(trades)))[:MAX_USERS])
    first = min((at for at, _ in trades), default=0)
    shown = results[results["key"].isin(users) & (results["end"] >= first)].sort_values(["start", "end"])
    times = [first, latest, first + query.size, *shown["start"], *shown["end"]]
    axis = TimeAxis.around([min(times), max(times)], WIDTH, trace.when, 8, 56)

    marks: list[Mark] = []
    top = 0.0
    for user in users:
        marks += [{"mark": "counted", "x": axis.x(at), "y": top + 12} for at, key in trades[-2000:] if key == user]
        marks.append({"mark": "note right", "x": axis.x(axis.low), "y": top + 12, "text": printable(user, 16)})
        lanes: list[float] = []  # where each is free from, in pixels
        per_pixel = (axis.high - axis.low) / WIDTH
        for window in shown[shown["key"] == user].to_dict("records"):
            text = f"{window['count']}{': alert' * window['alert']}"
            lane = next((at for at, free in enumerate(lanes) if free <= window["start"] / per_pixel), len(lanes))
            lanes[lane : lane + 1] = [window["end"] / per_pixel + 10 + 7 * len(text)]
            y, end = top + 12 + LINE * (lane + 1), axis.x(max(window["end"], window["start"] + 2 * per_pixel))
            tip = f"{printable(user, 40)}, {trace.when(window['start'])} to {trace.when(window['end'])}: {text}"
            style = "alert" if window["alert"] else "span"
            marks.append({"mark": style, "x": axis.x(window["start"]), "x2": end, "y": y, "y2": y, "tip": tip})
            marks.append({"mark": "alert count" if window["alert"] else "span count", "x": end, "y": y, "text": text})
        top += 24 + LINE * max(len(lanes), 1)
        marks.append({"mark": "separator", "x": axis.x(axis.low), "x2": axis.x(axis.high), "y": top, "y2": top})
    height = max(top, 40)
    y_axis = alt.Y("y:Q", scale=alt.Scale(domain=[height, 0], nice=False), axis=None)
    drawn = list(layers(marks or [{"mark": "counted"}], axis.channel(), y_axis).values())
    panel = alt.LayerChart(data=alt.NamedData("demo"), layer=drawn, width=WIDTH, height=height)
    key, samples = legend("legend", _LEGEND, WIDTH)
    count = len(trace) - trace.keys.count("")
    counts = {"trade": count, "closed window": len(results), "alert": int(results["alert"].sum())}
    title = ", ".join(plural(number, noun) for noun, number in counts.items())
    chart = figure([panel, key], {"demo": marks, "legend": samples}, title, [f"{query}: {demo._source()}."], WIDTH)
    chart.usermeta = {"timings": True}
    return chart


def bundle(demo: FraudDemo) -> tuple[dict[str, Any], dict[str, Any]]:
    """The widget, with a picture for a notebook whose kernel has gone."""
    still: Any = demo_chart(demo)._repr_mimebundle_() if demo._size() else ({}, {})
    data, metadata = still
    data.pop(LIVE, None)
    return {**data, **_panel(demo)._repr_mimebundle_(), "text/plain": repr(demo)}, metadata


def _panel(demo: FraudDemo) -> ipywidgets.VBox:
    picture = ipywidgets.HTML(f"No trade yet. This is {escape(demo._source())}.")
    picture.add_class("mathjax_ignore")
    generating = ipywidgets.ToggleButton(description="Random trades")
    group, lock = demo._group, threading.Lock()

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

    buttons = [button(f"{user} trades", lambda user=user: demo.trade(user, 10)) for user in USERS]  # type: ignore[misc]
    controls = [*buttons, generating, button("Close all windows", demo.flush)]
    drawn = [0]

    def redraw() -> None:
        if (size := demo._size()) != drawn[0]:
            drawn[0] = size
            picture.value = vl_convert.vegalite_to_svg(demo_chart(demo).to_dict(validate=False))

    def follow() -> None:
        while demo._group is group:
            if generating.value:
                safely(lambda: demo.generate(1, seed=time.time_ns()))
            safely(redraw)
            time.sleep(0.5)
        for control in controls:
            control.disabled = True

    threading.Thread(target=follow, daemon=True).start()
    return ipywidgets.VBox([ipywidgets.HBox(controls), picture])
