"""The results side by side, for a notebook and for a terminal."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from itertools import zip_longest
from typing import TYPE_CHECKING

from rich.cells import cell_len

from labkit.compare.groups import Group
from labkit.compare.results import Result
from labkit.words import listing, plural, printable

if TYPE_CHECKING:
    from labkit.compare.comparison import Comparison

MAX_LINES = 60
MARK, FLAG = "*", "!"


@dataclass(frozen=True)
class Cell:
    lines: Sequence[str]
    marked: bool = False
    hint: str = ""


@dataclass(frozen=True)
class Table:
    title: str
    head: list[Cell]
    body: list[list[Cell]]
    notes: Sequence[str] = ()
    reasons: Sequence[Sequence[str]] = ()  # sentences for each line of the body


def side_by_side(run: Comparison, most: int | None = MAX_LINES, remarks: bool = True) -> Table:
    groups, cut = page(run._groups, run._ran, most)
    trace = run.trace
    totals = any(units != 10**trace.scale for units, key in zip(trace.units, trace.keys, strict=True) if key)

    def line(engine: str, result: Result, labelled: bool = run.query.kind == "session") -> str:
        label = f"{run._outcomes[engine].rules.label(*trace.when.ends(result.start, result.end))} = " * labelled
        total = f" (Σ {trace.amount(result.units)})" * totals
        flag = f" {FLAG}" * bool(run._flag(engine, result))
        return f"{label}{len(result.rows)}{total}{flag}{' superseded' * result.superseded}"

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
        names = [Cell([printable(group.key, 40)]), Cell([trace.when.span(group.start, group.end)])]
        return names + [cell(group, engine) for engine in run._ran]

    def head(engine: str) -> Cell:
        outcome = run._outcomes[engine]
        return Cell([*outcome.heading, *[outcome.rules.label("start", "end")] * (run.query.kind != "session")])

    def reasons(group: Group) -> list[str]:
        causes = run._explainer.account(group).sentences if group.outliers(run._ran) else []
        return [*causes, *(f"{FLAG} {warning}" for warning in run._explainer.warnings(group))]

    notes = []
    if run._divergent or (groups and totals):
        marks = f"; {MARK} marks where engines part ways" * bool(run._divergent)
        notes.append(f"A cell is a count{', with Σ its total' * totals}{marks}.")
    notes += filter(None, [_losses(run), cut, trace.when.note, *[*run._remarks(), *trace.notes] * remarks])
    for engine, results in run._results.items():
        if results and engine not in run._ran:
            partial = listing(f"{printable(each.key, 40)} {line(engine, each, True)}" for each in results)
            notes.append(f"Before it failed, {engine} emitted {partial}.")
    heads = [Cell(["key"]), Cell(["window"]), *map(head, run._ran)]
    return Table(f"{run._title}: {summary(run)}", heads, list(map(cells, groups)), notes, list(map(reasons, groups)))


def _losses(run: Comparison) -> str:
    """Rows that are in no result show nowhere else in the table."""
    counts = {run._explainer.names[engine]: Counter(own.values()) for engine, own in run._verdicts.items()}
    return " ".join(
        f"Rows {verdict}: {', '.join(f'{name} {own[verdict]:,}' for name, own in counts.items())}."
        for verdict in ("dropped", "pending")
        if any(own[verdict] for own in counts.values())
    )


def summary(run: Comparison) -> str:
    windows = plural(len(run._groups), "session group" if run.query.kind == "session" else "window")
    if not run._ran:
        return "no engine ran to the end"
    if not run._groups:
        return "no window fired"
    if len(run._ran) == 1:
        return windows
    who = "models" if all(run._outcomes[engine].source == "model" for engine in run._ran) else "engines"
    if not run._divergent:
        return f"the {who} agree on {windows}"
    return f"the {who} differ on {len(run._divergent):,} of {windows}"


def page(groups: list[Group], engines: Sequence[str], most: int | None) -> tuple[list[Group], str]:
    """At most `most` groups, those that differ if there are any, and a sentence on what was left out."""
    if most is None or len(groups) <= most:
        return groups, ""
    differing = [group for group in groups if group.outliers(engines)]
    shown = (differing or groups)[:most]
    which = f"the {len(differing):,} that differ" if differing else "them"
    which = which if len(shown) == len(differing) else f"the first {most} of {which}"
    return shown, f"There are {len(groups):,} windows; this shows {which}."


def as_text(table: Table, colour: bool = False) -> str:
    """The grid is never wrapped or cut to a terminal's width, which would mangle a window's label."""
    columns = zip(table.head, *table.body, strict=True)
    widths = [max(cell_len(line) for cell in column for line in cell.lines) for column in columns]

    def printed(row: Sequence[Cell]) -> Iterator[str]:
        for parts in zip_longest(*(cell.lines for cell in row), fillvalue=""):
            padded = [" " * (width - cell_len(part)) + part for part, width in zip(parts, widths, strict=True)]
            shown = (f"\x1b[1;33m{t}\x1b[0m" if colour and c.marked else t for t, c in zip(padded, row, strict=True))
            yield "   ".join(shown).rstrip()

    rule = "─" * (sum(widths) + 3 * len(widths) - 3)
    grid = [*printed(table.head), rule, *(line for row in table.body for line in printed(row))] * bool(table.body)
    told = [
        textwrap.fill(f"{row[0].lines[0]}, {row[1].lines[0]}: {sentence}", 120, subsequent_indent="    ")
        for row, sentences in zip(table.body, table.reasons, strict=False)
        for sentence in sentences
    ]
    return "\n".join([table.title, *grid, *table.notes, *["", *told] * bool(told)])


def as_html(table: Table) -> str:
    def html(cell: Cell, tag: str) -> str:
        style = "white-space:nowrap;vertical-align:top"
        style += ";background:rgba(245,158,11,.28);font-weight:600" * cell.marked
        first, *rest = map(escape, cell.lines)
        if tag == "th":
            rest = [f'<span style="font-weight:400;opacity:.75">{line}</span>' for line in rest]
        hint = f' title="{escape(cell.hint)}"' * bool(cell.hint)
        return f'<{tag} style="{style}"{hint}>{"<br>".join([first, *rest])}</{tag}>'

    rows = ["".join(html(cell, "td") for cell in row) for row in table.body]
    for at, sentences in enumerate(table.reasons):
        if sentences:  # under its line, and as wide as the table lets it be
            words = "".join(f'<div style="margin:.15em 0">{escape(sentence)}</div>' for sentence in sentences)
            style = "text-align:left;max-width:0;font-size:.95em"
            rows[at] += f'</tr><tr><td></td><td colspan="{len(table.head) - 1}" style="{style}">{words}</td>'
    head = "".join(html(cell, "th") for cell in table.head)
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    size = "margin-left:0;table-layout:auto" + ";width:100%;max-width:60em" * any(table.reasons)
    grid = f'<table style="{size}"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>' * bool(body)
    notes = "".join(f'<div style="font-size:.9em;opacity:.8">{escape(note)}</div>' for note in table.notes)
    # The classes keep MathJax away from a key with dollar signs in it.
    return f'<div class="tex2jax_ignore mathjax_ignore"><b>{escape(table.title)}</b>{grid}{notes}</div>'
