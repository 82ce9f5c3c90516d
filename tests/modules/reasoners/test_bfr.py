import itertools
import math

import numpy as np
import pytest
import torch
from torch.nn.functional import leaky_relu

from mhqa_plugin.modules.reasoners import BfrReasoner, GatReasoner
from mhqa_plugin.modules.reasoners.messages import listed_messages, strongest_path
from tests.graphs.test_graphs import simulate
from tests.helpers import scramble
from tests.modules.cases import DIM, TOKENS_PER_NODE, close, literal_pooling, random_batch


def literal_layer(layer, states, sends, log_weights, update):
    """Eqs. 6 and 7, a node at a time."""
    updated = list(states)
    for i, state in enumerate(states):
        weights = {j: math.exp(log_weights[i, j]) for j in range(len(states)) if sends[i, j]}
        if not weights:
            continue
        if update == "self_loop":
            weights[i] = 1.0
        bilinear = layer.query.weight.T @ layer.key.weight / math.sqrt(layer.key.out_features)
        shares = {j: (state @ bilinear @ states[j]).exp() * w for j, w in weights.items()}
        total = sum(shares.values())
        new = leaky_relu(
            sum(s / total * states[j] @ layer.message.weight.T for j, s in shares.items())
        )
        updated[i] = state + layer.gate.gate * new if update == "residual" else new
    return updated


@pytest.mark.parametrize("update", ["literal", "self_loop", "residual"])
@pytest.mark.parametrize(("kind", "full"), [("bfr", 0), ("bfr", 1), ("bfr", 6), ("gat", 2)])
@torch.no_grad()
def test_against_the_literal_equations(update, kind, full):
    for seed in range(8):
        tokens, layout, graph, questions = random_batch(seed)
        if kind == "bfr":
            reasoner = scramble(BfrReasoner(DIM, update, full_layers=full), seed)
        else:
            reasoner = scramble(GatReasoner(DIM, full, update), seed)
        reasoner.layer.query.weight.mul_(30)
        found = reasoner(tokens, layout, graph)
        for row, (nodes, own) in enumerate(questions):
            edges, schedule = own.arrays["edges"], simulate(own.arrays["edges"])
            layers = [edges] * full
            if kind == "bfr":
                layers += [schedule == hop for hop in range(full + 1, schedule.max() + 1)]
            states = pooled = literal_pooling(reasoner.pool, tokens[row], len(nodes))
            for sends in layers:
                states = literal_layer(
                    reasoner.layer, states, sends, own.arrays["log_weights"], update
                )
            close(found.sentences[row, : len(nodes)], states)
            change = (torch.stack(states) - torch.stack(pooled)).repeat_interleave(
                TOKENS_PER_NODE, 0
            )
            close(found.tokens[row, : len(change)], tokens[row, : len(change)] + change)


def test_the_question_and_unreached_nodes_stay_exactly_as_they_were():
    for seed in range(8):
        tokens, layout, graph, _ = random_batch(seed)
        reasoner = BfrReasoner(DIM, "self_loop").eval()
        silent = ~(graph["schedule"] > 0).any(-1)
        assert silent[:, 0].all()
        states = reasoner(tokens, layout, graph).sentences
        assert torch.equal(states[silent], reasoner.pool(tokens, layout)[silent])


def test_the_strongest_path_is_the_best_of_all_walks():
    generator = np.random.default_rng(0)
    for _ in range(100):
        attention = generator.random((3, 4, 4)) * (generator.random((3, 4, 4)) < 0.3)

        def strength(walk, attention=attention):
            steps = enumerate(itertools.pairwise(walk))
            return math.prod(1 if i == j else attention[hop, i, j] for hop, (j, i) in steps)

        best = max(strength((0, *middle, 3)) for middle in itertools.product(range(4), repeat=2))
        path = strongest_path(attention, np.arange(4) == 0, [3])
        assert (strength(path) if path else 0) == pytest.approx(best)
        assert path == [] or (path[0], path[-1]) == (0, 3)


def test_a_cut_list_of_messages_still_leads_from_the_start():
    attention = np.ones((2, 40, 40))
    attention[:, :, 39] = attention[:, 39, :] = 0
    attention[0, 38, 39] = 1e-3
    listed = listed_messages(attention, np.arange(40) == 39, [])
    assert len(listed) == 500
    assert {(0, 38, 39), *((1, receiver, 38) for receiver in range(38))} <= set(listed)
