"""Scores candidates by how well their mentions serve as an answer span."""

import torch
from torch import Tensor, nn

from mhqa_plugin.modules.batches import CandidateBatch
from mhqa_plugin.modules.functional import mask_scores, segment_reduce, spread
from mhqa_plugin.modules.heads.candidate_score import CandidateScores
from mhqa_plugin.modules.layers import Mlp
from mhqa_plugin.modules.layout import Layout
from mhqa_plugin.modules.reasoners import Reasoning


class MentionHead(nn.Module):
    """BFR-Graph's eq. 13, for a mention m from token y to z, in sentence i of document j:

        score(m) = a (start margin(y) + end margin(z)) + MLP(s_i) + MLP(p_j)
        logit(k) = log(exp(b) + the sum of exp(score(m)) over the mentions of candidate k)

    Both MLPs start at zero, so the untrained head picks what the span checkpoint would. The parts
    that it returns are what each of the three terms adds to the logit, in turn.
    """

    def __init__(self, dim: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(dim)
        self.dropout = nn.Dropout(dropout)
        self.sentence_scorer = Mlp(dim, dim, bias=False, silent=True)
        self.paragraph_scorer = Mlp(dim, dim, bias=False, silent=True)
        self.log_span_weight = nn.Parameter(torch.tensor(0.3).log())
        self.unmentioned = nn.Parameter(torch.tensor(-8.0))

    def forward(
        self, reasoning: Reasoning, margins: Tensor, layout: Layout, candidates: CandidateBatch
    ) -> CandidateScores:
        """Takes a reasoner's states, the digest's margins and the mentions. Returns the parts."""
        states, places = self.norm(reasoning.sentences), layout.node_to_paragraph
        paragraphs = segment_reduce(states, places, layout.num_paragraphs, "amax")
        of_sentence = self.sentence_scorer(self.dropout(states)).float()
        of_paragraph = spread(self.paragraph_scorer(self.dropout(paragraphs)).float(), places)
        # Shape of each: (batch_size, num_mentions)
        owner, first, last = candidates["mentions"].unbind(-1)
        nodes = spread(layout.token_to_node, first).masked_fill(first < 0, -1)
        span = spread(margins[..., 0], first) + spread(margins[..., 1], last)
        terms = [self.log_span_weight.exp() * span]
        terms += [spread(of_sentence, nodes), spread(of_paragraph, nodes)]
        scores = torch.stack(terms).cumsum(0)
        numbers = torch.arange(candidates["mentioned"].size(1), device=owner.device)
        own = owner.unsqueeze(1) == numbers.unsqueeze(-1)
        pooled = mask_scores(scores.unsqueeze(2), own).logsumexp(-1)
        spans, with_sentences, whole = torch.logaddexp(pooled, self.unmentioned)
        node_scores = segment_reduce(scores[-1], nodes, layout.num_nodes, "amax")
        return CandidateScores(spans, with_sentences - spans, whole - with_sentences, node_scores)
