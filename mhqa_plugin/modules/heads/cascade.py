"""DFGN's answer prediction."""

import torch
from torch import nn

from mhqa_plugin.modules.batches import Layout
from mhqa_plugin.modules.functional import masked_max, segment_reduce, spread
from mhqa_plugin.modules.heads.head import AnswerHead, AnswerScores
from mhqa_plugin.modules.layers import BiLstm
from mhqa_plugin.modules.reasoners import Reasoning


@AnswerHead.register("cascade")
class CascadeHead(AnswerHead):
    """Four stacked BiLSTMs (Qiu et al., eqs. 11 to 14). Registered as `cascade`.

        O_sup = F0(C)    O_start = F1([C; z])    O_end = F2([C; O_start; z])
        O_type = F3([C; O_end; z])

    As in the authors' code, z is a sentence's support logit, copied to its tokens. It is read from
    O_sup's backward state at the sentence's first token and forward state at its last. We add the
    reasoner's sentence state to that input, so that this head sees any reasoner's work.
    """

    def __init__(self, input_dim: int, hidden_dim: int = 300, dropout: float = 0.3) -> None:
        super().__init__()
        width = 2 * hidden_dim
        self.support_lstm = BiLstm(input_dim, hidden_dim, dropout)
        self.start_lstm = BiLstm(input_dim + 1, hidden_dim, dropout)
        self.end_lstm = BiLstm(input_dim + width + 1, hidden_dim, dropout)
        self.type_lstm = BiLstm(input_dim + width + 1, hidden_dim, dropout)
        self.support_scorer = nn.Linear(width + input_dim, 1)
        self.start_scorer = nn.Linear(width, 1, bias=False)
        self.end_scorer = nn.Linear(width, 1, bias=False)
        self.type_scorer = nn.Linear(width, 3)

    def forward(self, reasoning: Reasoning, layout: Layout) -> AnswerScores:
        """Takes a reasoner's states. Returns the logits; sentence and paragraph scores are 0."""
        tokens, mask, nodes = reasoning.tokens, layout.token_mask, layout.token_to_node
        positions = torch.arange(tokens.size(1), device=tokens.device).expand_as(nodes)
        first = -segment_reduce(-positions, nodes, layout.num_nodes, "amax")
        last = segment_reduce(positions, nodes, layout.num_nodes, "amax")
        ahead, behind = self.support_lstm(tokens, mask).chunk(2, dim=-1)
        boundaries = [spread(behind, first), spread(ahead, last), reasoning.sentences]
        support = self.support_scorer(torch.cat(boundaries, dim=-1)).squeeze(-1).float()
        hint = spread(support * (layout.node_to_paragraph >= 0), nodes).unsqueeze(-1)

        starts = self.start_lstm(torch.cat([tokens, hint], dim=-1), mask)
        ends = self.end_lstm(torch.cat([tokens, starts, hint], dim=-1), mask)
        types = self.type_lstm(torch.cat([tokens, ends, hint], dim=-1), mask)
        return AnswerScores(
            span_start_logits=self.start_scorer(starts).squeeze(-1).float(),
            span_end_logits=self.end_scorer(ends).squeeze(-1).float(),
            type_logits=self.type_scorer(masked_max(types, mask)).float(),
            support_logits=support,
            sentence_scores=torch.zeros_like(support),
            paragraph_scores=torch.zeros_like(support),
        )
