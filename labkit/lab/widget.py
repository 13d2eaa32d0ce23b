"""The page's code, as a widget and as a file of its own."""

from html import escape
from pathlib import Path
from typing import Any

import anywidget
import msgspec
import traitlets


def _source(*names: str) -> str:
    """Joined in order: a widget takes one module, and this needs no build step."""
    return "\n".join((Path(__file__).parent / "page" / name).read_text(encoding="utf-8") for name in names)


class Widget(anywidget.AnyWidget):
    _esm = _source("draw.js", "viewer.js", "editor.js", "controls.js", "widget.js")
    _css = _source("lab.css")

    # From the page: the draft, its revision, and what is in view. An echo could overwrite a newer keystroke.
    state = traitlets.Dict().tag(sync=True, echo_update=False)
    shown = traitlets.Unicode().tag(sync=True)  # to the page, as JSON: the picture of one revision
    fixed = traitlets.Dict().tag(sync=True)  # styles, examples, engines and their code


def page(fixed: dict[str, Any], draft: dict[str, Any], shown: dict[str, Any]) -> str:
    """One HTML file that needs no Python and no network."""
    data = msgspec.json.encode([fixed, draft, shown]).decode().replace("<", r"\u003c")
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><title>{escape(shown["picture"]["title"])}</title>
<link rel="icon" href="data:,"><style>{_source("lab.css")}</style></head>
<body class="labkit-page"><script type="module">
{_source("draw.js", "viewer.js", "editor.js", "page.js")}
showPage(...{data});
</script></body></html>
"""
