import pytest
import torch

from mhqa_plugin.dataset_readers import HotpotReader
from mhqa_plugin.models.span_decoding import SpanDecoder
from mhqa_plugin.modules import AnswerScores
from mhqa_plugin.records import parse_record
from mhqa_plugin.selection import PairSelector
from tests.helpers import TINY, batch_of, record


def decode(item, kinds=(0.8, 0.15, 0.05), **options):
    """Decodes scores that peak at the labelled span. Reads Salzburg, Mozart, then Vienna."""
    batch = batch_of(HotpotReader(TINY, PairSelector(3)), [parse_record(item)])
    labels = batch["labels"]
    support = torch.tensor([[0.0, 0.4, 0.1, 0.2, 0.3, 0.9, 0.1]]).logit()
    support = support[:, : labels["support"].size(1)]
    zeros = torch.zeros_like(support)
    scores = AnswerScores(
        30.0 * labels["starts"],
        30.0 * labels["ends"],
        torch.tensor([kinds]).log(),
        support,
        zeros,
        zeros,
    )
    return SpanDecoder(**options).decode(scores, batch["text"], batch["metadata"])[0]


@pytest.mark.parametrize(
    ("rule", "facts"),
    [
        ("threshold", [["Vienna", 0]]),
        ("at_least_two", [["Salzburg", 0], ["Salzburg", 1], ["Vienna", 0]]),
        ("chain", [["Salzburg", 0], ["Salzburg", 1], ["Mozart", 1]]),
    ],
)
def test_support_rules(rule, facts):
    prediction = decode(record(), support=rule)
    assert prediction["paragraphs"] == ["Salzburg", "Mozart", "Vienna"]
    assert prediction["supporting_facts"] == facts


def test_confidence_is_the_type_times_the_span():
    assert decode(record())["confidence"] == pytest.approx(0.8)
    assert decode(record(answer="yes"))["confidence"] < 0.01
    prediction = decode(
        record(question="Was Mozart born in the city of Salzburg?"), kinds=(0.1, 0.2, 0.7)
    )
    assert (prediction["answer"], prediction["confidence"]) == ("no", pytest.approx(0.7))


def test_the_answer_is_the_text_as_given_and_has_a_length_cap():
    item = record(answer="José de Sá", context=[["A &amp; B", ["By JOSÉ\u00a0de  Sá, then."]]])
    prediction = decode(item)
    assert (prediction["answer"], prediction["paragraphs"]) == ("JOSÉ\u00a0de  Sá", ["A &amp; B"])
    assert len(decode(item, max_answer_tokens=2)["answer"]) < 6


def test_an_empty_context_gives_an_empty_answer():
    prediction = decode(record(context=[]))
    assert (prediction["answer"], prediction["confidence"], prediction["supporting_facts"]) == (
        "",
        0,
        [],
    )
