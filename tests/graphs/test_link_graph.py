from random import Random

import numpy as np
import pytest

from mhqa_plugin.dataset_readers import MultiHopReader
from mhqa_plugin.graphs import LinkGraphBuilder
from mhqa_plugin.graphs.link_graph import Link
from mhqa_plugin.graphs.schedule import UNREACHED, depths
from mhqa_plugin.selection import AllSelector
from tests.graphs.test_graphs import random_nodes
from tests.helpers import TINY, reading_of, record, sample

READER = MultiHopReader(TINY, AllSelector())


@pytest.mark.parametrize("case", [str, str.lower])
def test_each_edge_says_why_it_is_there_whatever_the_case(case):
    context = [[case(title), list(map(case, texts))] for title, texts in record()["context"]]
    reading, _ = reading_of(READER, {"question": case(record()["question"]), "context": context})
    links = reading.graph.arrays["links"]
    # Nodes: the question, then two sentences each on Mozart, Vienna and Salzburg.
    assert (links[1, 0], links[0, 1]) == (Link.ASKS_TITLE, Link.TITLE_ASKED)
    assert (links[2, 1], links[1, 2]) == (Link.OPENS, Link.OPENED_BY)
    assert (links[5, 2], links[2, 5]) == (Link.NAMES, Link.NAMED_BY)
    assert links[6, 2] == Link.NONE
    assert sorted(links[3][links[3] > 0]) == [Link.OPENED_BY, Link.NEAREST]


@pytest.mark.parametrize("seed", range(30))
def test_every_sentence_is_reached_and_edges_go_both_ways(seed):
    nodes = random_nodes(seed)
    if seed % 2:
        nodes = [n._replace(entities=frozenset(), text=Random(seed).choice("ab")) for n in nodes]
    edges = LinkGraphBuilder().build(nodes).arrays["edges"]
    assert UNREACHED not in depths(edges)
    assert (edges == edges.T).all()
    assert not edges.diagonal().any()


def test_the_control_keeps_the_shape_and_few_of_the_edges():
    kept = total = 0
    for question in sample():
        nodes = READER.text_to_instance(question)["metadata"].metadata.passage.nodes
        true, false = (LinkGraphBuilder(flag).build(nodes).arrays for flag in (False, True))
        assert sorted(true["links"].flat) == sorted(false["links"].flat)
        assert sorted(depths(true["edges"])) == sorted(depths(false["edges"]))
        kept, total = kept + np.sum(true["edges"] & false["edges"]), total + true["edges"].sum()
    assert kept / total < 0.2
