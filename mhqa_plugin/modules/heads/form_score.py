"""Decides an answer's form from the windows that hold its evidence: yes, no, a phrase or more."""

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from mhqa_plugin.modules.batches import Layout, TextBatch
from mhqa_plugin.modules.encoder import merge_windows
from mhqa_plugin.modules.functional import masked_softmax, segment_reduce, spread
from mhqa_plugin.modules.heads.chain_score import ChainScores
from mhqa_plugin.modules.layers import Mlp


class FormHead(nn.Module):
    """In neither paper. It finds the deciding sentence first, and then judges by its window:

        z_w = MLP([the first state of window w; the mean of the question's states in w])
        z = sum_i a_i z_window(i),    a = softmax_i(support_i + log sigmoid(chain_paragraph(i)))
        (span, yes, no, answerable) += z[:4],    long = z[4]

    It reads the encoder's own states, as the narrow ones lose too much for a verdict. The MLP
    starts at zero, and no gradient passes through a.
    """

    def __init__(self, input_dim: int, hidden_dim: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.scorer = Mlp(2 * input_dim, hidden_dim, 5, silent=True)

    def of_windows(self, windows: Tensor, text: TextBatch) -> Tensor:
        """Takes `Encoder.window_states`. Returns z_w for each node: (batch_size, num_nodes, 5)."""
        # Every window opens with the question. Shape: (batch_size, 1, 1, question_length)
        asks = Layout.of(text).question_mask[:, None, None].float()
        question = (asks @ windows[:, :, : asks.size(-1)]).squeeze(2) / asks.sum(-1)
        scores = self.scorer(self.dropout(torch.cat([windows[:, :, 0], question], -1))).float()
        tokens = merge_windows(scores.unsqueeze(2).expand(-1, -1, windows.size(2), -1), text)
        num_nodes = text["node_to_paragraph"].size(1)
        return segment_reduce(tokens, text["token_to_node"], num_nodes, "mean")

    def forward(self, scores: ChainScores, of_windows: Tensor, text: TextBatch) -> ChainScores:
        """Takes a head's scores and `of_windows`. Returns them with z added."""
        answer, places = scores.answer, text["node_to_paragraph"]
        evidence = answer.support_logits + spread(logsigmoid(scores.chain_logits), places)
        weights = masked_softmax(evidence.detach(), places >= 0)
        terms = (weights.unsqueeze(-1) * of_windows).sum(1)
        return scores._replace(
            answer=answer._replace(type_logits=answer.type_logits + terms[:, :3]),
            answerable_logits=scores.answerable_logits + terms[:, 3],
            long_logits=terms[:, 4],
        )
