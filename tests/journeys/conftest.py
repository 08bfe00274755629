import pytest
from playwright.sync_api import expect

from tests.journeys.site import CHROMIUM, PATIENCE_MS, Visitor, chromium, running_demo

expect.set_options(timeout=PATIENCE_MS)


# Playwright keeps an event loop running, under which Django refuses to query, so it must not outlive this package.
@pytest.fixture(scope="package")
def browser():
    if CHROMIUM is None:
        pytest.skip("Chromium is not installed")
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="package")
def site(browser, tmp_path_factory):
    with running_demo(tmp_path_factory.mktemp("demo")) as running:
        yield running


@pytest.fixture
def visit(browser, site):
    """Opens a window, signed in if a role is given. Any console error in it fails the test."""
    visitors = []

    def open_window(role=None):
        visitors.append(Visitor(browser, site))
        return visitors[-1].sign_in(role) if role else visitors[-1]

    yield open_window
    for visitor in visitors:
        visitor.context.close()
    assert [fault for visitor in visitors for fault in visitor.faults] == []
