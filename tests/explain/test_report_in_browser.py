"""The report as a reader meets it: a local file, opened in Chromium."""

import pytest

from mhqa_plugin.explain.report import render_report
from mhqa_plugin.records import parse_record
from mhqa_plugin.retrieval import BreadthFirstRetriever
from tests import helpers
from tests.browser import HOSTILE, fits_its_width, is_on_screen, serious_faults
from tests.explain.test_report import answered, message, mozart


@pytest.fixture
def show(tab, tmp_path):
    """Opens a report. Every test fails if the page asks for anything else, or logs anything."""
    path, events = tmp_path / "report.html", []

    def record(event):
        if getattr(event, "url", "").partition("#")[0] not in (path.as_uri(), "about:blank"):
            events.append(event)

    def opened(cases, title="dev.json", fragment="", width=1280):
        tab.set_viewport_size({"width": width, "height": 720})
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
        page.click("[data-filter='']")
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


def test_on_a_phone(show):
    page = show([mozart(), mozart()], width=390)
    assert page.locator("#q1 .asked").evaluate("e => e.scrollWidth <= e.clientWidth")
    page.click("#q1 > summary")
    page.locator("#q1 .canvas").scroll_into_view_if_needed()
    page.wait_for_function("() => document.querySelector('.canvas').scrollLeft > 0")
    assert is_on_screen(page, "#q1 [data-vertex='1']")
    assert not is_on_screen(page, "#q1 [data-vertex='2']")
    page.click("#q1 [data-step='2']")
    assert is_on_screen(page, "#q1 [data-vertex='2']")
    assert fits_its_width(page)


def test_the_sticky_bar_covers_neither_a_linked_title_nor_the_focus(show):
    answers = ["Salzburg", "Salzburg city", "Salzach"] * 10
    page = show([mozart(answer=answer) for answer in answers], fragment="#q9", width=920)
    assert page.locator(".controls").bounding_box()["height"] > 60
    assert is_on_screen(page, "#q9 .asked")
    graph = page.locator("#q9 .canvas > svg")
    assert graph.bounding_box()["width"] == int(graph.get_attribute("width"))
    page.focus("#q9 > summary")
    for _ in range(4):
        page.keyboard.press("Shift+Tab")
        assert is_on_screen(page, ":focus")


def test_the_address_follows_the_open_question_and_back_restores_the_view(show):
    cases = [mozart(), mozart(question="Where?"), mozart(question="Where else?")]
    cases[2][1]["confidence"] = 0.9
    page = show(cases, fragment="#q1")
    page.select_option("#order", label="Most confident")
    page.click("#q2 > summary")
    assert page.url.endswith("#q2")
    page.fill("#search", "else")
    assert page.evaluate("location.hash") == ""
    page.goto("about:blank")
    page.go_back()
    assert (page.input_value("#search"), listed(page)) == ("else", ["q3"])
    page.fill("#search", "")
    assert listed(page) == ["q3", "q1", "q2"]


def test_a_keyboard_sees_the_questions_box_and_the_weights(show):
    page = show([mozart()])
    page.focus("[data-step='2']")
    while not page.locator(".vertex.question:focus").count():
        page.keyboard.press("Tab")
    ring = page.locator(".question foreignObject").evaluate("e => getComputedStyle(e).outlineStyle")
    assert ring == "solid"
    page.press(".messages summary", "Enter")
    assert page.inner_text(".messages table").count("0.73") == 2


def test_filters_combine_and_count_gold_that_the_record_lacks(show):
    read, lacking = [["Mozart", 1]], [["Mozart", 1], ["Linz", 0]]
    cases = [mozart(supporting_facts=facts) for facts in (read, lacking)]
    page = show(
        [*cases, mozart(answer="Salzburg"), mozart(answer="Salzburg", supporting_facts=read)]
    )
    page.click("[data-filter=wrong]")
    for name, expected in (("unread-gold", ["q2"]), ("read-gold", ["q1"])):
        page.click(f"[data-filter={name}]")
        assert listed(page) == expected
    assert page.locator("[data-filter$=gold] b").all_text_contents() == ["1", "1"]
    page.click("[data-filter=wrong]")
    assert listed(page) == ["q1", "q4"]
    assert page.locator("[data-filter$=gold] b").all_text_contents() == ["2", "2"]


def test_search_takes_any_quotes_and_dashes_and_phrases(show):
    page = show(
        [mozart(question="Who won O’Hara’s 1990–91 cup?"), mozart(question="Cup won, who?")]
    )
    for typed in ("o'hara's", "1990-91", '"who won"', "“who won” cup"):
        page.fill("#search", typed)
        assert listed(page) == ["q1"]


def test_whole_sentences_reasons_and_no_spare_hops(show):
    question, prediction = mozart()
    reasoning = prediction["reasoning"]
    reasoning["nodes"][2] |= {"text": "So " * 100 + "Salzburg.", "support": 0.001}
    reasoning["messages"].append(message(3, 2, 1))
    page = show([(question, prediction)])
    assert page.inner_text(".path li:last-child p").endswith("Salzburg.")
    assert page.inner_text(".line[data-node='2'] .reason") == "it holds the answer"
    assert page.locator("[data-x]").count() == 2


def test_retrieval_and_no_answer(show):
    retriever = BreadthFirstRetriever(str(helpers.ROOT / "fixtures" / "documents"))
    asked = parse_record({"question": "Who approves parental leave?"}, needs_context=False)
    [(question, prediction)] = answered("multi_hop", retriever.fill([asked]))
    declined = prediction | {"answer": "", "answer_type": "none", "answer_span": None}
    declined["confidence"] = 0.2
    page = show([mozart(), (question, declined)], fragment="#q2")
    assert "people/leave.md:8 (Parental leave)" in page.inner_text("#q2 .story")
    assert not page.is_visible("#q2 .canvas") and serious_faults(page) == []
    for typed in ("people/leave.md", '"not found"', prediction["best_guess"]):
        page.fill("#search", typed)
        assert "q2" in listed(page)
    page.fill("#search", "")
    assert prediction["best_guess"] in page.inner_text("#q2 .facts")
    page.click("[data-filter=declined]")
    assert listed(page) == ["q2"]
