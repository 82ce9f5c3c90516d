"""BFR-Graph's answer prediction."""

import torch
from torch import nn

from mhqa_plugin.modules.batches import Layout
from mhqa_plugin.modules.functional import masked_max, segment_reduce, spread
from mhqa_plugin.modules.heads.head import AnswerHead, AnswerScores
from mhqa_plugin.modules.layers import Mlp
from mhqa_plugin.modules.reasoners import Reasoning


@AnswerHead.register("multi_score")
class MultiScoreHead(AnswerHead):
    """Huang and Yang, eqs. 8 to 13. Registered as `multi_score`.

        start(y) = token_start(h_y) + MLP(s_i) + MLP(max of the sentences of p_j)

    for token y of sentence i in paragraph j, and likewise for the end. Support is an MLP per node.

    By default the token scorer is the checkpoint's, the other two start at zero, and the answer
    type reads the question's node beside the maximum of all nodes. `literal` gives the paper's
    form: new two-layer token scorers, and the maximum alone.
    """

    def __init__(
        self,
        input_dim: int,
        span_scorer: nn.Module | None = None,
        hidden_dim: int = 256,
        sentence_score: bool = True,
        paragraph_score: bool = True,
        literal: bool = False,
        dropout: float = 0.1,
    ) -> None:
        super().__init__()
        self._literal = literal
        self.dropout = nn.Dropout(dropout)
        # Named apart, so that it trains at the encoder's rate.
        self.pretrained_scorer = None if literal else span_scorer
        count = 2 if self.pretrained_scorer is None else 0
        self.token_scorers = nn.ModuleList(
            Mlp(input_dim, hidden_dim, bias=False) for _ in range(count)
        )

        def scorer(wanted: bool) -> Mlp | None:
            return Mlp(input_dim, hidden_dim, bias=False, silent=True) if wanted else None

        self.sentence_scorer = scorer(sentence_score)
        self.paragraph_scorer = scorer(paragraph_score)
        self.type_scorer = Mlp(input_dim * (1 if literal else 2), hidden_dim, 3)
        self.support_scorer = Mlp(input_dim, hidden_dim)

    def forward(self, reasoning: Reasoning, layout: Layout) -> AnswerScores:
        """Takes a reasoner's states. Returns the logits, and what eq. 13 added to the spans'."""
        if self.pretrained_scorer is None:
            start, end = (scorer(reasoning.tokens) for scorer in self.token_scorers)
        else:
            start, end = self.pretrained_scorer(reasoning.tokens).unbind(-1)

        sentences, places = self.dropout(reasoning.sentences), layout.node_to_paragraph
        sentence_scores = paragraph_scores = torch.zeros_like(sentences[..., 0])
        if self.sentence_scorer is not None:
            sentence_scores = self.sentence_scorer(sentences).float()
        if self.paragraph_scorer is not None:
            paragraphs = segment_reduce(reasoning.sentences, places, layout.num_paragraphs, "amax")
            paragraph_scores = spread(self.paragraph_scorer(paragraphs).float(), places)
        bonus = spread(sentence_scores + paragraph_scores, layout.token_to_node)

        summary = masked_max(reasoning.sentences, layout.node_mask)
        if not self._literal:
            summary = torch.cat([summary, sentences[:, 0]], dim=-1)
        return AnswerScores(
            span_start_logits=start + bonus,
            span_end_logits=end + bonus,
            type_logits=self.type_scorer(summary).float(),
            support_logits=self.support_scorer(sentences).float(),
            sentence_scores=sentence_scores,
            paragraph_scores=paragraph_scores,
        )
