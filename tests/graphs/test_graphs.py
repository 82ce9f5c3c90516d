import itertools
import math
import random

import numpy as np
import pytest

from mhqa_plugin.graphs import EntityGraphBuilder, Node, NodeMention, SentenceGraphBuilder
from mhqa_plugin.graphs.schedule import breadth_first_schedule


def random_nodes(seed):
    generator, nodes, token = random.Random(seed), [], itertools.count()
    places = [(p, s) for p in range(generator.randrange(4)) for s in range(generator.randint(1, 4))]
    for paragraph, sentence in [(-1, -1), *places]:
        keys = generator.choices("abcdefg", k=generator.randrange(4))
        mentions = tuple(NodeMention(key, t := next(token), t + 1, key) for key in keys)
        title = "abc"[paragraph] if paragraph >= 0 else ""
        nodes.append(Node(paragraph, sentence, f"text{seed}", frozenset(keys), mentions, title))
    return nodes


def simulate(edges):
    """Algorithm 1, a layer at a time, as its Figure 3 draws it."""
    unpassed = {frozenset(pair) for pair in np.argwhere(edges).tolist()}
    schedule, active, layer = np.zeros(edges.shape, dtype=int), {0}, 0
    while active:
        layer += 1
        sent = [(i, j) for j in active for i in range(len(edges)) if frozenset((i, j)) in unpassed]
        for i, j in sent:
            schedule[i, j] = layer
        unpassed -= set(map(frozenset, sent))
        active = {i for i, _ in sent}
    return schedule


def test_the_closed_form_equals_the_simulation():
    generator = np.random.default_rng(0)
    for _ in range(300):
        size = generator.integers(1, 12)
        edges = np.triu(generator.random((size, size)) < generator.random() * 0.6, 1)
        edges |= edges.T
        assert (breadth_first_schedule(edges) == simulate(edges)).all()


@pytest.mark.parametrize("by_entity", [True, False])
@pytest.mark.parametrize("by_distance", [True, False])
def test_weights_are_equations_4_and_5(by_entity, by_distance):
    k1, k2 = 0.5, -1.5
    for seed in range(40):
        nodes = random_nodes(seed)
        arrays = SentenceGraphBuilder(k1, k2, by_entity, by_distance).build(nodes).arrays
        for (i, a), (j, b) in itertools.product(enumerate(nodes), repeat=2):
            n, d, weight = len(a.entities & b.entities), abs(a.sentence - b.sentence), 0
            if i != j and n:
                weight = 1 / (1 + math.exp(-n + k1)) if by_entity else 0.5
            elif i != j and a.paragraph == b.paragraph:
                weight = 1 / (1 + math.exp(d + k2)) if by_distance else 0.5
            found = arrays["edges"][i, j] * math.exp(arrays["log_weights"][i, j])
            assert found == pytest.approx(weight)


def test_distant_sentences_keep_a_finite_log_weight():
    nodes = [Node(-1, -1, "", frozenset()), *(Node(0, n, "", frozenset()) for n in (0, 500))]
    assert SentenceGraphBuilder().build(nodes).arrays["log_weights"][1, 2] == -498


def test_rewiring_keeps_the_shape_and_changes_the_edges():
    changed = 0
    for seed in range(40):
        plain, rewired, again = (
            SentenceGraphBuilder(rewire=rewire).build(random_nodes(seed)).arrays["edges"]
            for rewire in (False, True, True)
        )
        assert sorted(plain.sum(0)) == sorted(rewired.sum(0))
        assert (rewired == again).all()
        changed += (plain != rewired).any()
    assert changed >= 10


def test_a_lone_question_is_joined_to_the_closest_sentences():
    texts = ["place_of_birth ada", "A place.", "The place of her birth.", "Nothing."]
    nodes = [Node(n - 1, 0, text, frozenset()) for n, text in enumerate(texts)]
    assert not SentenceGraphBuilder().build(nodes).question_is_linked
    edges = SentenceGraphBuilder(link_lone_question=True).build(nodes).arrays["edges"]
    assert edges[0].tolist() == [False, False, True, False]


@pytest.mark.parametrize("rules", list(itertools.product([True, False], repeat=3)))
def test_the_entity_graph_has_its_three_rules(rules):
    for seed in range(25):
        nodes = random_nodes(seed)
        graph = EntityGraphBuilder(9, *rules).build(nodes)
        listed = [(node, mention.key) for node in nodes[1:] for mention in node.mentions][:9]
        assert graph.arrays["start"].tolist() == [key in nodes[0].entities for _, key in listed]
        for (i, (a, x)), (j, (b, y)) in itertools.product(enumerate(listed), repeat=2):
            holds = (a is b, x == y, a.paragraph == b.paragraph and a.title in (x, y))
            expected = i != j and any(r and h for r, h in zip(rules, holds, strict=True))
            assert graph.arrays["edges"][i, j] == expected


def test_the_schedule_of_an_endless_chain_is_capped():
    chain = np.eye(100, k=1, dtype=bool)
    assert breadth_first_schedule(chain | chain.T).max() == 32
