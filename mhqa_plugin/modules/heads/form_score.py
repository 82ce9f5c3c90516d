"""Decides an answer's form from the windows that hold its evidence: yes, no, a phrase or more."""

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid, pad

from mhqa_plugin.modules.batches import Layout, TextBatch
from mhqa_plugin.modules.encoder import merge_windows
from mhqa_plugin.modules.functional import masked_softmax, segment_reduce, spread
from mhqa_plugin.modules.heads.chain_score import ChainScores
from mhqa_plugin.modules.layers import Mlp


class FormHead(nn.Module):
    """In neither paper. It finds the deciding sentence first, and then judges by its window:

        x_w = [the first state of window w; the mean of the question's states in w]
        z_w = MLP(x_w) + (0, 1/2, -1/2, 0, 0) v . x_w
        z = sum_i a_i z_window(i),    a = softmax_i(support_i + log sigmoid(chain_paragraph(i)))
        (span, yes, no, answerable) += z[:4],    long = z[4]

    It reads the encoder's own states, as the narrow ones lose too much for a verdict. The MLP
    starts at zero, so it gives the encoder next to no gradient until yes and no can be told apart.
    That is why v is there, and starts at random. No gradient passes through a.
    """

    def __init__(self, input_dim: int, hidden_dim: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.scorer = Mlp(2 * input_dim, hidden_dim, 5, silent=True)
        self.verdict = nn.Linear(2 * input_dim, 1, bias=False)

    def of_windows(self, windows: Tensor, text: TextBatch) -> Tensor:
        """Takes `Encoder.window_states`. Returns z_w for each node: (batch_size, num_nodes, 5)."""
        # Every window opens with the question. Shape: (batch_size, 1, 1, question_length)
        asks = Layout.of(text).question_mask[:, None, None].float()
        question = (asks @ windows[:, :, : asks.size(-1)]).squeeze(2) / asks.sum(-1)
        states = torch.cat([windows[:, :, 0], question], -1)
        half = self.verdict(states).float() / 2
        scores = self.scorer(self.dropout(states)).float() + pad(
            torch.cat([half, -half], -1), (1, 2)
        )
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
