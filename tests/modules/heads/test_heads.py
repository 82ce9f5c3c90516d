import itertools

import pytest
import torch

from mhqa_plugin.models.span_search import best_spans
from mhqa_plugin.modules import BiAttention, Reasoning
from mhqa_plugin.modules.functional import choice_loss, masked_softmax
from mhqa_plugin.modules.heads import CascadeHead, MultiScoreHead
from mhqa_plugin.modules.heads.candidate_score import CandidateHead
from tests.helpers import scramble
from tests.modules import cases
from tests.modules.cases import DIM, TOKENS_PER_NODE, close, random_batch


def reasoned(seed):
    tokens, layout, _, questions = random_batch(seed)
    sentences = torch.randn(len(tokens), layout.num_nodes, DIM)
    return Reasoning(tokens, sentences), layout, [nodes for nodes, _ in questions]


def paragraph_state(sentences, nodes, node):
    return sentences[[n for n, o in enumerate(nodes) if o.paragraph == node.paragraph]].amax(0)


@pytest.mark.parametrize("seed", range(4))
@torch.no_grad()
def test_bi_attention(seed):
    tokens, layout, _, _ = random_batch(seed)
    other = torch.randn(4, 5, DIM)
    other_mask = torch.arange(5) < torch.tensor([[5], [3], [1], [2]])
    layer = BiAttention(DIM, 4, residual=False)
    found = layer(tokens, layout.token_mask, other, other_mask)
    for row, mask in enumerate(layout.token_mask):
        expected = cases.literal_bi_attention(layer, tokens[row, mask], other[row, other_mask[row]])
        close(found[row, mask], expected)


@pytest.mark.parametrize("seed", range(4))
@torch.no_grad()
def test_multi_score_is_equations_8_to_13(seed):
    reasoning, layout, questions = reasoned(seed)
    head = scramble(MultiScoreHead(DIM, hidden_dim=5, literal=True))
    found = head(reasoning, layout)
    for row, nodes in enumerate(questions):
        sentences = reasoning.sentences[row, : len(nodes)]
        close(found.type_logits[row], head.type_scorer(sentences.amax(0)))
        close(found.support_logits[row, : len(nodes)], [head.support_scorer(s) for s in sentences])
        for y in range(TOKENS_PER_NODE, len(nodes) * TOKENS_PER_NODE):
            i = y // TOKENS_PER_NODE
            bonus = head.sentence_scorer(sentences[i])
            bonus = bonus + head.paragraph_scorer(paragraph_state(sentences, nodes, nodes[i]))
            for logits, scorer in zip(found[:2], head.token_scorers, strict=True):
                close(logits[row, y], scorer(reasoning.tokens[row, y]) + bonus)


@pytest.mark.parametrize("seed", range(4))
@torch.no_grad()
def test_cascade_is_equations_11_to_14(seed):
    reasoning, layout, questions = reasoned(seed)
    head = CascadeHead(DIM, hidden_dim=3).eval()
    found = head(reasoning, layout)
    for row, nodes in enumerate(questions):
        c = reasoning.tokens[row, : len(nodes) * TOKENS_PER_NODE]
        z = [
            head.support_scorer(torch.cat([o[0, 3:], o[-1, :3], reasoning.sentences[row, n]]))
            for n, o in enumerate(cases.literal_lstm(head.support_lstm, c).split(TOKENS_PER_NODE))
        ]
        hint = torch.stack([0 * z[0], *z[1:]]).repeat_interleave(TOKENS_PER_NODE, 0)
        start = cases.literal_lstm(head.start_lstm, torch.cat([c, hint], -1))
        end = cases.literal_lstm(head.end_lstm, torch.cat([c, start, hint], -1))
        kind = cases.literal_lstm(head.type_lstm, torch.cat([c, end, hint], -1))
        close(found.support_logits[row, : len(nodes)], torch.cat(z))
        close(found.span_start_logits[row, : len(c)], head.start_scorer(start)[:, 0])
        close(found.span_end_logits[row, : len(c)], head.end_scorer(end)[:, 0])
        close(found.type_logits[row], head.type_scorer(kind.amax(0)))


@pytest.mark.parametrize("seed", range(4))
@torch.no_grad()
def test_candidate_scores(seed):
    reasoning, layout, questions = reasoned(seed)
    head = scramble(CandidateHead(DIM, 5, 0.0))
    mentioned = (torch.rand(4, 3, layout.num_nodes) < 0.4) & (layout.node_to_paragraph >= 0)[
        :, None
    ]
    owners = torch.full_like(layout.token_to_node, -1)
    owners[:, :4] = torch.tensor([0, 0, 1, 2])
    candidates = {"markers": torch.arange(3).expand(4, 3), "owners": owners, "mentioned": mentioned}
    found = head(reasoning, layout, candidates)
    for (row, nodes), k in itertools.product(enumerate(questions), range(3)):
        states, places = reasoning.sentences[row], mentioned[row, k].nonzero()[:, 0]
        total = head.unmentioned.exp() + sum(head.sentence_scorer(states[i]).exp() for i in places)
        documents = [
            head.paragraph_scorer(paragraph_state(states, nodes, nodes[i])) for i in places
        ]
        tokens = reasoning.tokens[row]
        query, own = tokens[:TOKENS_PER_NODE].mean(0), tokens[owners[row] == k].mean(0)
        similarity = 10 * query @ own / (query.norm() * own.norm())
        close(found.marker[row, k], head.marker_scorer(tokens[k])[0] + similarity)
        close(found.sentence[row, k], (total / (1 + len(places))).log())
        close(found.paragraph[row, k], max(documents, default=torch.tensor(0.0)))


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
def test_choice_loss_is_cross_entropy_over_the_unmasked(smoothing):
    torch.manual_seed(0)
    scores = torch.randn(3, 6, requires_grad=True)
    mask = torch.arange(6) < torch.tensor([[4], [6], [0]])
    right = torch.arange(6) == torch.tensor([[2], [-1], [-1]])
    loss = choice_loss(scores, mask, right, smoothing)
    cross_entropy = torch.nn.functional.cross_entropy
    close(loss, cross_entropy(scores[0, :4], torch.tensor(2), label_smoothing=smoothing))
    loss.backward()
    assert (scores.grad != 0).tolist() == [[True] * 4 + [False] * 2, [False] * 6, [False] * 6]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_an_empty_row_attends_to_nothing(dtype):
    scores = torch.full((2, 2), -6e4, dtype=dtype)
    mask = torch.tensor([[True, False], [False, False]])
    assert masked_softmax(scores, mask).tolist() == [[1, 0], [0, 0]]


def test_best_spans_against_all_pairs():
    torch.manual_seed(0)
    start, end = torch.randn(2, 50, 12)
    answerable, nodes = torch.rand(50, 12) < 0.8, (torch.arange(12) // 5).expand(50, 12)
    first, last = best_spans(start, end, answerable, nodes, 3)
    for row in range(50):
        allowed = [
            (start[row, a] + end[row, b], a, b)
            for a, b in itertools.combinations_with_replacement(answerable[row].nonzero()[:, 0], 2)
            if b - a < 3 and nodes[row, a] == nodes[row, b]
        ]
        assert (first[row], last[row]) == max(allowed)[1:]
