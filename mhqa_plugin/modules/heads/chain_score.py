"""The head of the `multi_hop` model."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from mhqa_plugin.modules.batches import Layout, TextBatch
from mhqa_plugin.modules.functional import mask_scores, masked_max, segment_reduce, spread
from mhqa_plugin.modules.heads.head import AnswerScores
from mhqa_plugin.modules.layers import Mlp
from mhqa_plugin.modules.projection import LOGIT_SCALE, selector_logits
from mhqa_plugin.modules.reasoners import Reasoning

OUTDATED_PENALTY = 8.0


class ChainScores(NamedTuple):
    # Its support logits hold on condition that the sentence's paragraph is in the chain.
    answer: AnswerScores
    # Shape: (batch_size, num_paragraphs)
    chain_logits: Tensor
    # Shape: (batch_size,)
    answerable_logits: Tensor
    # From a `FormHead`: that a span answer is long. Shape: (batch_size,)
    long_logits: Tensor | None = None


class ChainHead(nn.Module):
    """BFR-Graph's multi-score (eq. 13), with two more decisions. For paragraph j, whose state p_j
    is the maximum of its sentences' s_i, and for token y of sentence i:

        chain_j = the selector's log-odds + MLP(p_j)
        start(y) = margin(y) + MLP(h_y) + MLP(s_i) + MLP(p_j) + log sigmoid(chain_j)
        answerable = MLP([s_0; max_i s_i]) + w . [logsumexp of starts and of ends; the chain's fit]

    These MLPs start at zero, so the untrained head follows the selector and the checkpoint.
    An outdated paragraph's starts and ends lose `OUTDATED_PENALTY`.
    """

    def __init__(self, dim: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(dim)
        self.dropout = nn.Dropout(dropout)
        self.token_scorer = Mlp(dim, dim, 2, silent=True)
        self.sentence_scorer = Mlp(dim, dim, bias=False, silent=True)
        self.paragraph_scorer = Mlp(dim, dim, 2, silent=True)
        self.support_scorer = Mlp(dim, dim)
        self.type_scorer = Mlp(2 * dim, dim, 3)
        self.answerable_scorer = Mlp(2 * dim, dim, silent=True)
        self.sign_weights = nn.Parameter(torch.tensor([0.5, 0.5, 0.5, 0.5]))

    def forward(
        self, reasoning: Reasoning, margins: Tensor, layout: Layout, text: TextBatch
    ) -> ChainScores:
        """Takes a reasoner's states and the digest's margins. Returns every logit, in float32."""
        states, places = self.norm(reasoning.sentences), layout.node_to_paragraph
        sentences = self.dropout(states)
        paragraphs = self.dropout(segment_reduce(states, places, layout.num_paragraphs, "amax"))
        doubt, holds_answer = self.paragraph_scorer(paragraphs).float().unbind(-1)
        chain_logits = selector_logits(text) + doubt
        sentence_scores = self.sentence_scorer(sentences).float()
        if "outdated" in text:
            holds_answer = holds_answer - OUTDATED_PENALTY * text["outdated"]
        paragraph_scores = spread(holds_answer + logsigmoid(chain_logits), places)
        bonus = spread(sentence_scores + paragraph_scores, layout.token_to_node).unsqueeze(-1)
        spans = margins + self.token_scorer(reasoning.tokens).float() + bonus

        summary = self.dropout(torch.cat([states[:, 0], masked_max(states, layout.node_mask)], -1))
        answer = AnswerScores(
            span_start_logits=spans[..., 0],
            span_end_logits=spans[..., 1],
            type_logits=self.type_scorer(summary).float(),
            support_logits=self.support_scorer(sentences).float(),
            sentence_scores=sentence_scores,
            paragraph_scores=paragraph_scores,
        )
        signs = answer_signs(answer, text).detach()
        answerable = self.answerable_scorer(summary).float() + (signs * self.sign_weights).sum(-1)
        return ChainScores(answer, chain_logits, answerable)


def answer_signs(scores: AnswerScores, text: TextBatch) -> Tensor:
    """What speaks for an answer, each of about unit size. Shape: (batch_size, 4)"""
    # A question for yes or no needs no span.
    wants_span = scores.type_logits.softmax(-1)[:, 0]
    start, end = (
        mask_scores(logits, text["answerable"]).logsumexp(-1).clamp(min=-20) * wants_span
        for logits in (scores.span_start_logits, scores.span_end_logits)
    )
    pair_score, coverage = text["chain_fit"].unbind(-1)
    scaled = [
        start / LOGIT_SCALE,
        end / LOGIT_SCALE,
        pair_score / LOGIT_SCALE - 2,
        4 * coverage - 3,
    ]
    return torch.stack(scaled, dim=-1)
