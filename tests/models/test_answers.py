"""Where an answer may lie, and which characters it gets. The scores here are set by the test."""

import random

import pytest
import torch
from torch.nn.functional import softplus

from mhqa_plugin.asking.answer import as_answer
from mhqa_plugin.dataset_readers import HotpotReader
from mhqa_plugin.explain.report import render_report
from mhqa_plugin.models.answer_text import answer_text, whole_words
from mhqa_plugin.models.span_answering import support_loss
from mhqa_plugin.predictors import QuestionPredictor
from mhqa_plugin.records import parse_record
from mhqa_plugin.selection import AllSelector
from tests import helpers
from tests.helpers import TINY, batch_of, reading_of, record

CODE = "QX7-" * 14 + "9Z"


@pytest.fixture(scope="module")
def answered():
    """Answers a record with a model that is sure of the label's first and last token."""
    reader, model = helpers.build("fixtures/hotpot_bfr.jsonnet")
    wanted = {}
    model.register_forward_pre_hook(
        lambda _, __, batch: wanted.update(batch["labels"]), with_kwargs=True
    )
    model.head.register_forward_hook(
        lambda _, __, scores: scores._replace(
            span_start_logits=30.0 * wanted["starts"],
            span_end_logits=29.0 * wanted["ends"],
            type_logits=torch.tensor([[0.0, 1.0, 2.0]]),
        )
    )
    predictor = QuestionPredictor(model, reader)

    def answer(paragraphs, label, question="Which is it?"):
        parsed = parse_record({"question": question, "paragraphs": paragraphs, "answer": label})
        return parsed, predictor.predict_questions([parsed])[0]

    return answer


@pytest.mark.parametrize(
    ("text", "label", "expected"),
    [
        ("It sailed from the Pte. Noire docks.", "Pte. Noire", "Pte. Noire"),
        ([["A", ["It went to Hush!", " at the Dock."]]], "Hush! at the Dock", "Hush! at the Dock"),
        ("It is by Nia Osei. Efua Badu helped.", "Osei. Efua", "Osei"),
        ("Role: Pilot\nPort: Tema", "Pilot Port", "Pilot"),
        ("Its pilot is Kwabenantwi, of Tema.", "abenan", "Kwabenantwi"),
        ("It fell to -17.25 degrees.", "25 degrees", "-17.25 degrees"),
        ("It lost (−$1,200) in all.", "200", "−$1,200"),
        ("It ran 1902-1910 in all.", "1910", "1910"),
        ("A Danish-born pilot.", "Danish", "Danish"),
        (f"The key is ({CODE}).", "QX7-QX7", CODE),
        (
            "The Kes-\ntrel and the Pet\u00adrel.",
            "trel and the Pet",
            "Kes-\ntrel and the Pet\u00adrel",
        ),
        (f"It is run by [Nia Osei](https://x.example/{CODE}).", "Nia Osei", "Nia Osei"),
        ("It sank in 1890.12 It lies there.", "1890", "1890"),
        ("她住在北京市中心。", "北京", "北京"),
    ],
)
def test_the_answers_characters(text, label, expected, answered):
    question, line = answered(text, label)
    span, parts = line["answer_span"], line["reasoning"]["scores"]
    assert line["answer"] == expected == question.paragraphs[0].text[span["start"] : span["end"]]
    bonus = 2 * (parts["sentence"] + parts["paragraph"])
    assert parts["token_start"] + parts["token_end"] + bonus == pytest.approx(parts["total"])


def test_a_span_across_an_end_has_both_sentences_as_evidence(answered):
    case = answered([["A", ["So.", " It went to Hush!", " at the Dock."]]], "Hush! at the Dock")
    assert [pair for pair in case[1]["supporting_sentences"] if pair[1]] == [[0, 1], [0, 2]]
    page = render_report([case], "")
    assert "<mark>Hush!</mark>" in page and "<mark> at the Dock</mark>" in page


@pytest.mark.parametrize(
    ("title", "label", "expected"),
    [
        ("Kestrel (ferry)", "Kestrel", "Kestrel"),
        ("Salt &amp; Tide &lt;Tema&gt; Ltd", "Tema", "Tema"),
        ("Salt &amp; Tide", "Salt &amp; Tide", "Salt &amp; Tide"),
    ],
)
def test_an_answer_in_a_title_has_a_key_of_its_own(title, label, expected, answered):
    question, line = answered({"Eel": "It swims.", title: "This one sank."}, label)
    span = line["answer_title_span"]
    assert (line["answer_span"], span["paragraph"]) == (None, 1)
    assert line["answer"] == expected == title[span["start"] : span["end"]]
    answer = as_answer(question, line)
    assert answer.span is None
    assert title[answer.title_span.start : answer.title_span.end] == answer.title_span.text
    assert "<mark>" in render_report([(question, line)], "")


def test_a_title_that_the_text_repeats_is_answered_from_the_text(answered):
    _, line = answered({"Kestrel": "Kestrels aside, the Kestrel sank."}, "Kestrel")
    assert line["answer_title_span"] is None
    assert line["answer_span"] == {"paragraph": 0, "start": 20, "end": 27}


def test_titles_are_not_answerable_unless_the_config_says_so():
    item = {"question": "Which?", "paragraphs": {"Kestrel": "It sank."}, "answer": "Kestrel"}
    for allowed in (False, True):
        _, instance = reading_of(HotpotReader(TINY, title_answers=allowed), item)
        assert instance["labels"].values["starts"].any() == allowed
    assert reading_of(HotpotReader(TINY), item)[0].passage.titles == {}


def test_yes_and_no_need_a_question_that_takes_them_and_some_text(answered):
    assert answered("It sank in May.", "May", "Did it sink?")[1]["answer"] == "no"
    assert answered("It sank in May.", "May", "When did it sink?")[1]["answer"] == "May"
    for nothing in ([], [" "], {"Kestrel": ""}):
        line = answered(nothing, "May", "Did it sink?")[1]
        assert (line["answer"], line["confidence"], line["answer_span"]) == ("", 0, None)


def test_paragraphs_of_one_title_are_told_apart(answered):
    texts = ["Nia pilots the Kestrel.", "Nia lives in Tema."]
    paragraphs = [{"title": "log.pdf", "text": text} for text in texts]
    _, line = answered(paragraphs, "Tema", "Where does Nia, who pilots the Kestrel, live?")
    assert line["supporting_facts"] == [["log.pdf", 0]] * 2
    assert sorted(line["supporting_sentences"]) == [[0, 0], [1, 0]]
    assert sorted(line["paragraph_indices"]) == [0, 1]


def test_any_span_of_any_text_is_a_slice_of_whole_words():
    generator, reader = random.Random(0), HotpotReader(TINY, AllSelector(), title_answers=True)
    parts = ["Ko", "fi", " ", "-\n", "\u00ad", "e\u0301", "😀", ". ", "&amp;", "-", "4", ".", "\n"]
    for _ in range(300):
        title, text = ("".join(generator.choices(parts, k=k)) for k in (4, 15))
        reading, _ = reading_of(reader, {"question": "Who?", "paragraphs": {title: text}})
        for token in reading.passage.answerable().nonzero()[0]:
            found = answer_text(reading, token, token, 30)
            source, start, end = title if found.in_title else text, *list(found.span.values())[1:]
            assert found.text == source[start:end] == found.text.strip() != ""
            assert not (found.text[-1].isalpha() and source[end : end + 1].isalpha())
    assert whole_words("", 0, 0) == (0, 0)


@pytest.mark.parametrize("broken", ["Kes\u00adtrel", "Kes\u200btrel", "Kes-\ntrel"])
def test_a_broken_name_is_read_and_linked_as_a_whole_one(broken):
    def read(name):
        paragraphs = [f"Nia pilots the {name} daily.", "The Kestrel is from Tema."]
        reading, _ = reading_of(HotpotReader(TINY), {"question": "Nia?", "paragraphs": paragraphs})
        return reading.passage.token_ids, [node.mentions for node in reading.passage.nodes]

    assert read(broken) == read("Kestrel")


def test_partial_labels_give_the_support_loss_of_a_literal_loop():
    titles = record(supporting_facts=None, supporting_titles=["Mozart", "Salzburg"])
    items = [titles, record(), record(supporting_facts=None), record(is_impossible=True)]
    batch = batch_of(HotpotReader(TINY, AllSelector()), list(map(parse_record, items)))
    logits = torch.randn(4, 7, generator=torch.Generator().manual_seed(0))
    terms = [softplus(-logits[0, 1:3].max()), softplus(-logits[0, 5:7].max())]
    terms += [softplus(logits[0, node]) for node in (3, 4)]
    terms += [softplus(logits[1, node] * (-1 if node in (2, 6) else 1)) for node in range(1, 7)]
    torch.testing.assert_close(
        support_loss(logits, batch["text"], batch["labels"]), sum(terms) / 10
    )


def test_the_marked_occurrence_is_the_label_even_across_sentences():
    text = "Tema is far. She left Tema. Tema was hot."
    for answer in ("Tema", "Tema. Tema was"):
        item = {"question": "?", "context": text, "answers": [{"text": answer, "answer_start": 22}]}
        reading, instance = reading_of(HotpotReader(TINY), item)
        (first,), (last,) = (instance["labels"].values[k].nonzero()[0] for k in ("starts", "ends"))
        span = answer_text(reading, first, last, 30).span
        assert (span["start"], span["end"]) == (22, 22 + len(answer))
