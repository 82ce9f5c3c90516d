"""A prediction's `steps` and `alternatives`, and what of a question and a text is read."""

import pytest

from mhqa_plugin import load
from mhqa_plugin.corpus.documents import Passage
from mhqa_plugin.models.alternatives import Guess, alternatives
from mhqa_plugin.models.steps import steps_of
from mhqa_plugin.records import Question
from mhqa_plugin.records.retrieved import over_passages
from mhqa_plugin.records.wording import without_background
from tests import helpers

SEARCHED = {"by": "search", "after": None, "words": ""}
WEATHER = " ".join(f"On day {number} it rained on the hills." for number in range(20))


def over(text, *passages):
    """Each passage is its text, and what else it has. Its file has its number for a name."""
    retrieved = [
        Passage(own, places=[(0, 1)]).citation(str(number))
        | {"number": 0, "chance": 0.9, "reached": SEARCHED, "places": [[0, 1]], **rest}
        for number, (own, rest) in enumerate(passages)
    ]
    return over_passages(Question("q", text, ()), retrieved)


def told(question, answer, paragraph):
    places = [[index, 0] for index in range(len(question.paragraphs))]
    steps = steps_of(question, {"answer": answer, "supporting_sentences": places}, paragraph)
    return [
        (s["question"], s["answer"], s["words"], [e["text"] for e in s["evidence"]]) for s in steps
    ]


def test_the_steps_are_those_that_led_to_the_answer():
    hops = [
        {
            "words": "the crew of the crane",
            "answer": "Dock Crew",
            "source": "0",
            "number": 0,
            "start": 23,
        },
        {"words": "the head of Dock Crew", "answer": "Ada", "source": "1", "number": 0, "start": 0},
    ]
    question = over(
        "Who pays the head of the crew of the crane?",
        ("It is old. It is run by Dock Crew.", {}),
        ("Ada heads Dock Crew.", {"reached": SEARCHED | {"hops": hops[:1]}}),
        ("The Fund pays Ada.", {"reached": SEARCHED | {"hops": hops}}),
    )
    assert told(question, "The Fund", 2) == [
        (
            "What is the crew of the crane?",
            "Dock Crew",
            "the crew of the crane",
            ["It is run by Dock Crew."],
        ),
        (
            "What is the head of Dock Crew?",
            "Ada",
            "the head of the crew of the crane",
            ["Ada heads Dock Crew."],
        ),
        ("Who pays Ada?", "The Fund", None, ["The Fund pays Ada."]),
    ]
    ((asked, answer, words, evidence),) = told(question, "Dock Crew", 0)
    assert (asked, answer, words, len(evidence)) == (question.text, "Dock Crew", None, 3)


def test_a_link_is_a_step_if_the_evidence_has_it():
    linked = {"reached": {"by": "name", "after": "0", "words": "dock crew"}}
    question = over("Who heads its crew?", ("Dock Crew runs it.", {}), ("Ada heads them.", linked))
    assert [step[1:3] for step in told(question, "Ada", 1)] == [("dock crew", None), ("Ada", None)]


def test_a_bridge_that_the_answers_passage_lacks_is_not_told():
    hop = {"words": "its crew", "answer": "Dock Crew", "source": "0", "number": 0, "start": 0}
    astray = {"reached": SEARCHED | {"hops": [hop]}}
    question = over("Who heads its crew?", ("Dock Crew runs it.", {}), ("Ada heads Sales.", astray))
    assert [step[1] for step in told(question, "Ada", 1)] == ["Ada"]


def test_a_name_that_joins_the_evidence_is_a_step():
    reader, _ = helpers.build("fixtures/multi_hop.jsonnet")
    texts = "It is run by the Dock Crew.", "The head of the Dock Crew is Ada."
    question = over("Who heads its crew?", *((text, {}) for text in texts))
    nodes = reader.text_to_instance(question)["metadata"].metadata.passage.nodes
    steps = steps_of(
        question, {"answer": "Ada", "supporting_sentences": [[0, 0], [1, 0]]}, 1, nodes
    )
    assert [(s["answer"], s["evidence"][0]["text"]) for s in steps] == [
        ("Dock Crew", texts[0]),
        ("Ada", texts[1]),
    ]
    question = over("Which is older, the yard or Ada?", *((text, {}) for text in texts))
    line = {"answer": "Ada", "supporting_sentences": [[0, 0], [1, 0]]}
    assert [len(step["evidence"]) for step in steps_of(question, line, 1, nodes)] == [2]


@pytest.mark.parametrize(
    ("text", "rest", "logit", "is_given"),
    [
        ("15 crowns", {}, 9, True),
        ("15 crowns", {"chance": 0.1, "outdated": True}, 9, True),
        ("15 crowns", {"chance": 0.1}, 9, False),
        ("15 crowns", {}, 2, False),
        ("15 crowns", {"source": "0"}, 9, False),
        ("just 12 crowns", {}, 9, False),
        ("the harbour master", {}, 9, False),
    ],
)
def test_an_alternative_is_another_files_other_answer_of_the_same_sort(text, rest, logit, is_given):
    reader, _ = helpers.build("fixtures/multi_hop.jsonnet")
    question = over("What is the fee?", ("12 crowns", {}), (text, rest))
    reading = reader.text_to_instance(question)["metadata"].metadata
    tokens = [n for n, node in enumerate(reading.passage.token_to_node) if node == 2]
    guesses = [Guess(0, 0, 0, 10), Guess(1, reading.passage.first_tokens[2], tokens[-1] - 1, logit)]
    found = list(alternatives({"answer": "12 crowns", "confidence": 0.8}, reading, guesses, 30))
    assert [(own["answer"], own["evidence"][0]["source"]) for own in found] == [
        (text, "1")
    ] * is_given
    assert all(own["confidence"] == pytest.approx(0.8 * 0.7788, abs=1e-3) for own in found)


@pytest.mark.parametrize(
    ("question", "read"),
    [
        (f"{WEATHER} Who built the mill? Thanks!", "Who built the mill?"),
        (f"{WEATHER} I saw a mill. Who built it?", "I saw a mill. Who built it?"),
        (
            f"Our mill is in Bergen. {WEATHER} Who insures the mill?",
            "Our mill is in Bergen. Who insures the mill?",
        ),
        (
            "I am new here. I work at night. May I park?",
            "I am new here. I work at night. May I park?",
        ),
    ],
)
def test_background_is_kept_only_where_it_bears_on_the_question(question, read):
    assert without_background(question) == read


def test_background_changes_no_answer_and_counts_as_cut(archive):
    answerer, paragraphs = load(archive("multi_hop"), always_answer=True), ["Ida built the mill."]
    plain, late = (
        answerer.answer(f"{before}Who built the mill?", paragraphs)
        for before in ("", f"{WEATHER} ")
    )
    assert (late.text, late.confidence) == (plain.text, plain.confidence)
    assert late.truncated and not plain.truncated


def test_short_text_is_read_whole_and_pruned_text_is_marked(archive):
    pruning = {"dataset_reader.keep_sentences": 1, "dataset_reader.keep_chance": 0.9}
    pruning["dataset_reader.whole_tokens"] = 200
    answerer = load(archive("multi_hop"), overrides=pruning)
    short = [
        "It is oak. " * 4 + "It is ten.",
        "Ida built it.",
        "It is a mill.",
        "It is red.",
        "It is old.",
    ]
    answer = answerer.answer("Who built the mill?", short)
    assert len(answer.reasoning["nodes"]) == 1 + 9 and not answer.truncated
    articles = {name: f"{name} is old." for name in ("Ida", "Mill", "Oak", "Ten", "Red", "Hull")}
    assert len(answerer.answer("Who built the mill?", articles).paragraphs) == len(articles)
    answer = answerer.answer("Who built the mill?", [WEATHER * 2])
    assert len(answer.reasoning["nodes"]) < 40 and answer.truncated
