"""Random small batches with padding, isolated nodes and an empty graph."""

import torch

from mhqa_plugin.dataset_readers.fields import ArraysField
from mhqa_plugin.graphs import EntityGraphBuilder, SentenceGraphBuilder
from mhqa_plugin.modules import Layout
from tests.graphs.test_graphs import random_nodes

DIM = 6
TOKENS_PER_NODE = 4


def random_batch(seed, kind="sentences"):
    """Returns tokens, their Layout, the batched graph, and each question's nodes and Graph."""
    torch.manual_seed(seed)
    questions = [random_nodes(4 * seed + row) for row in range(3)] + [random_nodes(seed)[:1]]
    for nodes in questions:
        for n, node in enumerate(nodes):
            first = TOKENS_PER_NODE * n
            # Two tokens each, so that neighbouring mentions overlap.
            mentions = [
                m._replace(first_token=first + k, end_token=first + k + 2)
                for k, m in enumerate(node.mentions)
            ]
            nodes[n] = node._replace(mentions=tuple(mentions))
    builder = SentenceGraphBuilder() if kind == "sentences" else EntityGraphBuilder()
    graphs = [builder.build(nodes) for nodes in questions]
    fields = [ArraysField(kind=g.kind, depth=g.depth, **g.arrays) for g in graphs]
    graph = fields[0].batch_tensors([field.values for field in fields])

    def padded(rows):
        return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1)

    owners = padded([torch.arange(len(q)).repeat_interleave(TOKENS_PER_NODE) for q in questions])
    places = padded([torch.tensor([node.paragraph for node in nodes]) for nodes in questions])
    layout = Layout(owners >= 0, owners, places, 3, TOKENS_PER_NODE)
    return torch.randn(*owners.shape, DIM), layout, graph, list(zip(questions, graphs, strict=True))


def literal_pooling(pool, tokens, count):
    """Eq. 3, for one question."""
    states = []
    for sentence in tokens[: count * TOKENS_PER_NODE].split(TOKENS_PER_NODE):
        weights = [pool.scorer(token).exp() for token in sentence]
        states.append(
            sum(w * token for w, token in zip(weights, sentence, strict=True)) / sum(weights)
        )
    return states


def literal_bi_attention(layer, xs, ys):
    scores = [
        [layer.x_score(x)[0] + layer.y_score(y)[0] + x @ y / len(x) ** 0.5 for y in ys] for x in xs
    ]
    mapped = layer.x_map(xs)
    peaks = torch.stack([max(row, default=torch.tensor(0.0)) for row in scores])
    g = sum(weight * x for weight, x in zip(peaks.softmax(0), mapped, strict=True))
    outputs = []
    for x, row in zip(mapped, scores, strict=True):
        total = sum(score.exp() for score in row)
        u = sum((s.exp() / total * layer.y_map(y) for s, y in zip(row, ys, strict=True)), 0 * x)
        outputs.append(layer.output(torch.cat([x, u, x * u, g * u])))
    return torch.stack(outputs)


def literal_lstm(layer, states):
    """torch's own bidirectional LSTM, on one unpadded sequence."""
    lstm = torch.nn.LSTM(states.size(-1), layer.forwards.hidden_size, bidirectional=True)
    reverse = {f"{name}_reverse": value for name, value in layer.backwards.state_dict().items()}
    lstm.load_state_dict(layer.forwards.state_dict() | reverse)
    return lstm(states)[0]


def close(found, expected):
    expected = torch.stack(expected) if isinstance(expected, list) else expected
    torch.testing.assert_close(found, expected, atol=1e-5, rtol=1e-4)
