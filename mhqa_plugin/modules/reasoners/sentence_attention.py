"""One layer of message passing on the sentence graph."""

import torch
from allennlp.common.checks import ConfigurationError
from torch import Tensor, nn

from mhqa_plugin.modules.functional import masked_softmax
from mhqa_plugin.modules.layers import Gate

UPDATES = ("residual", "self_loop", "literal")


class SentenceAttention(nn.Module):
    """Huang and Yang, eqs. 6 and 7.

        beta_ij = softmax over the senders j of  s_i W1 W2 s_j + log w_ij
        s'_i = LeakyReLU(sum_j beta_ij s_j W)

    That is `literal`, and gives all of the question's neighbours one and the same vector. With
    `self_loop` a node is among its own senders, at weight 1. With `residual`, s'_i is added to s_i
    behind a gate. A node that receives nothing stays exactly as it was. The bilinear score is
    divided by sqrt(attention_dim) and starts small, or it would swamp the edge weights.
    """

    def __init__(self, dim: int, attention_dim: int, update: str, dropout: float) -> None:
        super().__init__()
        if update not in UPDATES:
            raise ConfigurationError(f"update must be typed or one of {UPDATES}, not {update!r}.")
        self._self_loop = update == "self_loop"
        self.message = nn.Linear(dim, dim, bias=False)
        self.query = nn.Linear(dim, attention_dim, bias=False)
        self.key = nn.Linear(dim, attention_dim, bias=False)
        nn.init.normal_(self.query.weight, std=0.1 * dim**-0.5)
        self.dropout = nn.Dropout(dropout)
        self.gate = Gate(dim) if update == "residual" else None

    def scores(self, states: Tensor) -> Tensor:
        """s_i W1 W2 s_j. Shape: (batch_size, num_nodes, num_nodes)"""
        return (self.query(states) * self.query.out_features**-0.5) @ self.key(states).mT

    def forward(self, states: Tensor, sends: Tensor, log_weights: Tensor) -> tuple[Tensor, Tensor]:
        """Takes states, (batch_size, num_nodes, dim), who sends to whom, and log w.

        Returns the new states and beta. The square tensors are indexed [batch, receiver, sender].
        """
        receives = sends.any(-1, keepdim=True)
        if self._self_loop:
            itself = torch.eye(sends.size(-1), dtype=torch.bool, device=sends.device)
            sends = sends | (itself & receives)
        attention = masked_softmax(self.scores(states) + log_weights, sends)
        update = nn.functional.leaky_relu(attention @ self.message(self.dropout(states)))
        updated = update if self.gate is None else self.gate(states, update)
        return torch.where(receives, updated, states), attention
