"""The reader, on records of our own with each quirk of the real data."""

import random
from collections import Counter

import numpy as np
import pytest

from mhqa_plugin.dataset_readers import HotpotReader, MusiqueReader, TwoWikiReader
from mhqa_plugin.dataset_readers.span_labels import answer_spans
from mhqa_plugin.dataset_readers.tokenizer import OffsetTokenizer
from mhqa_plugin.models.answer_text import answer_text
from mhqa_plugin.records import parse_record
from mhqa_plugin.selection import AllSelector
from tests.helpers import TINY, reading_of, record, sample

MOZART, VIENNA, SALZBURG = record()["context"]
LONG = [f" Sentence {n} says very little about anything at all, and goes on." for n in range(85)]


def salzburg(*sentences, title="Salzburg", fact=1, **changes):
    facts = [["Mozart", 1], [title, fact]]
    return record(context=[MOZART, [title, list(sentences)]], supporting_facts=facts, **changes)


QUIRKS = {
    "index out of range": record(
        supporting_facts=[["Mozart", 1], ["Mozart", 902], ["Salzburg", 1]]
    ),
    "empty sentence": salzburg("Salzburg is a city.", "", " ", " The Salzach flows.", fact=3),
    "only two paragraphs": salzburg(*SALZBURG[1]),
    "HTML entity in a title": salzburg(*SALZBURG[1], title="Salzburg &amp; Hallein"),
    "titles that differ in case": record(context=[MOZART, ["SALZBURG", ["Salzach."]], SALZBURG]),
    "lower() changes the length": salzburg("İİİ İstanbul.", " İİİİ: the Salzach flows."),
    "outside the BMP": salzburg("𠮷𠮷 😀.", " 😀𠮷 The Salzach 😀 flows."),
    "markup": salzburg("<b>Salzburg</b> </s><s>.", " <ref name=x/> The <i>Salzach</i> <mask>."),
    "85 sentences": salzburg(
        "A city.", *LONG, " The river Salzach flows through the city.", fact=86
    ),
    "no leading space": salzburg("Salzburg is a city.", "Salzach is its river."),
    "runs of white space": salzburg("A city.", "\n\n  The \t\u00a0 Salzach  flows. "),
}


@pytest.fixture(scope="module", params=["roberta", "bert"])
def reader(request, checkpoint):
    return HotpotReader(checkpoint(request.param), AllSelector())


def labelled_texts(reading):
    texts = []
    for first, last in answer_spans(reading.question, reading.passage):
        found = answer_text(reading, first, last, 30)
        texts.append((reading.question.paragraphs[found.span["paragraph"]].title, found.text))
    return texts


@pytest.mark.parametrize("quirk", QUIRKS)
def test_labels_land_on_the_right_text(reader, quirk):
    item = QUIRKS[quirk]
    reading, instance = reading_of(reader, item)
    assert labelled_texts(reading) == [(item["supporting_facts"][-1][0], "Salzach")]
    marked = [
        [reading.question.name_of(node.paragraph), node.sentence]
        for node, label in zip(
            reading.passage.nodes, instance["labels"].values["support"], strict=True
        )
        if label == 1
    ]
    assert marked == [fact for fact in item["supporting_facts"] if fact[1] != 902]
    assert instance["text"].values["windows"].shape[1] <= 512


def test_special_tokens_in_the_text_are_text():
    tokenizer = OffsetTokenizer(TINY)
    (pieces,) = tokenizer.tokenize(["a </s> b <s>"])
    assert not {*tokenizer.opening, *tokenizer.closing} & set(pieces.ids)


def test_offsets_cover_exactly_the_text(reader):
    generator = random.Random(0)
    for _ in range(200):
        text = "".join(generator.choices(["a", "Rome", " ", "\u00a0", "\n", "é", "😀", "."], k=12))
        (pieces,) = reader.tokenizer.tokenize([text])
        covered = {p for _, start, end in zip(*pieces, strict=True) for p in range(start, end)}
        assert covered == {place for place, letter in enumerate(text) if not letter.isspace()}


def test_whole_words_in_supporting_sentences_are_preferred(reader):
    item = salzburg(
        "The Inn is far.", " Innsbruck is not on it.", " The Inn is.", fact=2, answer="Inn"
    )
    reading, _ = reading_of(reader, item)
    ((first, _),) = answer_spans(reading.question, reading.passage)
    assert reading.passage.nodes[reading.passage.token_to_node[first]].sentence == 2


@pytest.mark.parametrize(("answer", "kind"), [("yes", 1), ("No", 2), ("Thames", 0)])
def test_yes_no_and_lost_answers_have_no_span(reader, answer, kind):
    labels = reading_of(reader, record(answer=answer))[1]["labels"].values
    assert (labels["answer_type"], labels["starts"].any()) == (kind, False)


def test_an_endless_question_and_sentence_still_fit(reader):
    item = record(question="why " * 2000, context=[["A", ["word " * 5000]], SALZBURG])
    reading, instance = reading_of(reader, item)
    assert instance["text"].values["windows"].shape[1] <= 512
    assert {node.paragraph for node in reading.passage.nodes} == {-1, 0, 1}


def test_a_title_is_an_entity_of_its_first_sentence_and_of_its_mentions(reader):
    item = record(context=[MOZART, ["Salzburg (city)", ["It is old.", " It is small."]]])
    holders = ["salzburg" in node.entities for node in reading_of(reader, item)[0].passage.nodes]
    assert holders == [False, False, True, True, False]


@pytest.mark.parametrize(
    ("context", "read"),
    [("gold", {0, 1}), ("gold_and_distractor", {0, 1, 2}), ("selected", {0, 2})],
)
def test_training_contexts(context, read):
    question = parse_record(record(supporting_facts=[["Mozart", 0], ["Vienna", 0]]))
    reader = HotpotReader(TINY, training_context=context)
    assert set(reader.select([question], training=True)[0].read) == read
    assert set(reader.select([question])[0].read) == {0, 2}


def test_position_gives_nothing_away_in_training():
    reader = HotpotReader(TINY, training_context="gold_and_distractor")
    (example,) = reader.examples([parse_record(record())], training=True)
    readings = (
        reader.instance(example, random.Random(seed))["metadata"].metadata for seed in range(90)
    )
    firsts = Counter(reading.passage.nodes[1].paragraph for reading in readings)
    assert min(firsts[index] for index in range(3)) >= 20


@pytest.mark.parametrize(
    ("kind", "name"), [(TwoWikiReader, "2wiki_train.json"), (MusiqueReader, "musique_train.jsonl")]
)
def test_chains_of_four(kind, name):
    reader, questions = kind(TINY), sample(name)
    assert max(len(s.read) for s in reader.select(questions, training=True)) == 4
    for example in reader.examples(questions, training=True):
        assert np.isin(reader.instance(example)["labels"].values["support"], 1).sum() >= 2
    assert {(len(found.read), found.chain) for found in reader.select(questions)} == {(4, ())}
