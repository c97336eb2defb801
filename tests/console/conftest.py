from contextlib import ExitStack

import pytest
from playwright.sync_api import expect
from streaming_kit import PATIENCE_S

from bench.browser import chromium, chromium_path

expect.set_options(timeout=1000 * PATIENCE_S)


@pytest.fixture(scope="module")
def browser():
    """Not for the session: while it is open, no other test can run an event loop."""
    if not chromium_path():
        pytest.skip("Chromium is not on the PATH, nor in MVOS_CHROMIUM")
    with chromium() as running:
        yield running


@pytest.fixture
def visit(browser):
    """visit(url, **device): a page. A script's error on it, or a request to another host, fails the test."""
    faults = []

    def opened(url, **device):
        page = stack.enter_context(browser.new_page(**{"viewport": {"width": 1000, "height": 640}} | device))
        origin = "/".join(url.split("/")[:3]) + "/"
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda request: request.url.startswith(origin) or faults.append(request.url))
        page.goto(url)
        return page

    with ExitStack() as stack:
        yield opened
    assert not faults
