import pytest

import mhqa_plugin
from mhqa_plugin.errors import InputError
from tests.helpers import records

QUESTION = "Which river flows through the city where Mozart was born?"
TEXTS = {
    "Mozart": "  😀 Mozart was a composer.\r\n\r\nHe was born in\u00a0Salzburg.  ",
    "Salzburg": "Salzburg is a city.   The Salzach flows through it.\n",
}


@pytest.fixture(scope="module")
def model(archive):
    return mhqa_plugin.load(archive("hotpot_bfr"))


@pytest.mark.parametrize("paragraphs", [TEXTS, list(TEXTS.values())])
def test_offsets_point_into_the_callers_text(model, paragraphs):
    answer = model.answer(QUESTION, paragraphs)
    assert answer.span.text == answer.text != ""
    assert answer.path[-1].start <= answer.span.start < answer.span.end <= answer.path[-1].end
    for excerpt in (answer.span, *answer.evidence, *answer.path):
        assert paragraphs[excerpt.title][excerpt.start : excerpt.end] == excerpt.text
    assert all(e.text.endswith(".") and e.text == e.text.strip() for e in answer.evidence)


def test_a_batch_gives_what_single_questions_do(model):
    item = records()[0]
    batch = model.answer_batch([(QUESTION, TEXTS), item])
    alone = [model.answer(QUESTION, TEXTS), model.answer(item["question"], item["context"])]
    assert [(a.text, a.span, a.evidence) for a in batch] == [
        (a.text, a.span, a.evidence) for a in alone
    ]
    assert [answer.id for answer in batch] == ["1", item["_id"]]
    assert model.answer_batch([]) == []


def test_candidates(archive):
    model = mhqa_plugin.load(archive("wikihop_bfr"))
    answer = model.answer("place_of_birth mozart", TEXTS, ["salzburg", "paris"])
    assert (answer.text, answer.span, list(answer.candidates)) == (
        "salzburg",
        None,
        ["salzburg", "paris"],
    )
    assert any("Salzburg" in excerpt.text for excerpt in answer.evidence)


def test_bad_input_names_its_place(model, selector_archive):
    with pytest.raises(InputError, match='Record 2: "question" is empty'):
        model.answer_batch([(QUESTION, TEXTS), ("", TEXTS)])
    with pytest.raises(InputError, match="not a multi-hop answering model"):
        mhqa_plugin.load(selector_archive("paragraphs"))
