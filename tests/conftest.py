import pytest
from browser import chromium

import labkit as lk
from labkit.paths import cache_dir


@pytest.fixture
def own_logs(tmp_path, monkeypatch):
    """A cache with no step logs in it, but with the engines that are installed already."""
    engines = cache_dir() / "engines"
    engines.mkdir(parents=True, exist_ok=True)
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache" / "engines").symlink_to(engines)
    monkeypatch.setenv("LABKIT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "logs"


@pytest.fixture
def page():
    """A Chromium page that reaches only files and loopback. `page.problems` has errors and any other request."""
    with chromium() as page:
        page.problems = []

        def refuse(route):
            page.problems.append(f"request to {route.request.url}")
            route.abort()

        page.route(lambda url: not url.startswith(("file:", "blob:", "http://127.0.0.1:")), refuse)
        page.on("pageerror", lambda error: page.problems.append(str(error)))
        page.on("console", lambda message: message.type == "error" and page.problems.append(message.text))
        yield page


@pytest.fixture(autouse=True)
def default_settings():
    yield
    lk.configure()
