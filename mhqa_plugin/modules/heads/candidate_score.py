"""The heads that score WikiHop's candidates, by their markers or by their mentions."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from mhqa_plugin.modules.batches import CandidateBatch, Layout
from mhqa_plugin.modules.functional import mask_scores, segment_reduce, spread
from mhqa_plugin.modules.layers import Mlp
from mhqa_plugin.modules.projection import Projected
from mhqa_plugin.modules.reasoners import Reasoning


class CandidateScores(NamedTuple):
    """A candidate's logit is the sum of the first three. Shape: (batch_size, num_candidates)"""

    marker: Tensor
    sentence: Tensor
    paragraph: Tensor
    # Shape: (batch_size, num_nodes)
    node_scores: Tensor


class CandidateHead(nn.Module):
    """BFR-Graph's eq. 13, for a candidate k that the sentences i of documents j mention.

        marker    = w.h(marker_k) + a cos(mean of the query's tokens, mean of k's tokens)
        sentence  = log of the mean of exp(b) and each exp(MLP(s_i))
        paragraph = max_j MLP(max of the sentences of p_j)

    b stands in where nothing mentions k. The mean keeps the mere count of mentions out, as it says
    little. w and both MLPs start at zero, so the untrained head picks the candidate that the
    encoder finds most like the query, which gives a small training set a start.
    """

    def __init__(self, input_dim: int, hidden_dim: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.marker_scorer = nn.Linear(input_dim, 1, bias=False)
        nn.init.zeros_(self.marker_scorer.weight)
        self.sentence_scorer = Mlp(input_dim, hidden_dim, bias=False, silent=True)
        self.paragraph_scorer = Mlp(input_dim, hidden_dim, bias=False, silent=True)
        self.unmentioned = nn.Parameter(torch.zeros(()))
        self.log_similarity_weight = nn.Parameter(torch.tensor(10.0).log())

    def forward(
        self, reasoning: Reasoning, layout: Layout, candidates: CandidateBatch
    ) -> CandidateScores:
        """Takes a reasoner's states and the candidates' places. Returns their scores, in parts."""
        places, mentioned = layout.node_to_paragraph, candidates["mentioned"]
        markers = self.dropout(spread(reasoning.tokens, candidates["markers"]))
        node_scores = self.sentence_scorer(self.dropout(reasoning.sentences)).float()
        paragraphs = segment_reduce(reasoning.sentences, places, layout.num_paragraphs, "amax")
        paragraph_scores = spread(self.paragraph_scorer(self.dropout(paragraphs)).float(), places)
        evidence = mask_scores(node_scores.unsqueeze(1), mentioned).logsumexp(-1)
        best_paragraph = mask_scores(paragraph_scores.unsqueeze(1), mentioned).amax(-1)
        query = segment_reduce(reasoning.tokens, (layout.token_to_node == 0).long() - 1, 1, "mean")
        own = segment_reduce(reasoning.tokens, candidates["owners"], mentioned.size(1), "mean")
        similarity = self.log_similarity_weight.exp() * torch.cosine_similarity(query, own, dim=-1)
        return CandidateScores(
            marker=self.marker_scorer(markers).squeeze(-1).float() + similarity,
            sentence=torch.logaddexp(evidence, self.unmentioned) - mentioned.sum(-1).log1p(),
            paragraph=best_paragraph.masked_fill(~mentioned.any(-1), 0),
            node_scores=node_scores,
        )


class MentionHead(nn.Module):
    """BFR-Graph's eq. 13, for a mention m from token y to z, in sentence i of document j:

        x = [start(y) + end(z); the same for margins; log(z - y + 1); log n]
        score(m) = w . x + MLP(s_i) + MLP(p_j)
        logit(k) = log(exp(b) + the sum of exp(score(m)) over the n mentions of candidate k)

    Both MLPs start at zero, and w so that a candidate has the mean of its mentions' span scores.
    Margins alone do badly: no one document answers a query of two hops, so all say "no answer".
    The parts that it returns are what each of the three terms adds to the logit, in turn.
    """

    def __init__(self, dim: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(dim)
        self.dropout = nn.Dropout(dropout)
        self.sentence_scorer = Mlp(dim, dim, bias=False, silent=True)
        self.paragraph_scorer = Mlp(dim, dim, bias=False, silent=True)
        self.mention_weights = nn.Parameter(torch.tensor([0.3, 0.0, 0.0, -1.0]))
        self.unmentioned = nn.Parameter(torch.tensor(-8.0))

    def forward(
        self, reasoning: Reasoning, projected: Projected, layout: Layout, candidates: CandidateBatch
    ) -> CandidateScores:
        """Takes a reasoner's states, the digest's logits and the mentions. Returns the parts."""
        states, places = self.norm(reasoning.sentences), layout.node_to_paragraph
        paragraphs = segment_reduce(states, places, layout.num_paragraphs, "amax")
        of_sentence = self.sentence_scorer(self.dropout(states)).float()
        of_paragraph = spread(self.paragraph_scorer(self.dropout(paragraphs)).float(), places)
        # Shape of each: (batch_size, num_mentions)
        owner, first, last = candidates["mentions"].unbind(-1)
        nodes = spread(layout.token_to_node, first).masked_fill(first < 0, -1)
        numbers = torch.arange(candidates["mentioned"].size(1), device=owner.device)
        own = owner.unsqueeze(1) == numbers.unsqueeze(-1)
        features = [
            spread(values[..., 0], first) + spread(values[..., 1], last)
            for values in (projected.logits, projected.margins)
        ]
        features += [(last - first).log1p(), spread(own.sum(-1), owner).clamp(min=1).log()]
        terms = [(torch.stack(features, dim=-1) * self.mention_weights).sum(-1)]
        terms += [spread(of_sentence, nodes), spread(of_paragraph, nodes)]
        scores = torch.stack(terms).cumsum(0)
        pooled = mask_scores(scores.unsqueeze(2), own).logsumexp(-1)
        spans, with_sentences, whole = torch.logaddexp(pooled, self.unmentioned)
        node_scores = segment_reduce(scores[-1], nodes, layout.num_nodes, "amax")
        return CandidateScores(spans, with_sentences - spans, whole - with_sentences, node_scores)
