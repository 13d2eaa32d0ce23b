"""The docs: their links lead somewhere, and their examples print what the pages say."""

import json
import re
from pathlib import Path
from urllib.parse import unquote

import pytest

import labkit as lk

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "data/README.md", *sorted(ROOT.glob("docs/*.md"))]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))

FENCED = re.compile(r"^```.*?^```$", re.DOTALL | re.MULTILINE)
EXAMPLE = re.compile(
    r"(?P<not_run><!-- not run: [^\n]+ -->\n)?"
    r"```python\n(?P<code>.*?)^```\n"
    r"(?:\n```text\n(?P<output>.*?)^```\n)?",
    re.DOTALL | re.MULTILINE,
)


def name_of(path):
    return path.relative_to(ROOT).as_posix()


def prose(path):
    """The Markdown of a page or a notebook, without its blocks of code."""
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".ipynb":
        cells = json.loads(text)["cells"]
        text = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
    return FENCED.sub("", text)


def anchors(path):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)$", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def relative_links(path):
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose(path)) if not re.match(r"[a-z]+:", link)]


def resolves(link, folder, page):
    file, _, anchor = unquote(link).partition("#")
    target = folder / file if file else page
    return target.exists() and (not anchor or anchor in anchors(target))


def examples(path):
    return [found for found in EXAMPLE.finditer(path.read_text(encoding="utf-8")) if not found["not_run"]]


def words(output):
    """Line by line. A recording stands in for the real engine here, and its label makes a table's columns wider."""
    return [re.sub("─+", "─", line).replace(" recorded", "").split() for line in output.splitlines()]


def test_every_relative_link_resolves():
    links = [(page, link) for page in PAGES + NOTEBOOKS for link in relative_links(page)]
    assert {page.suffix for page, _ in links} == {".md", ".ipynb"}
    assert [f"{name_of(page)}: {link}" for page, link in links if not resolves(link, page.parent, page)] == []


def test_the_links_in_released_notebooks_still_resolve():
    links = [(page, link) for page in ROOT.glob("tests/released/*/notebooks/*.ipynb") for link in relative_links(page)]
    assert links
    assert [link for page, link in links if not resolves(link, ROOT / "notebooks", page)] == []


def test_a_link_to_a_missing_file_or_heading_does_not_resolve():
    readme = ROOT / "README.md"
    assert resolves("#limits", ROOT, readme) and resolves("docs/live.md#the-rules", ROOT, readme)
    assert not resolves("docs/live.md#limits", ROOT, readme)
    assert not resolves("docs/nothing.md", ROOT, readme)


def test_every_path_in_contributing_exists():
    paths = re.findall(r"`([\w.-]+/[\w./-]*|\w+\.toml)`", prose(ROOT / "CONTRIBUTING.md"))
    assert "labkit/model/operator.py" in paths
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_table_of_rules_has_every_axis_and_value():
    from labkit.model import AXES

    lines = dict(re.findall(r"^\| `(\w+)` \|(.+)$", prose(ROOT / "docs/framework.md"), re.MULTILINE))
    assert AXES
    for name, axis in AXES.items():
        assert [value for value in axis.words if f"`{value}`" not in lines[name]] == []


# The example of a user's own engine needs that engine, and has a test of its own.
@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.name != "own-engine.md" and examples(page)], ids=name_of
)
def test_the_examples_print_what_the_page_says(page, capsys, monkeypatch, tmp_path):
    """A page's examples run in order and share their names. Recordings and models answer, so no JVM starts."""
    monkeypatch.chdir(tmp_path)
    lk.configure(source="recording")
    names = {"lk": lk}
    for example in examples(page):
        exec(example["code"], names)
        assert words(capsys.readouterr().out) == words(example["output"] or ""), example["code"]
