"""The page as a reader meets it, in Chromium."""

import json

import pytest

from tests.browser import HOSTILE, fits_its_width, is_on_screen
from tests.serving.server import QUESTION, serving

ODD_NAME = "a&b #1 <i>.txt"
PAGES = {
    ODD_NAME: f"The zebra wrote {HOSTILE} on the wall.",
    "long.md": "".join(f"# Part {n}\n\nIt is dull.\n\n" for n in range(70))
    + "# Otter\n\nIt swims.",
}


@pytest.fixture(scope="module")
def server(archive, tmp_path_factory):
    with serving(archive("multi_hop"), tmp_path_factory.mktemp("served"), pages=PAGES) as running:
        yield running


@pytest.fixture
def page(tab, server):
    """Every test fails if the page asks any other place for anything, or its script fails."""
    faults = []
    tab.on("request", lambda r: r.url.startswith(server.url) or faults.append(r.url))
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("console", lambda message: "Security" in message.text and faults.append(message.text))
    tab.goto(server.url)
    yield tab
    assert faults == []


def ask(page, question):
    page.fill("[name=q]", question)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def test_asking_by_keyboard_then_back_and_a_link(page, server):
    page.wait_for_selector("[name=q]:focus")
    ask(page, QUESTION)
    expected, address = server.asker.ask(QUESTION), page.url
    assert page.inner_text("#answer") == " ".join(expected.text.split())
    assert "Confidence" in page.inner_text(".outcome")
    marked = page.locator("#passages .evidence").all_text_contents()
    assert sorted(map(str.strip, marked)) == sorted(part.text for part in expected.evidence)
    assert expected.evidence[0].citation["source"] in page.inner_text("#hops")
    assert page.is_visible(".canvas")
    ask(page, "Who leads the Hull Team?")
    page.go_back()
    assert (page.url, page.input_value("[name=q]")) == (address, QUESTION)


def test_a_click_opens_the_source_at_its_place(page):
    ask(page, "Which otter swims?")
    page.click("#passages a")
    assert "Otter" in page.inner_text("#here")
    assert page.inner_text("#here mark").strip()
    assert is_on_screen(page, "#here")
    page.click("text=Earlier passages")
    assert "Part 0" in page.inner_text("main")


def test_not_found_shows_the_guess_and_the_nearest(page, server, monkeypatch):
    decoder, guess = server.asker.predictor._model.decoder, server.asker.ask(QUESTION).text
    monkeypatch.setattr(decoder, "abstains", True)
    monkeypatch.setattr(decoder, "_min_retrieved", 1.1)
    ask(page, QUESTION)
    assert page.inner_text("#answer") == "Not found"
    assert " ".join(guess.split()) in page.inner_text(".outcome b")
    assert page.locator("#passages > .passage").count() == 3
    ask(page, "Xylophones?")
    assert "No passage shares a word" in page.inner_text("main")


def test_documents_and_questions_stay_text(page):
    ask(page, f"Zebra {HOSTILE}")
    assert page.input_value("[name=q]") == f"Zebra {HOSTILE}"
    for _ in range(2):
        assert HOSTILE in page.text_content("main") and ODD_NAME in page.text_content("main")
        assert page.locator("img, i, [onerror]").count() == 0
        assert page.locator("script").count() == 1
        page.locator("#passages > .passage a:has-text('a&b'), .asking p a").first.click()


def test_each_kind_of_feedback(page, server):
    ask(page, QUESTION)
    guess = server.asker.ask(QUESTION).text
    page.click("[data-verdict=right]")
    page.wait_for_selector("text=Saved the answer")
    page.click("[data-verdict=none]")
    page.wait_for_selector("text=Saved that there is no answer")
    page.fill("#span", "Xylophones")
    page.keyboard.press("Enter")
    page.wait_for_selector("text=Not saved. These words stand in none")
    page.locator(".prose .evidence").last.select_text()
    page.wait_for_function("() => document.getElementById('span').value != 'Xylophones'")
    page.click("text=Save this answer")
    page.wait_for_selector("text=Saved the answer")
    right, none, marked = map(json.loads, server.feedback.read_text().splitlines())
    assert right["answer"].lower() == guess.lower()
    assert any(paragraph["is_supporting"] for paragraph in right["paragraphs"])
    assert none["is_impossible"]
    assert marked["answer"].split() == page.input_value("#span").split()


def test_on_a_phone_and_in_the_dark(page):
    page.set_viewport_size({"width": 390, "height": 720})
    ask(page, QUESTION)
    assert fits_its_width(page) and is_on_screen(page, "#answer")
    backgrounds = set()
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2
