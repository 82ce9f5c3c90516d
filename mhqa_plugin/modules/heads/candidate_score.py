"""Multi-score prediction for candidates."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from mhqa_plugin.modules.batches import CandidateBatch
from mhqa_plugin.modules.functional import mask_scores, segment_reduce, spread
from mhqa_plugin.modules.layers import Mlp
from mhqa_plugin.modules.layout import Layout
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
