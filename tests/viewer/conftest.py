import os

import pytest

from tests.viewer.driving import BROWSER, Workstation, chromium


@pytest.fixture(scope="module")
def browser():
    if BROWSER is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no chromium on PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Opens a tab. A script error in any of them fails the test."""
    tabs = []

    def open_tab(address):
        tabs.append(Workstation(browser, address))
        return tabs[-1]

    yield open_tab
    for tab in tabs:
        tab.page.close()
    assert [error for tab in tabs for error in tab.errors] == []
