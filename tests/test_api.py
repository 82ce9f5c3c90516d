import unicodedata

import pytest
from allennlp.data import Batch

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
    answer = model.answer("place_of_birth mozart", TEXTS, ["salzburg", "salzach"])
    assert (answer.span, list(answer.candidates)) == (None, ["salzburg", "salzach"])
    record = {"query": "place_of_birth mozart", "candidates": ["salzburg", "salzach"]}
    instance = model.predictor._json_to_instance(record | {"supports": TEXTS})
    (logits,) = model.predictor._model(**Batch([instance]).as_tensor_dict())["candidate_logits"]
    assert list(answer.candidates.values()) == pytest.approx(logits.softmax(0).tolist(), abs=1e-5)
    assert answer.text == record["candidates"][logits.argmax()]
    assert answer.confidence == pytest.approx(logits.softmax(0).max().item(), abs=1e-5)
    assert any(answer.text in excerpt.text.lower() for excerpt in answer.evidence)


def test_bad_input_names_its_place(model, selector_archive):
    with pytest.raises(InputError, match='Record 2: "question" is empty'):
        model.answer_batch([(QUESTION, TEXTS), ("", TEXTS)])
    with pytest.raises(InputError, match="not a multi-hop answering model"):
        mhqa_plugin.load(selector_archive("paragraphs"))


def test_a_long_list_is_read_whole_unless_a_limit_cuts_it_by_item(model, archive):
    lines = [f"- item {n} of the shopping list" for n in range(150)]
    notes = {"Notes": "\n".join([*lines, "- Mozart was born by a river"])}
    whole = model.answer(QUESTION, notes)
    assert (whole.truncated, len(whole.reasoning["nodes"])) == (False, 152)
    limited = mhqa_plugin.load(archive("hotpot_bfr"), overrides={"dataset_reader.max_windows": 1})
    answer = limited.answer(QUESTION, notes)
    assert answer.truncated
    assert answer.reasoning["nodes"][-1]["text"].strip() == "- Mozart was born by a river"


def test_a_path_is_not_read_as_text(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes").mkdir()
    for path in ("notes", "absent/", tmp_path):
        with pytest.raises(InputError, match="is a path, and paragraphs are text"):
            model.answer(QUESTION, path)


def test_a_useless_paragraph_costs_a_warning(model, caplog):
    answer = model.answer(QUESTION, TEXTS | {"Scan": None})
    assert answer.text == model.answer(QUESTION, TEXTS).text
    assert "Paragraph 3 has no" in caplog.text


@pytest.mark.parametrize("name", ["hotpot_bfr", "wikihop_bfr"])
def test_decomposed_accents_change_nothing(name, archive):
    model, answers = mhqa_plugin.load(archive(name)), []
    for form in ("NFC", "NFD"):
        texts = ["Wisława lived in Kraków.", "Kraków lies near Łódź, é."]
        texts = [unicodedata.normalize(form, text) for text in texts]
        candidates = ["kraków", "łódź"] if "wikihop" in name else None
        answer = model.answer("near Kraków", texts, candidates)
        entities = [node["entities"] for node in answer.reasoning["nodes"]]
        answers.append((unicodedata.normalize("NFC", answer.text), answer.confidence, entities))
    assert answers[0] == answers[1]


def test_a_span_model_does_not_ignore_candidates(model):
    with pytest.raises(InputError, match='Use the "wikihop" reader'):
        model.answer(QUESTION, TEXTS, ["salzburg"])
