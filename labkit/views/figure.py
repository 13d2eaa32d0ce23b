"""What the charts share: marks as records, a legend, a time axis, and a figure that needs no network."""

import base64
import io
import json
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import altair as alt
import vl_convert
from PIL import Image

from labkit.drawing.axis import TimeAxis
from labkit.drawing.theme import FAINT, FONT, INK, MARKS, QUIET, Mark, text_width
from labkit.paths import write_whole

LIVE = "application/vnd.vegalite.v5+json"
# On a narrow screen JupyterLab would cut the last panels off.
_FIT = "<style>.jp-RenderedVegaCommon5 :is(.vega-embed, svg.marks) {max-width: 100%; height: auto}</style>"
_PIXELS = alt.Y("y:Q", scale=None)

CONFIG = alt.Config(
    font=FONT,
    view=alt.ViewConfig(stroke=FAINT),
    axis=alt.AxisConfig(
        grid=False, domain=False, tickColor=FAINT, labelColor=QUIET, titleColor=QUIET, titleFontWeight="normal"
    ),
    title=alt.TitleConfig(
        anchor="start", color=INK, fontSize=15, offset=12, subtitleColor=QUIET, subtitleFontSize=11, subtitlePadding=5
    ),
)


class Figure(alt.VConcatChart):
    """An Altair chart that shows and saves offline, whichever renderer the user's own charts use."""

    def _ipython_display_(self) -> None:
        from IPython.display import display

        bundle, metadata = self._repr_mimebundle_()
        display(bundle, metadata=metadata, raw=True)
        display({"text/html": _FIT}, raw=True)

    def _repr_mimebundle_(self, *_: Any, **__: Any) -> Any:
        """The PNG is for GitHub, and for a notebook that is not trusted yet, which shows neither Vega-Lite nor SVG."""
        live, options = self.for_jupyter()
        spec = {**live, "$schema": alt.SCHEMA_URL}
        picture, png = Image.open(io.BytesIO(vl_convert.vegalite_to_png(spec, scale=1.5))), io.BytesIO()
        picture.convert("RGB").save(png, "PNG")  # a third of the size that vl-convert writes
        width = round(picture.width / 1.5)
        bundle = {LIVE: live, "image/png": base64.b64encode(png.getvalue()).decode(), "text/plain": "<chart>"}
        return bundle, {"image/png": {"width": width}, LIVE: options}

    def for_jupyter(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The spec and its metadata. JupyterLab brings Vega-Lite 5, and these charts use nothing newer."""
        spec = {**self.to_dict(validate=False), "$schema": "https://vega.github.io/schema/vega-lite/v5.json"}
        return spec, {"embed_options": {"renderer": "svg", "actions": False}}

    def to_html(self, *_: Any, **__: Any) -> str:
        """One self-contained page."""
        # The spec lands inside a script element, which a key such as `</script>` must not be able to end.
        spec = json.dumps(self.to_dict(validate=False)).replace("<", "LABKIT_LESS_THAN")
        return vl_convert.vegalite_to_html(spec, bundle=True, renderer="svg").replace("LABKIT_LESS_THAN", r"\u003c")

    def save(self, fp: Any, format: Any = None, *args: Any, **kwargs: Any) -> None:
        if not isinstance(fp, str | Path):
            if format == "png" and not args:
                kwargs.setdefault("scale_factor", 2)
            super().save(fp, format, *args, **kwargs)
            return
        format = format or Path(fp).suffix.lstrip(".").lower()
        buffer = io.BytesIO() if format in ("png", "pdf") else io.StringIO()
        if format == "html":
            buffer.write(self.to_html())  # type: ignore[arg-type]
        else:
            self.save(buffer, format, *args, **kwargs)
        made = buffer.getvalue()
        write_whole(fp, made.encode() if isinstance(made, str) else made)


def figure(
    parts: Sequence[Any], data: Mapping[str, list[Mark]], title: str, notes: Iterable[str], width: float
) -> Figure:
    lines = [line for note in notes for line in textwrap.wrap(note, max(int(width / 4.9), 60))]
    chart = Figure(vconcat=list(parts), spacing=14, background="white", padding=10, config=CONFIG)
    chart.title = alt.TitleParams(title, subtitle=lines) if lines else title
    chart.datasets = dict(data)
    return chart


def stacked(*charts: alt.VConcatChart) -> Figure:
    """Several figures as one. Their datasets must have different names."""
    parts = [alt.VConcatChart(vconcat=chart.vconcat, title=chart.title, spacing=chart.spacing) for chart in charts]
    whole = Figure(vconcat=parts, spacing=36, background="white", padding=10, config=CONFIG)
    whole.datasets = {name: marks for chart in charts for name, marks in chart.datasets.items()}
    whole.params = [param for chart in charts if isinstance(chart.params, list) for param in chart.params]
    return whole


def layers(marks: Iterable[Mark], x: alt.X, y: alt.Y) -> dict[str, alt.Chart]:
    """A layer for each style in use, in the theme's order. Each draws the records whose `mark` is its name."""
    has_tips = {mark["mark"]: "tip" in mark for mark in marks}
    drawn = {}
    for name in (name for name in MARKS if name in has_tips):
        channels: dict[str, Any] = {"x": x, "y": y}
        if MARKS[name]["type"] == "text":
            channels["text"] = alt.Text("text:N")
        elif MARKS[name]["type"] != "point":
            channels |= {"x2": alt.X2("x2"), "y2": alt.Y2("y2")}
        if has_tips[name]:
            channels["tooltip"] = alt.Tooltip("tip:N")
        chart = alt.Chart(mark=alt.MarkDef(**MARKS[name], aria=False)).encode(**channels)
        drawn[name] = chart.transform_filter(alt.FieldEqualPredicate(field="mark", equal=name))
    return drawn


def canvas(name: str, marks: Sequence[Mark], width: float, height: float) -> alt.LayerChart:
    """Marks whose coordinates are pixels, from the dataset `name`."""
    drawn = layers(marks, alt.X("x:Q", scale=None), _PIXELS)
    view = alt.ViewBackground(stroke=None)
    return alt.LayerChart(data=alt.NamedData(name), layer=list(drawn.values()), width=width, height=height, view=view)


def timeline(name: str, marks: Sequence[Mark], time: TimeAxis, height: float, y: alt.Y = _PIXELS) -> alt.LayerChart:
    """Like `canvas`, but along a time axis."""
    drawn = layers(marks, time_channel(time), y)
    return alt.LayerChart(data=alt.NamedData(name), layer=list(drawn.values()), width=time.width, height=height)


def legend(dataset: str, entries: Mapping[str, str], width: float) -> tuple[alt.LayerChart, list[Mark]]:
    """A sample of each mark with its meaning."""
    marks: list[Mark] = []
    x, y = 0.0, 8
    for name, meaning in entries.items():
        kind = MARKS[name]["type"]
        sample = 10 if kind == "point" else 18
        if x and x + sample + 6 + text_width(meaning) > width:
            x, y = 0, y + 18
        reach = 5 if kind == "rect" else 0
        place = {"x": x + 5, "y": y} if kind == "point" else {"x": x, "x2": x + sample, "y": y - reach, "y2": y + reach}
        marks += [{"mark": name, **place}, {"mark": "note", "x": x + sample + 6, "y": y, "text": meaning}]
        x += sample + text_width(meaning) + 20
    return canvas(dataset, marks, width, y + 8), marks


def time_channel(time: TimeAxis) -> alt.X:
    scale = alt.Scale(domain=[time.x(time.low), time.x(time.high)], nice=False, zero=False)
    return alt.X("x:Q", scale=scale, axis=labelled(time.ticks(), title=time.title))


def labelled(ticks: Sequence[tuple[float, str]], **more: Any) -> alt.Axis:
    """An axis with exactly these ticks."""
    values, labels = [value for value, _ in ticks], [label for _, label in ticks]
    chosen = f"{json.dumps(labels)}[indexof({json.dumps(values)}, datum.value)]"
    return alt.Axis(values=values, labelExpr=chosen, labelOverlap=False, labelFlush=False, **more)


def panel_title(text: str) -> alt.TitleParams:
    return alt.TitleParams(text, fontSize=12, offset=6, frame="group")
