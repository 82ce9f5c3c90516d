import pytest
from allennlp.common.checks import ConfigurationError

from mhqa_plugin.readers import MultiHopReader
from tests.helpers import TINY, reading_of, record, sample

FILLER = [" It rained.", " Nobody came.", " Prices rose."]


def shown(reading):
    return [(node.paragraph, node.sentence) for node in reading.passage.nodes[1:]]


def test_the_evidence_stays_under_its_own_numbers():
    context = [[title, [first, *FILLER, last]] for title, (first, last) in record()["context"]]
    reading, _ = reading_of(MultiHopReader(TINY, keep_sentences=2), record(context=context))
    assert {(0, 4), (2, 4)} <= set(shown(reading))
    assert {sentence for _, sentence in shown(reading)} == {0, 4}
    assert not reading.truncated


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
