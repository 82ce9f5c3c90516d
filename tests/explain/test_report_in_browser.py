"""The report as a reader meets it: a local file, opened in Chromium."""

import shutil

import pytest

from mhqa_plugin.corpus import parse_record
from mhqa_plugin.explain.report import render_report
from tests import helpers
from tests.explain.test_report import answered, mozart

sync_api = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on the PATH")

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
HOSTILE = """</script></title></svg>"'><img src=x onerror=alert(1)>{{7*7}}&amp;"""


@pytest.fixture(scope="module")
def tab():
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        yield browser.new_page()
        browser.close()


@pytest.fixture
def show(tab, tmp_path):
    """Opens a report. Every test fails if the page asks for anything else, or logs anything."""
    path, events = tmp_path / "report.html", []

    def record(event):
        if getattr(event, "url", "").partition("#")[0] != path.as_uri():
            events.append(event)

    def opened(cases, title="dev.json", fragment=""):
        path.write_text(render_report(cases, title), encoding="utf-8")
        tab.goto(path.as_uri() + fragment)
        return tab

    kinds = ("request", "console", "pageerror")
    for kind in kinds:
        tab.on(kind, record)
    yield opened
    for kind in kinds:
        tab.remove_listener(kind, record)
    assert events == []


def listed(page):
    return page.locator(".case:not([hidden])").evaluate_all("items => items.map(item => item.id)")


def test_hostile_text_stays_text(show):
    context = [[HOSTILE, [f"Ann wrote {HOSTILE}"]], ["Ann", ["Ann sings."]]]
    labels = {"answer": HOSTILE, "supporting_facts": [[HOSTILE, 0]], "type": HOSTILE}
    spans = {"_id": HOSTILE, "question": f"Ann {HOSTILE}", "context": context} | labels
    choice = {"query": "wrote ann", "supports": [HOSTILE], "candidates": [HOSTILE, "b"]}
    cases = [
        *answered("hotpot_bfr", [parse_record(spans)]),
        *answered("hotpot_dfgn", [parse_record(spans)]),
        *answered("wikihop_bfr", [parse_record(choice)]),
        (None, {"id": HOSTILE, "error": HOSTILE}),
    ]
    page = show(cases, HOSTILE, "#q1")
    assert page.title().startswith(HOSTILE)
    for place in ("h1", ".asked", ".id", ".gold-answer", ".passage h3", ".line .text"):
        assert HOSTILE in "".join(page.locator(place).all_text_contents()), place
    for place in ("#q1 .vertex header", "#q3 .choices", "#q4 .asked", "#q4 code"):
        assert HOSTILE in "".join(page.locator(place).all_text_contents()), place
    assert page.locator("img, [onerror], [src]").count() == 0
    assert page.locator("script").count() == 1
    policy = page.get_attribute("[http-equiv=Content-Security-Policy]", "content")
    assert policy.startswith("default-src 'none'") and "unsafe" not in policy


def test_filters_search_order_and_links(show):
    cases = [
        mozart(answer="Salzburg"),
        mozart(answer="Salzburg city", supporting_facts=[["Mozart", 1]]),
        mozart(question="Où est né Mozart?"),
        (None, {"id": "r9", "error": "No context."}),
    ]
    cases[2][1]["confidence"] = 0.9
    page = show(cases)
    assert page.inner_text("[data-metric=em] dd") == "33.3"
    shown = {"right": ["q1"], "partial": ["q2"], "error": ["q4"], "unread-gold": ["q1", "q3"]}
    for name, expected in (shown | {"wrong": ["q3"]}).items():
        page.click(f"[data-filter={name}]")
        assert listed(page) == expected
    page.fill("#search", "OU ne")
    assert listed(page) == ["q3"]
    page.fill("#search", "river")
    assert listed(page) == [] and page.is_visible("#nothing")

    page.goto(page.url + "#q2")
    page.wait_for_selector("#q2 .canvas")
    page.select_option("#order", label="Most confident")
    assert listed(page) == ["q3", "q1", "q2", "q4"]


def test_stepping_through_hops(show):
    page = show([mozart()])

    def active():
        edges = page.locator(".edge:not(.idle)")
        return edges.evaluate_all("edges => edges.map(edge => edge.dataset.ends).sort()")

    assert active() == ["0 1", "1 2"] and page.is_visible("text.label:text-is('mozart')")
    page.click("[data-step='1']")
    assert active() == ["0 1"] and page.locator(".vertex.ahead").count() == 3
    page.keyboard.press("ArrowRight")
    assert active() == ["1 2"] and not page.is_visible("text.label:text-is('mozart')")
    assert page.locator(".vertex.ahead").count() == page.locator(".vertex.unreached").count() == 2
    page.click("[data-step='']")
    assert active() == ["0 1", "1 2"] and page.locator(".ahead").count() == 0
    page.hover("[data-vertex='2']")
    assert page.inner_text(".line.lit mark") == "Salzburg"


def test_stepping_picks_out_a_hops_masks(show):
    [case] = answered("hotpot_dfgn", [parse_record(helpers.record())])
    page = show([case])
    page.click("[data-step='2']")
    masks = [f"{entity['masks'][1]:.2f}" for entity in case[1]["reasoning"]["entities"]]
    assert masks and page.locator(".masks .heat:not(.idle)").all_text_contents() == masks


def test_two_hundred_questions_in_light_and_dark(show):
    page = show([mozart(_id=f"id-{number:03}") for number in range(1, 201)])
    assert len(listed(page)) == 200 and page.locator(".case[open]").count() == 0
    assert page.locator("main").bounding_box()["height"] < 200 * 50
    page.fill("#search", "id-200")
    page.click("#q200 > summary")
    assert listed(page) == ["q200"] and page.is_visible("#q200 .canvas")
    backgrounds = set()
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2
