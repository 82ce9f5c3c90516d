import json
import math
from operator import mul
from statistics import fmean

import pytest
from allennlp.common.checks import ConfigurationError

from mhqa_plugin.dataset_readers import MultiHopReader, pruning
from mhqa_plugin.records import parse_record
from tests.helpers import TINY, reading_of, record, sample

FILLER = [" It rained.", " Nobody came.", " Prices rose."]


def shown(reading):
    return [(node.paragraph, node.sentence) for node in reading.passage.nodes[1:]]


def test_the_evidence_stays_under_its_own_numbers():
    context = [[title, [first, *FILLER, last]] for title, (first, last) in record()["context"]]
    reading, _ = reading_of(MultiHopReader(TINY, keep_sentences=2), record(context=context))
    assert {(0, 4), (2, 4)} <= set(shown(reading))
    assert {sentence for _, sentence in shown(reading)} == {0, 4}
    assert reading.truncated


def test_a_larger_allowance_only_adds_sentences():
    readers = [MultiHopReader(TINY, keep_sentences=most) for most in (1, 2, 4, 0)]
    sizes = [0] * 4
    for question in sample():
        kept = [set(shown(r.text_to_instance(question)["metadata"].metadata)) for r in readers]
        assert kept[0] <= kept[1] <= kept[2] <= kept[3]
        assert {paragraph for paragraph, _ in kept[0]} == {paragraph for paragraph, _ in kept[3]}
        sizes = [size + len(own) for size, own in zip(sizes, kept, strict=True)]
    assert sizes[0] < sizes[1] < sizes[3]


def test_pruning_for_training_does_not_reach_prediction():
    plain, varied = MultiHopReader(TINY), MultiHopReader(TINY, training_keep_sentences=[1])

    def tokens(reader, training):
        return sum(example.num_tokens for example in reader.examples(sample(), training))

    assert tokens(varied, False) == tokens(plain, False)
    assert tokens(varied, True) < tokens(plain, True)
    with pytest.raises(ConfigurationError, match="negative"):
        MultiHopReader(TINY, keep_sentences=-1)


def kept_by(given, **options):
    reader = MultiHopReader(TINY, keep_sentences=1, **options)
    (example,) = reader.examples([parse_record(given)])
    return {d.paragraph: len(d.sentences) for d in example.documents}


def test_articles_go_by_the_scorer_and_other_text_keeps_more():
    titled = record()
    untitled = record(
        context=[[None, sentences] for _, sentences in titled["context"]], answer=None
    )
    assert set(kept_by(titled, keep_evidence=1.0).values()) == {1}
    assert set(kept_by(titled, keep_evidence=1e-9).values()) == {2}
    assert max(kept_by(untitled, keep_evidence=1.0).values()) == 2
    assert len(kept_by(titled, keep_chance=1.0)) < len(kept_by(titled)) == 3


def test_the_scorer_is_its_equation_and_prefers_evidence():
    reader, weights = MultiHopReader(TINY), json.loads(pruning.WEIGHTS.read_bytes())
    by_label = {True: [], False: []}
    for question in sample():
        reading = reader.text_to_instance(question)["metadata"].metadata
        nodes, selection = reading.passage.nodes, reading.selection
        chances = dict(zip(selection.read, selection.probabilities, strict=True))
        rows = pruning.sentence_features(nodes, chances).tolist()
        found = pruning.SentenceScorer(None)(nodes, chances)
        for node, row, chance in zip(nodes[1:], rows, found, strict=True):
            units = zip(weights["hidden"], weights["bias"], weights["output"], strict=True)
            logit = sum(v * math.tanh(sum(map(mul, w, row)) + b) for w, b, v in units)
            assert math.isclose(
                chance, 1 / (1 + math.exp(-logit - weights["offset"])), abs_tol=1e-6
            )
            by_label[question.is_supporting(node.paragraph, node.sentence)].append(chance)
    assert fmean(by_label[True]) > 3 * fmean(by_label[False])


def test_a_topic_matches_across_words_that_share_no_stem():
    texts = ["Who is Ada's spouse?", "Ada rowed.", "She married Bo.", "Her husband sang."]
    asked = {"question": texts[0], "context": [["Ada", texts[1:]]]}
    nodes = reading_of(MultiHopReader(TINY), asked)[0].passage.nodes
    has_topic, shares_it, is_first = pruning.sentence_features(nodes, {0: 1.0}).T[-3:]
    assert has_topic.tolist() == [1, 1, 1]
    assert shares_it.tolist() == [0, 1, 1]
    assert is_first.tolist() == [0, 1, 0]
