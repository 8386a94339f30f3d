import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE_MS = 120_000  # only keeps a failure from hanging

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the dashboard's tests need chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*OFFLINE, "--no-first-run", "--disable-sync"])


@pytest.fixture
def visit(browser):
    """Opens a server's dashboard. A script error, a broken policy or a request to another host fails the test."""
    pages, faults = [], []

    def visit(server, place="", width=1280, **options):
        page = browser.new_page(viewport={"width": width, "height": 800}, **options)
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(server.url) or faults.append(request.url))
        page.goto(f"{server.url}/#{place}")
        pages.append(page)
        return page

    yield visit
    for page in pages:
        page.close()
    assert faults == []
