"""Chromium, for the tests of pages."""

import shutil

import pytest

CHROMIUM = shutil.which("chromium")
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
HOSTILE = """</script></title></svg>"'><img src=x onerror=alert(1)>{{7*7}}&amp;"""


@pytest.fixture(scope="module")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api")
    if CHROMIUM is None:
        pytest.skip("needs chromium on the PATH")
    with sync_api.sync_playwright() as playwright:
        yield (launched := playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET))
        launched.close()


@pytest.fixture
def tab(browser):
    yield (page := browser.new_page())
    page.close()


def is_on_screen(page, selector):
    """Whether its middle is in the window, and nothing covers it."""
    return page.locator(selector).first.evaluate(
        """element => {
            const { x, y, width, height } = element.getBoundingClientRect();
            return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
        }"""
    )


def fits_its_width(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def serious_faults(page):
    """What axe finds. It is put in from outside, which the page's policy does not stop."""
    from axe_playwright_python.sync_playwright import Axe

    return [
        (fault["id"], [node["html"][:120] for node in fault["nodes"][:3]])
        for fault in Axe().run(page).response["violations"]
        if fault["impact"] in ("serious", "critical")
    ]
