"""The results side by side, for a notebook and for a terminal."""

from __future__ import annotations

import io
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from labkit.compare.groups import Group, line_up
from labkit.compare.results import Result
from labkit.windows import label
from labkit.words import listing, plural, printable

if TYPE_CHECKING:
    from labkit.compare import Comparison

MAX_LINES = 60
MARK = "≠"


@dataclass(frozen=True)
class Cell:
    lines: Sequence[str]
    marked: bool = False
    hint: str = ""


@dataclass(frozen=True)
class SideBySide:
    title: str
    head: list[Cell]
    body: list[list[Cell]]
    notes: list[str]


def side_by_side(run: Comparison, most: int | None = MAX_LINES) -> SideBySide:
    outcomes = [o for o in run._outcomes.values() if o.state == "ok" or o.log.emissions]
    partial = len(outcomes) > len(run._ran)
    groups = line_up({o.engine: run._results[o.engine] for o in outcomes}, run.query) if partial else run._groups
    groups, cut = page(groups, run._ran, most)
    totals = any(units != 10**run.trace.scale for units, key in zip(run.trace.units, run.trace.keys, strict=True) if key)

    def line(engine: str, result: Result) -> str:
        outcome = run._outcomes[engine]
        text = str(len(result.rows)) + (f" (Σ {run.trace.amount(result.units)})" if totals else "")
        if run.query.kind == "session":
            text = f"{label(result.start, result.end, outcome.query, outcome.profile)} = {text}"
        return text + " superseded" * result.superseded

    def cells(group: Group) -> list[Cell]:
        outliers = group.outliers(run._ran)
        return [
            Cell([printable(group.key, 40)]),
            Cell([f"{group.start} to {group.end}"]),
            *(
                Cell(
                    [line(engine, result) for result in own] or ["–"],
                    engine in outliers,
                    "; ".join(f"rows {listing(result.rows, most=30)} at step {result.step}" for result in own),
                )
                for engine, own in group.results.items()
            ),
        ]

    def head(engine: str) -> Cell:
        outcome = run._outcomes[engine]
        ends = [label("start", "end", outcome.query, outcome.profile)] * (run.query.kind != "session")
        return Cell([*outcome.heading, *ends, *["failed: partial"] * (outcome.state != "ok")])

    remarks = [outcome.remark for outcome in run._outcomes.values() if outcome.remark]
    key = f"A cell is a count{' and Σ its total' * totals}; {MARK} marks an engine that holds other rows than most."
    return SideBySide(
        f"{run.query}: {summary(run)}",
        [Cell(["key"]), Cell(["window"]), *(head(outcome.engine) for outcome in outcomes)],
        [cells(group) for group in groups],
        [*[key] * bool(run._divergent or (groups and totals)), *[cut] * bool(cut), *remarks, *run.trace.notes],
    )


def summary(run: Comparison) -> str:
    windows = plural(len(run._groups), "window")
    if not run._ran:
        return "no engine ran to the end"
    if not run._groups:
        return "no window fired"
    if len(run._ran) == 1:
        return windows
    if not run._divergent:
        return f"the engines agree on {windows}"
    return f"the engines differ on {len(run._divergent):,} of {windows}"


def page(groups: list[Group], engines: Sequence[str], most: int | None) -> tuple[list[Group], str]:
    """At most `most` groups, those that differ if there are any, and a sentence on what was left out."""
    if most is None or len(groups) <= most:
        return groups, ""
    differing = [group for group in groups if group.outliers(engines)]
    shown = (differing or groups)[:most]
    which = f"the {len(differing):,} that differ" if differing else "them"
    which = which if len(shown) == len(differing) else f"the first {most} of {which}"
    return shown, f"There are {len(groups):,} windows; this shows {which}."


def as_rich(table: SideBySide) -> Table:
    shown = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for at, cell in enumerate(table.head):
        shown.add_column(Text("\n".join(cell.lines)), justify="right" if at > 1 else "left", overflow="fold")
    for row in table.body:
        shown.add_row(
            *(Text(f"{MARK} " * c.marked + "\n".join(c.lines), style="bold yellow" if c.marked else "") for c in row)
        )
    return shown


def as_text(table: SideBySide) -> str:
    text = io.StringIO()
    if table.body:
        Console(file=text, width=10_000, force_jupyter=False, color_system=None).print(as_rich(table))
    return "\n".join([table.title, *(line.rstrip() for line in text.getvalue().splitlines()), *table.notes])


def as_html(table: SideBySide) -> str:
    def html(cell: Cell, tag: str) -> str:
        style = "white-space:nowrap;vertical-align:top" + ";background:rgba(245,158,11,.28);font-weight:600" * cell.marked
        first, *rest = map(escape, cell.lines)
        if tag == "th":
            rest = [f'<span style="font-weight:400;opacity:.75">{line}</span>' for line in rest]
        hint = f' title="{escape(cell.hint)}"' * bool(cell.hint)
        return f'<{tag} style="{style}"{hint}>{f"{MARK} " * cell.marked}{"<br>".join([first, *rest])}</{tag}>'

    head = "".join(html(cell, "th") for cell in table.head)
    body = "".join(f"<tr>{''.join(html(cell, 'td') for cell in row)}</tr>" for row in table.body)
    grid = f'<table style="margin-left:0"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>' * bool(body)
    notes = "".join(f'<div style="font-size:.9em;opacity:.8">{escape(note)}</div>' for note in table.notes)
    # The classes keep MathJax away from a key with dollar signs in it.
    return f'<div class="tex2jax_ignore mathjax_ignore"><b>{escape(table.title)}</b>{grid}{notes}</div>'
