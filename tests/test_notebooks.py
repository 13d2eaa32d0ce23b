import os
import re
import subprocess
import sys

import nbformat
import papermill
import psutil
import pytest
from helpers import ROOT, gone, wait_for

pytestmark = pytest.mark.engines

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_runs_and_reads_on_github(path, tmp_path):
    executed = papermill.execute_notebook(path, tmp_path / "out.ipynb", cwd=tmp_path, progress_bar=False)
    for notebook in (executed, nbformat.read(path, 4)):
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        assert any("image/png" in output.get("data", {}) for output in outputs)
        assert not [output for output in outputs if output.get("name") == "stderr"]


@pytest.fixture
def lab_url(tmp_path):
    env = {**os.environ, "JUPYTER_CONFIG_DIR": str(tmp_path), "JUPYTER_DATA_DIR": str(tmp_path), "BROWSER": "true"}
    with (tmp_path / "log").open("w") as log:
        server = psutil.Popen(
            [sys.executable, "-m", "labkit", "lab"], cwd=tmp_path, env=env, stdin=subprocess.DEVNULL, stderr=log
        )
    try:
        yield wait_for(lambda: re.search(r"http://127\.0\.0\.1:\S+token=\w+", (tmp_path / "log").read_text()))[0]
    finally:
        family = server.children(recursive=True)
        server.terminate()
        server.wait(60)
        wait_for(lambda: all(map(gone, family)))


def test_labkit_lab_opens_the_tour_with_live_charts_offline(lab_url, page):
    page.goto(lab_url)
    page.get_by_role("heading", name="A tour").wait_for(timeout=120_000)
    page.set_viewport_size({"width": 1440, "height": 6000})
    page.locator(".jp-RenderedImage img").first.wait_for()  # the committed output, before anything has run
    page.get_by_text("| Idle").wait_for(timeout=120_000)
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.get_by_text("Run All Cells", exact=True).last.click()
    page.locator("svg.marks").get_by_text("[14, 36) = 3").first.wait_for(timeout=300_000)
    assert page.problems == []
