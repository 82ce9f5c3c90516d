import pytest

from mhqa_plugin.corpus.index.corpora import update_index
from mhqa_plugin.corpus.index.embedding import Embedding
from mhqa_plugin.retrieval.fusion import fused
from mhqa_plugin.retrieval.hops import Hops
from tests.disk import write_files
from tests.retrieval.stand_ins import CountingEmbedder, ScriptedJudge

FILES = {
    "a.txt": "The crane is a machine that is kept by the Dock Crew.",
    "b.txt": "The Dock Crew is a team that is led by Ada Holm.",
    "c.txt": "Ada Holm is a person who is paid by the Harbour Fund.",
    "d.txt": "The ferry is a vessel that is insured by Northern Mutual.",
    "e.txt": "The ferry is also insured by Baltic Marine.",
}


@pytest.fixture
def index(tmp_path):
    docs, embedding = write_files(tmp_path / "docs", FILES), Embedding(CountingEmbedder())
    return update_index([docs], tmp_path / "index", embedding=embedding).index


def searches(index, question):
    (hops := Hops(index, CountingEmbedder(), ScriptedJudge())).run(question)
    return [(query.role, query.text) for query in hops.queries], hops.queries


def test_one_hop_takes_one_search(index):
    assert searches(index, "Who keeps the crane?")[0] == [("whole", "Who keeps the crane?")]


def test_each_bridge_takes_the_place_of_its_words_for_three_hops(index):
    found, queries = searches(index, "Who paid the person that led the crew that kept crane?")
    assert found[1:] == [
        ("bridge", "the crew that kept crane"),
        ("rest", "Who paid the person that led Dock Crew?"),
        ("bridge", "the person that led Dock Crew"),
        ("rest", "Who paid Ada Holm?"),
    ]
    last = queries[-1]
    assert index.source_of(index.get(max(last.judged, key=last.probability))) == "c.txt"
    assert [b.entry.passage.text[b.start :] for b in last.chain] == ["Dock Crew.", "Ada Holm."]


def test_a_rival_bridge_is_followed_too(index):
    found, queries = searches(index, "Where is the firm that insured ferry?")
    assert sorted(found[2:]) == [
        ("rest", "Where is Baltic Marine?"),
        ("rest", "Where is Northern Mutual?"),
    ]
    assert queries[2].weight == pytest.approx(queries[3].weight) and queries[2].weight < 0.5


def test_a_comparison_searches_for_each_side(index):
    found, _ = searches(index, "Which is older, crane or ferry?")
    assert found[1:] == [
        ("side", "Which is older, crane or ?"),
        ("side", "Which is older,  or ferry?"),
    ]


def test_fusion_sums_reciprocal_ranks_and_finds_other_words(index):
    terms, vector = {"ferri": 1.0, "crew": 0.5}, CountingEmbedder().vector("boat")
    rankings = [[entry.id for entry, _ in index.search(terms, 40)], index.nearest(vector, 40)]
    scores = {
        own: sum(1 / (11 + r.index(own)) for r in rankings if own in r) for own in rankings[1]
    }
    assert [scores[entry.id] for entry in fused(index, terms, vector, 5)] == sorted(
        scores.values()
    )[::-1]
    assert index.source_of(fused(index, {"boat": 1.0}, vector, 1)[0]) == "d.txt"
