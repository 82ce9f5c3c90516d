import json
import pickle
from itertools import combinations

import numpy as np
import pytest
from allennlp.common.checks import ConfigurationError

from mhqa_plugin.records import parse_record
from mhqa_plugin.selection import BeamSelector
from mhqa_plugin.selection.beam_selector import ChainFeatures, beam_search
from mhqa_plugin.selection.pool import narrowed_pool
from tests.helpers import DATA, sample, succeed

TEXTS = {
    "Grey Harbour": "Grey Harbour is a 1951 drama film directed by Ines Marlo.",
    "Tin Orchard": "Tin Orchard is a 1962 comedy film directed by Paul Kestrel.",
    "Ines Marlo": "Ines Marlo (4 May 1901 - 1977) was a director. She was born in Porto.",
    "Paul Kestrel": "Paul Kestrel (9 June 1920 - 1990) was a director. He was born in Leeds.",
    "Slow Tide": "Slow Tide is a 1980 film directed by Omar Vance.",
    "Lena Roth": "Lena Roth is a director and writer who was born in Bonn.",
    "Quartz": "Quartz is a hard mineral.",
}


@pytest.mark.parametrize(
    ("question", "chain"),
    [
        ("What is the director of Slow Tide?", [4]),
        ("Where was the director of film Grey Harbour born?", [0, 2]),
        ("Which film has the director born first, Grey Harbour or Tin Orchard?", [0, 1, 2, 3]),
    ],
)
def test_a_chain_is_as_long_as_the_question_needs(question, chain):
    selection = BeamSelector().select(parse_record({"question": question, "paragraphs": TEXTS}))
    assert sorted(selection.chain) == chain
    assert (selection.num_read, sorted(selection.ranking)) == (4, list(range(7)))
    assert min(selection.probabilities[: len(chain)]) > max(
        selection.probabilities[len(chain) :], default=0
    )
    assert pickle.loads(pickle.dumps(selection)).probabilities == selection.probabilities


def test_a_wide_beam_is_a_full_search_and_chances_are_its_marginals():
    question = parse_record({"question": "Who directed Grey Harbour?", "paragraphs": TEXTS})
    selector = BeamSelector(7, beam_width=100)
    features = ChainFeatures(question.text, narrowed_pool(question), selector._pair_weights)
    every = [chain for size in (1, 2, 3, 4) for chain in combinations(range(7), size)]
    scores = {chain: selector._scorer.score(features.of([chain]))[0] for chain in every}
    assert beam_search(features, selector._scorer.score, 100) == pytest.approx(scores)
    assert len(beam_search(features, selector._scorer.score, 1)) == 7 + 21 + 5 + 4
    selection, total = selector.select(question), np.exp(list(scores.values())).sum()
    expected = [sum(np.exp(scores[c]) for c in every if i in c) / total for i in selection.read]
    assert selection.probabilities == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("count", [0, 1, 2, 3])
@pytest.mark.parametrize("text", ["Who?", "Where is Grey Harbour?"])
def test_few_paragraphs_or_words(count, text):
    question = parse_record({"question": text, "paragraphs": list(TEXTS.values())[:count]})
    assert sorted(BeamSelector().select(question).read) == list(range(count))
    assert len(BeamSelector(1).select(question).read) == min(count, 1)


def test_unlikely_rivals_can_be_left_out():
    for question in sample():
        whole, short = (BeamSelector(4, least).select(question) for least in (0, 1))
        assert short.read == whole.chain


def test_fitted_weights_find_the_chains_they_were_fitted_on(tmp_path):
    weights, files = tmp_path / "weights.json", [DATA / "hotpot_dev.json", DATA / "2wiki_dev.json"]
    succeed("mhqa", "fit-selector", "--beam", *files, "-o", weights)
    selector = BeamSelector(weights=str(weights))
    right = [set(selector.select(q).chain) == set(q.labels.gold) for q in sample()]
    assert np.mean(right) > 0.9
    weights.write_text(json.dumps({"linked": 1}))
    with pytest.raises(ConfigurationError, match="fit-selector --beam"):
        BeamSelector(weights=str(weights))
