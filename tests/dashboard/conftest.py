import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.dashboard.support import WATCH, history
from tests.live.process import Server

OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE_MS = 120_000  # only keeps a failure from hanging

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="package")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the dashboard's tests need chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*OFFLINE, "--no-first-run", "--disable-sync"])


@pytest.fixture(scope="package")
def server(browser, tmp_path_factory):
    """A service that has learned `history`. Tests add keys of their own to it."""
    folder = tmp_path_factory.mktemp("shared")
    (folder / "watches.txt").write_text(WATCH)
    options = ["--clock", "event", "--top", 16, "--segment", "lang", "--title", "title"]
    with Server(*options, "--watchlist", folder / "watches.txt") as server:
        records = history()
        server.client.post("/v1/events", json=records).raise_for_status()
        server.reach(len(records))
        yield server


@pytest.fixture
def visit(browser):
    """Opens dashboards, with cookies in common. A script error, a broken policy or a request elsewhere is a failure."""
    context = browser.new_context(ignore_https_errors=True, has_touch=True)
    context.set_default_timeout(PATIENCE_MS)
    faults = []

    def visit(server, place="", width=1280, path="/"):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(server.url) or faults.append(request.url))
        page.goto(f"{server.url}{path}#{place}")
        return page

    yield visit
    context.close()
    assert faults == []
