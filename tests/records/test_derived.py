from random import Random

import pytest

from mhqa_plugin.corpus.documents import Passage
from mhqa_plugin.errors import InputError
from mhqa_plugin.records import derived, parse_record
from mhqa_plugin.records.retrieved import over_passages
from mhqa_plugin.records.wikihop import as_question
from mhqa_plugin.training.queries import queries_of
from tests.helpers import record, sample

TRIPLES = [["Mozart", "place of birth", "Salzburg"], ["Salzburg", "river", "Salzach"]]


def titles(question):
    return [paragraph.title for paragraph in question.paragraphs]


def test_every_paragraph_that_holds_the_answer_is_removed():
    question = derived.answer_removed(parse_record(record(answer="salzburg")))
    assert (titles(question), question.labels.answers) == (["Vienna"], ())
    for answer in ("Yes", "Thames"):
        assert derived.answer_removed(parse_record(record(answer=answer))) is None


def test_only_the_sentences_that_hold_the_answer_are_removed():
    question = derived.sentence_removed(parse_record(record()))
    assert question.paragraphs[2].sentences == ["Salzburg is a city in Austria."]
    assert (len(question.paragraphs), question.labels.answers) == (3, ())
    in_a_title = derived.sentence_removed(parse_record(record(answer="Salzburg")))
    assert titles(in_a_title) == ["Mozart", "Vienna"]
    assert "Salzburg" not in in_a_title.paragraphs[0].text


def test_steps_follow_one_another_and_keep_the_labels():
    (question,) = derived.Deriver({"lower_case untitled": 1}).variants([parse_record(record())])
    assert question.text == "which river flows through the city where mozart was born"
    assert titles(question) == [None] * 3
    assert (question.labels.answers, question.labels.facts) == (("Salzach",), ((0, 1), (2, 1)))


def test_a_hop_is_removed_with_its_copies():
    question = parse_record(record(context=record()["context"] * 2))
    left = {tuple(titles(derived.hop_removed(question, Random(seed)))) for seed in range(9)}
    assert left == {("Mozart", "Vienna") * 2, ("Vienna", "Salzburg") * 2}


def test_a_changed_name_is_in_no_paragraph():
    question = parse_record(record())
    changed = derived.name_changed(question, Random(0), ["Haydn"])
    assert changed.text == "Which river flows through the city where Haydn was born?"
    assert changed.labels.answers == ()
    assert derived.name_changed(question, Random(0), ["Danube"]) is None
    assert (
        derived.name_changed(parse_record(record(question="Mozartian?")), Random(0), ["A"]) is None
    )


@pytest.mark.parametrize(
    "steps",
    [
        {"evidences": [TRIPLES[1], ["no triple"], None]},
        {
            "question_decomposition": [
                {"question": "Mozart >> place of birth", "answer": "Salzburg"},
                {"question": "What is the river of #1?", "answer": "Salzach"},
            ]
        },
    ],
)
def test_a_step_becomes_a_question_of_one_hop(steps):
    question = derived.one_hop(parse_record(record(**steps)), Random(0))
    assert question.text == "What is the river of Salzburg?"
    assert (question.labels.answers, question.labels.gold) == (("Salzach",), (2,))
    assert question.labels.facts == (("Salzburg", 1),)
    assert parse_record(record(**steps), read_labels=False).labels is None


def test_shares_are_chances_and_follow_from_the_seed():
    def ids(share, seed):
        deriver = derived.Deriver({"hop_removed": share})
        return [
            new.id for old in sample("hotpot_train.json") for new in deriver.variants([old], seed)
        ]

    assert (len(ids(0, 0)), len(ids(1, 0))) == (0, 44)
    assert 12 < len(ids(0.5, 0)) < 32
    assert ids(0.5, 0) == ids(0.5, 0) != ids(0.5, 1)
    for shares in ({"hop_remove": 1}, {"one_hop": 2}):
        with pytest.raises(InputError, match=next(iter(shares))):
            derived.Deriver(shares)


def test_two_triples_become_one_query():
    (query,) = queries_of(parse_record(record(evidences=TRIPLES)))
    assert query["query"] == "river_of_the_place_of_birth mozart"
    assert query["candidates"] == ["austria", "danube", "salzach", "salzburg", "vienna"]
    question = parse_record(query)
    assert question.labels.answers == ("salzach",)
    assert as_question(question) == "What is the river of the place of birth of Mozart?"


@pytest.mark.parametrize(
    ("query", "asked"),
    [
        ("instance_of tin orchard", "What is TIN Orchard instance of?"),
        ("genre slow tide ", "What is the genre of Slow Tide?"),
        ("Who made it?", "Who made it?"),
        ("genre", "genre"),
    ],
)
def test_a_query_is_put_into_words(query, asked):
    item = {"query": query, "candidates": ["film"], "supports": ["TIN Orchard is a film."]}
    assert as_question(parse_record(item)) == asked


def quoted(question="Who leads the crew that runs the Goliath crane?"):
    texts = ["The Goliath crane is run by Dock Crew.", "Ada leads Dock Crew.", "Bo leads Sales."]
    steps = [{"question": "Who runs the crane?", "answer": "Dock Crew"}]
    record = {"question": question, "answer": "Ada", "evidence": texts[:2], "steps": steps}
    passages = [
        Passage(text).citation("crew.md") | {"chance": chance, "reached": {}, "places": []}
        for text, chance in zip(texts, (0.9, 0.8, 0.1), strict=True)
    ]
    return over_passages(
        parse_record(record, needs_context=False), passages, f"{question} (Dock Crew)"
    )


def test_variants_of_a_record_with_quotes_over_a_corpus():
    step = derived.one_hop(quoted(), Random(0))
    assert (step.wording, step.labels.gold, step.labels.quoted) == (
        "Who runs the crane?",
        (0,),
        ((0, 0, 37),),
    )
    without = derived.answer_removed(quoted())
    assert [(p["text"][:2], p["chance"]) for p in without.retrieved] == [("Th", 0.9), ("Bo", 0.8)]
    other = derived.name_changed(quoted(), Random(0), ["Titan"])
    assert (
        "Titan crane" in other.text and "Titan crane" in other.wording and not other.labels.answers
    )
