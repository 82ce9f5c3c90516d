import math

import pytest
import torch
from torch.nn.functional import binary_cross_entropy, leaky_relu

from mhqa_plugin.modules.reasoners import DfgnReasoner
from tests.helpers import scramble
from tests.modules import cases
from tests.modules.cases import DIM, TOKENS_PER_NODE, close, random_batch


def literal_attention(layer, entities, query, edges):
    """Eqs. 2 to 8, an entity at a time."""
    masks = [torch.tensor(1.0)] * len(entities)
    if layer.mask_map is not None:
        masks = [(query @ layer.mask_map.weight @ e / math.sqrt(DIM)).sigmoid() for e in entities]
    hidden = [layer.node_map(m * e).view(2, -1) for m, e in zip(masks, entities, strict=True)]
    updated = torch.zeros(len(entities), 2, DIM // 2)
    for head in range(2):
        w = layer.edge_score[:, head].flatten()
        for sender, h in enumerate(hidden):
            receivers = [j for j in range(len(entities)) if edges[sender, j]]
            betas = [leaky_relu(w @ torch.cat([h[head], hidden[j][head]]), 0.2) for j in receivers]
            for j, beta in zip(receivers, betas, strict=True):
                updated[j, head] += beta.exp() / sum(b.exp() for b in betas) * h[head]
    return updated.relu().flatten(1), masks


def literal_dfgn(reasoner, given, graph):
    context, edges = reasoner.narrow(given), graph.arrays["edges"]
    spans = [slice(m.first_token, m.end_token) for _, m in graph.mentions]
    query, labels, losses = context[:TOKENS_PER_NODE], graph.arrays["start"], []
    for hop, layer in enumerate(reasoner.attentions):
        entities = [torch.cat([context[span].mean(0), context[span].amax(0)]) for span in spans]
        entities, masks = literal_attention(layer, entities, query.mean(0), edges)
        if graph.arrays["start"].any():
            pairs = zip(masks, labels, strict=True)
            losses += [binary_cross_entropy(m, torch.tensor(float(b))) for m, b in pairs]
        labels = labels @ edges > 0
        if hop < len(reasoner.query_updates):
            query = cases.literal_bi_attention(reasoner.query_updates[hop], query, entities)
        written = torch.zeros_like(context)
        for span, entity in zip(spans, entities, strict=True):
            written[span] += entity
        if reasoner.writers:
            context = cases.literal_lstm(reasoner.writers[hop], torch.cat([context, written], -1))
        else:
            context = context + written
    if reasoner.gate is not None:
        context = given + reasoner.gate.gate * reasoner.widen(context)
    return context, losses


SWITCHES = [
    {},
    {"residual": False},
    {"soft_mask": False},
    {"query_update": False},
    {"graph_to_document": False},
    {"num_blocks": 0},
    {"num_blocks": 1},
    {"num_blocks": 3},
]


@pytest.mark.parametrize("switch", SWITCHES, ids=str)
@torch.no_grad()
def test_against_the_literal_equations(switch):
    for seed in range(6):
        tokens, layout, graph, questions = random_batch(seed, "entities")
        reasoner = scramble(DfgnReasoner(DIM, DIM, mask_loss_weight=0.5, **switch), seed)
        found, losses = reasoner(tokens, layout, graph), []
        for row, (nodes, own) in enumerate(questions):
            length = len(nodes) * TOKENS_PER_NODE
            expected, own_losses = literal_dfgn(reasoner, tokens[row, :length], own)
            losses += own_losses
            close(found.tokens[row, :length], expected)
            pooled = cases.literal_pooling(reasoner.pool, expected, len(nodes))
            close(found.sentences[row, : len(nodes)], pooled)
        if switch.get("soft_mask", True) and reasoner.attentions:
            per_hop = float(sum(losses)) / max(len(losses), 1)
            assert found.loss.item() == pytest.approx(
                0.5 * len(reasoner.attentions) * per_hop, 1e-4
            )
        else:
            assert found.loss is None


def test_attention_is_normalised_at_the_sender_and_isolated_mentions_are_silent():
    tokens, layout, graph, _ = random_batch(1, "entities")
    attention = DfgnReasoner(DIM).eval()(tokens, layout, graph).trace["attention"][:, 0]
    close(attention.sum(1), graph["edges"].any(-1).float())
    assert (attention.sum(2) > 1.01).any()


@pytest.mark.parametrize("switch", [*SWITCHES[2:], {"mask_loss_weight": 0.0}], ids=str)
def test_each_switch_changes_the_computation(switch):
    tokens, layout, graph, _ = random_batch(1, "entities")
    whole, ablated = scramble(DfgnReasoner(DIM)), scramble(DfgnReasoner(DIM, **switch))
    ablated.load_state_dict(whole.state_dict(), strict=False)
    a, b = whole(tokens, layout, graph), ablated(tokens, layout, graph)
    assert a.loss != b.loss or not torch.equal(a.tokens, b.tokens)
