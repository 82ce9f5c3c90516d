import datetime
import json

import pytest

from mhqa_plugin.records import parse_record
from mhqa_plugin.records.retrieved import over_passages

TEXTS = ["Leave lasts ten weeks.", "Leave lasts ten weeks. Ask first.", "Ada approves it."]


def labels(evidence, **others):
    paragraphs = [{"text": text, "source": f"hr/{n}.md"} for n, text in enumerate(TEXTS)]
    record = {"question": "Who?", "paragraphs": paragraphs, "answer": "Ada", "evidence": evidence}
    return parse_record(record | others).labels


@pytest.mark.parametrize(
    ("evidence", "gold", "count"),
    [
        ("ada APPROVES it", (2,), 1),
        (["Leave lasts\nten weeks", "Ada approves"], (0, 2), 2),
        ([{"file": "1.md", "quote": "Leave lasts ten weeks."}], (1,), 1),
        ([{"source": "elsewhere.md", "quote": "Ask first."}], (1,), 1),
        (json.dumps([{"quote": "Ask first."}, {"quote": "ten weeks. Ask"}]), (1,), 1),
        (["Ada approves", "Ada approve"], (2,), 2),
        ([], (), 0),
    ],
)
def test_the_paragraphs_that_hold_the_quotes_are_gold(evidence, gold, count):
    assert (labels(evidence).gold, labels(evidence).num_gold) == (gold, count)


def test_quotes_are_matched_again_over_a_corpus():
    record = {"question": "Who?", "answer": "Ada", "evidence": ["Ada approves", "ten weeks"]}
    passages = [{"title": None, "heading": None, "source": "a", "text": text} for text in TEXTS]
    found = over_passages(parse_record(record, needs_context=False), passages[1:]).labels
    assert (found.gold, found.num_gold) == ((1, 0), 2)


@pytest.mark.parametrize("evidence", [[[["a", 1]]], [{"text": "Ask first."}], 7])
def test_evidence_in_another_form_is_reported_unless_labels_are_unread(evidence):
    record = {"question": "Who?", "paragraphs": TEXTS, "answer": "Ada", "evidence": evidence}
    assert '"evidence" is not used' in parse_record(record).warnings[0]
    assert parse_record(record, read_labels=False).warnings == ()


def test_an_empty_list_of_answers_means_that_there_is_none():
    record = {"question": "Who?", "paragraphs": TEXTS, "answers": []}
    assert parse_record(record).labels.answers == ()
    assert parse_record(record | {"answer": "Ada"}).labels.answers == ("Ada",)
    assert parse_record(record, read_labels=False).labels is None


def test_a_paragraphs_further_keys_are_json_and_no_labels():
    paragraph = {"page_content": TEXTS[0], "has_answer": True, "idx": 3, "rank": float("nan")}
    paragraph["metadata"] = {"source": "a.pdf", "date": datetime.date(2020, 1, 2)}
    (found,) = parse_record({"question": "Who?", "paragraphs": [paragraph]}).paragraphs
    assert found.fields == {"rank": None, "source": "a.pdf", "date": "2020-01-02"}
