"""The results side by side, for a notebook and for a terminal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from itertools import zip_longest
from typing import TYPE_CHECKING

from rich.cells import cell_len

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


def side_by_side(run: Comparison, most: int | None = MAX_LINES, remarks: bool = True) -> SideBySide:
    outcomes = run._with_output()
    partial = len(outcomes) > len(run._ran)
    groups = line_up({o.engine: run._results[o.engine] for o in outcomes}, run.query) if partial else run._groups
    groups, cut = page(groups, run._ran, most)
    totals = any(
        units != 10**run.trace.scale for units, key in zip(run.trace.units, run.trace.keys, strict=True) if key
    )

    def line(engine: str, result: Result) -> str:
        outcome = run._outcomes[engine]
        text = str(len(result.rows)) + (f" (Σ {run.trace.amount(result.units)})" if totals else "")
        if run.query.kind == "session":
            text = f"{label(result.start, result.end, outcome.query, outcome.profile)} = {text}"
        return text + " superseded" * result.superseded

    def cell(group: Group, engine: str) -> Cell:
        own = sorted(group.results[engine], key=lambda result: result.step)
        lines = [line(engine, result) for result in own] or ["–"]
        marked = engine in group.outliers(run._ran)
        if marked:
            usual = group.usual(run._ran)
            for at in [at for at, result in enumerate(own) if result.rows not in usual] or [0]:
                lines[at] = f"{MARK} {lines[at]}"
        return Cell(lines, marked, "; ".join(f"rows {listing(r.rows, most=30)} at step {r.step}" for r in own))

    def cells(group: Group) -> list[Cell]:
        names = [Cell([printable(group.key, 40)]), Cell([f"{group.start} to {group.end}"])]
        return names + [cell(group, engine) for engine in group.results]

    def head(engine: str) -> Cell:
        outcome = run._outcomes[engine]
        ends = [label("start", "end", outcome.query, outcome.profile)] * (run.query.kind != "session")
        return Cell([*outcome.heading, *ends, *["failed: partial"] * (outcome.state != "ok")])

    key = f"A cell is a count{' and Σ its total' * totals}; {MARK} marks an engine that holds other rows than most."
    return SideBySide(
        f"{run.query}: {summary(run)}",
        [Cell(["key"]), Cell(["window"]), *(head(outcome.engine) for outcome in outcomes)],
        [cells(group) for group in groups],
        [
            *[key] * bool(run._divergent or (groups and totals)),
            *[cut] * bool(cut),
            *[*run._remarks(), *run.trace.notes] * remarks,
        ],
    )


def summary(run: Comparison) -> str:
    windows = plural(len(run._groups), "session group" if run.query.kind == "session" else "window")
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


def as_text(table: SideBySide, colour: bool = False) -> str:
    """Never wrapped or cut to a terminal's width, which would mangle a window's label."""
    head = [cell.lines for cell in table.head]
    body = [[cell.lines for cell in row] for row in table.body]
    widths = [max(cell_len(line) for lines in column for line in lines) for column in zip(head, *body, strict=True)]

    def printed(row: Sequence[Sequence[str]]) -> Iterator[str]:
        for parts in zip_longest(*row, fillvalue=""):
            padded = [" " * (width - cell_len(part)) + part for part, width in zip(parts, widths, strict=True)]
            bold = [f"\x1b[1;33m{part}\x1b[0m" if colour and MARK in part else part for part in padded]
            yield "   ".join(bold).rstrip()

    grid = [*printed(head), "─" * (sum(widths) + 3 * len(widths) - 3), *(line for row in body for line in printed(row))]
    return "\n".join([table.title, *(grid if body else ()), *table.notes])


def as_html(table: SideBySide) -> str:
    def html(cell: Cell, tag: str) -> str:
        style = (
            "white-space:nowrap;vertical-align:top" + ";background:rgba(245,158,11,.28);font-weight:600" * cell.marked
        )
        first, *rest = map(escape, cell.lines)
        if tag == "th":
            rest = [f'<span style="font-weight:400;opacity:.75">{line}</span>' for line in rest]
        hint = f' title="{escape(cell.hint)}"' * bool(cell.hint)
        return f'<{tag} style="{style}"{hint}>{"<br>".join([first, *rest])}</{tag}>'

    head = "".join(html(cell, "th") for cell in table.head)
    body = "".join(f"<tr>{''.join(html(cell, 'td') for cell in row)}</tr>" for row in table.body)
    grid = f'<table style="margin-left:0"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>' * bool(body)
    notes = "".join(f'<div style="font-size:.9em;opacity:.8">{escape(note)}</div>' for note in table.notes)
    # The classes keep MathJax away from a key with dollar signs in it.
    return f'<div class="tex2jax_ignore mathjax_ignore"><b>{escape(table.title)}</b>{grid}{notes}</div>'
