"""The page as a reader meets it, in Chromium."""

import json
import re
from functools import partial

import pytest

from mhqa_plugin.explain.cited_answer import cited_answer
from tests.browser import HOSTILE, fits_its_width, is_on_screen, serious_faults
from tests.serving.server import QUESTION, script, serving, wait_for

ODD_NAME = "a&b #1 <i>.txt"
STEPS = "1. Close the sluice.\n2. Start the pump.\n3. Watch the gauge."
PAGES = {
    ODD_NAME: f"The zebra wrote {HOSTILE} on the wall.",
    "long.md": "".join(f"# Part {n}\n\nIt is dull.\n\n" for n in range(70))
    + "# Otter\n\nThe otter is shy.\nIt is brown.\n"
    + "The otter swims 🦦 in the bay, and naps in the bay.",
    "dock [old]/drain.md": f"# Draining\n\n{STEPS}\n\n```\ndockctl drain --all\n```\n\n"
    "Guests may not drain it.",
    "fees.md": "The berth fee is 12 crowns.",
    "notes/fees.md": "A berth has a fee of 15 crowns.",
    "broken.pdf": "It is no PDF.",
    "secret.md": "Hush.",
    ".mhqaignore": "secret.md",
}
BRIDGE = "the team that approves parental leave", "Crew Care Team"
CHAIN = "Ingrid Solvang", ["Requests are approved", "led by Ingrid"], BRIDGE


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


@pytest.fixture
def told(server, monkeypatch):
    return partial(script, server, monkeypatch)


def saved(server):
    return list(map(json.loads, server.feedback.read_text().splitlines()))


def select(page, words, occurrence=0):
    page.locator(".story blockquote").last.evaluate(
        """(quote, [words, occurrence]) => {
            const node = [...quote.childNodes].findLast(n => n.data?.includes(words));
            const start = [...node.data.matchAll(words)][occurrence].index;
            getSelection().setBaseAndExtent(node, start, node, start + words.length);
        }""",
        [words, occurrence],
    )
    page.wait_for_selector(".marking")


def test_asking_by_keyboard_then_back(page, server):
    page.wait_for_selector("[name=q]:focus")
    ask(page, QUESTION)
    expected, address = server.asker.ask(QUESTION), page.url
    assert page.inner_text("#answer").split() == expected.text.split()
    quoted = " ".join(page.locator(".story blockquote").all_text_contents())
    assert all(part["text"] in quoted for step in expected.steps for part in step["evidence"])
    assert not page.is_visible(".canvas")
    page.press("#reasoning > summary", "Enter")
    assert page.is_visible(".canvas") and not re.search(r"\bhops?\b", page.inner_text("#reasoning"))
    ask(page, "Who leads the Hull Team?")
    page.go_back()
    assert (page.url, page.input_value("[name=q]")) == (address, QUESTION)


def test_two_hops_are_one_story_on_the_page_and_at_the_terminal(page, told, server):
    told(*CHAIN)
    ask(page, QUESTION)
    assert page.inner_text(".sureness") == "High confidence, 90%"
    marks = [
        item.locator("mark.bridge").all_text_contents() for item in page.locator(".story li").all()
    ]
    assert marks == [["Crew Care Team"]] * 2
    lines = [line for line in page.inner_text(".story ol").splitlines() if line]
    assert lines == [
        "What is the team that approves parental leave?",
        "people/leave.md:10 (Parental leave)",
        "Requests are approved by the Crew Care Team, usually within five days.",
        "So “the team that approves parental leave” is Crew Care Team.",
        "Who leads Crew Care Team?",
        "teams.md:5 (Teams > Crew Care Team)",
        "The Crew Care Team is led by Ingrid Solvang.",
    ]
    printed = cited_answer(*server.asker.outcomes([QUESTION])[0]).splitlines()[4:]
    assert [line.lstrip("12. ") for line in printed] == lines


def test_each_form_of_answer(page, told):
    told(STEPS, [STEPS])
    ask(page, "How is draining done?")
    assert page.locator("#answer li").all_text_contents() == STEPS.splitlines()
    told("dockctl drain --all", ["dockctl"])
    ask(page, "Which command is for draining?")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.press("[data-copy]", "Enter")
    page.wait_for_selector("text=Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "dockctl drain --all"
    told("no", ["Guests may not"])
    ask(page, "May guests do the draining?")
    assert page.inner_text("#answer") == "No" and "Guests may not drain it." in page.inner_text(
        ".story"
    )
    told("12 crowns", ["12 crowns"], others=["15 crowns"])
    ask(page, "What is the berth fee?")
    one, other = (page.locator(part).bounding_box() for part in (".outcome", ".alternative"))
    assert one["y"] == other["y"] and page.inner_text(".alternative mark") == "15 crowns"


def test_a_source_opens_at_its_line_until_it_changes(page, told, server):
    told("swims", ["swims"])
    ask(page, "What does the otter do?")
    line = PAGES["long.md"].count("\n") + 1
    page.click(f".story a:text-matches('long.md:{line} ')")
    assert page.inner_text("#here").startswith("The otter swims") and is_on_screen(page, "#here")
    assert f"long.md:{line} " in page.inner_text(".linked")
    assert (
        page.request.get(f"{server.url}/{page.get_attribute('#original', 'href')}").text()
        == PAGES["long.md"]
    )
    address, version = page.url, server.service.watcher.view.index.version
    (server.docs / "long.md").write_text(PAGES["long.md"].replace("is shy", "is very bold"))
    wait_for(lambda: server.service.watcher.view.index.version != version)
    page.reload()
    assert "has changed" in page.inner_text("#here") and not page.locator("mark").count()
    page.click("text=Earlier passages")
    (server.docs / "long.md").unlink()
    wait_for(lambda: "long.md" not in server.service.watcher.view.index.files)
    page.go_back()
    assert (
        page.url == address
        and "has changed" in (shown := page.inner_text("main"))
        and "otter" not in shown
    )
    (server.docs / "long.md").write_text(PAGES["long.md"])
    wait_for(lambda: "long.md" in server.service.watcher.view.index.files)


def test_it_says_what_it_holds_and_keeps_to_a_folder(page):
    page.click("text=1 file")
    assert "broken.pdf" in page.inner_text("#skipped") and "teams.md" in page.inner_text(
        "#documents"
    )
    assert "leave out 1 more" in page.inner_text("header") and "secret" not in page.content()
    page.go_back()
    page.select_option("[name=folder]", "dock [old]")
    ask(page, "Who may drain the berth?")
    places = page.locator("figcaption").all_text_contents()
    assert places and all(place.startswith("dock [old]/") for place in places)


def test_an_empty_page_offers_only_questions_that_are_answered(archive, tab, tmp_path, monkeypatch):
    with serving(archive("multi_hop"), tmp_path) as server:
        predict = server.asker.predictor.predict_questions

        def sure_of_one(questions):
            return [
                line | {"confidence": float("Hull" in q.text), "evidence": [{"source": "teams.md"}]}
                for q, line in zip(questions, predict(questions), strict=True)
            ]

        monkeypatch.setattr(server.asker.predictor, "predict_questions", sure_of_one)
        for _ in range(2):  # By script, and then with the page.
            tab.goto(server.url)
            tab.wait_for_selector("#examples a")
            offered = tab.locator("#examples a").all_text_contents()
            assert "Who leads the Hull Team?" in offered and all("Hull" in text for text in offered)


def test_not_found_shows_the_nearest_and_no_worthless_guess(page, told):
    for confidence in (0.2, 0.003):
        told("", ["led by Ingrid"], confidence=confidence, guess="Xanthe")
        ask(page, QUESTION)
        assert (
            page.inner_text("#answer") == "Not found" and page.locator(".story figure").count() == 3
        )
        assert ("Xanthe" in page.inner_text("main")) == (confidence > 0.1)


def test_documents_and_questions_stay_text(page):
    ask(page, f"Zebra {HOSTILE}")
    assert page.input_value("[name=q]") == f"Zebra {HOSTILE}"
    for link in ("figcaption a:has-text('a&b')", ".asking p a"):
        assert HOSTILE in page.text_content("main") and ODD_NAME in page.text_content("main")
        assert page.locator("img, i, [onerror]").count() == 0
        assert page.locator("script").count() == 1
        page.goto(page.locator(link).first.evaluate("link => link.href"))
    page.click(".holdings a")
    assert ODD_NAME in page.inner_text("#documents") and page.locator("i").count() == 0


def test_one_verdict_for_a_question_and_undo(page, told, server):
    server.feedback.write_text("")
    told("no", ["Guests may not"])
    for verdict, answer in (("right", "no"), ("right", "no"), ("yes", "yes"), ("none", None)):
        ask(page, "May guests do the draining?")
        page.press(f"[data-verdict={verdict}]", "Enter")
        page.wait_for_selector("#saved:has-text('Saved '):not(:has-text('replaces'))")
        (record,) = saved(server)
        assert record.get("answer") == answer
        assert any(p.get("is_supporting") for p in record["paragraphs"]) == (verdict == "right")
    page.reload()
    page.press("#undo", "Enter")
    page.wait_for_selector("text=Undone")
    assert saved(server) == []
    page.route("**/feedback", lambda route: route.abort())
    page.click("[data-verdict=none]")
    page.wait_for_selector("text=The server cannot be reached")


def test_on_a_phone_the_very_words_that_were_marked_are_saved(page, told, server):
    server.feedback.write_text("")
    page.set_viewport_size({"width": 390, "height": 400})
    told("swims", ["swims"])
    ask(page, "Where does the otter nap?")
    select(page, "he ba", 1)
    assert is_on_screen(page, "text=Save this answer")
    page.click("text=Save this answer")
    page.wait_for_selector("text=Saved the answer “the bay”")
    (own,) = (p for p in saved(server)[0]["paragraphs"] if "answer_start" in p)
    assert own["answer_start"] == own["text"].rindex("the bay")


def test_by_keyboard_an_answer_from_a_passage_that_was_missed(page, server):
    server.feedback.write_text("")
    ask(page, "Which command is for draining?")
    assert "otter" not in page.content()
    for words, reply in (
        ("ender Lov", "Not saved. These words"),
        ("the bay", "Choose the right one"),
    ):
        page.fill("#span", words)
        page.keyboard.press("Enter")
        page.wait_for_selector(f"text={reply}")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.wait_for_selector("text=Saved the answer")
    own = saved(server)[0]["paragraphs"][-1]
    assert own["answer_start"] == own["text"].rindex("the bay")


@pytest.mark.parametrize(("scheme", "width"), [("dark", 390), ("light", 1280)])
def test_every_page_fits_and_axe_finds_no_serious_fault(scheme, width, page, told, server):
    page.set_viewport_size({"width": width, "height": 720})
    page.emulate_media(color_scheme=scheme)
    told(*CHAIN)
    for path in ("files", "source?file=teams.md", f"?q={QUESTION}"):
        page.goto(f"{server.url}/{path}")
        page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
        assert fits_its_width(page) and serious_faults(page) == []
    assert is_on_screen(page, "#answer")
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (int(re.search(r"\d+", background)[0]) < 128) == (scheme == "dark")
