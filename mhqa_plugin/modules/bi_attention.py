"""Bi-attention between two sequences."""

import torch
from allennlp.common import FromParams
from torch import Tensor, nn

from mhqa_plugin.modules.functional import mask_scores, masked_softmax
from mhqa_plugin.modules.layers import Gate


class BiAttention(nn.Module, FromParams):
    """Seo et al.'s bi-attention, in the form that DFGN uses and BFR-Graph follows (its eq. 1).

        s_ij = w1.x_i + w2.y_j + x_i.y_j / sqrt(k)
        U = softmax_j(s) Y'        g = softmax_i(max_j s_ij) X'
        output = Linear([X'; U; X' * U; g * U])

    X' and Y' are linear maps to `hidden_dim`. With `residual`, which is ours, the output is added
    to X behind a gate; without, it has `hidden_dim` dimensions and replaces X.
    """

    def __init__(
        self, input_dim: int, hidden_dim: int = 128, residual: bool = True, dropout: float = 0.0
    ) -> None:
        super().__init__()
        self.output_dim = input_dim if residual else hidden_dim
        self.dropout = nn.Dropout(dropout)
        self.x_score = nn.Linear(input_dim, 1, bias=False)
        self.y_score = nn.Linear(input_dim, 1, bias=False)
        self.x_map = nn.Linear(input_dim, hidden_dim)
        self.y_map = nn.Linear(input_dim, hidden_dim)
        self.output = nn.Linear(4 * hidden_dim, self.output_dim)
        self.gate = Gate(input_dim) if residual else None

    def forward(self, x: Tensor, x_mask: Tensor, y: Tensor, y_mask: Tensor) -> Tensor:
        """Takes x and y, each (batch_size, its length, input_dim), with masks of their real tokens.

        Returns x's states after attending to y. Shape: (batch_size, x_length, output_dim)
        """
        given, x, y = x, self.dropout(x), self.dropout(y)
        # Shape: (batch_size, x_length, y_length)
        scores = self.x_score(x) + self.y_score(y).mT + x @ (y.mT * x.size(-1) ** -0.5)
        x, y, visible = self.x_map(x), self.y_map(y), y_mask.unsqueeze(1)
        attended = masked_softmax(scores, visible) @ y
        salience = masked_softmax(mask_scores(scores, visible).amax(-1), x_mask)
        summary = salience.unsqueeze(1) @ x
        output = self.output(torch.cat([x, attended, x * attended, summary * attended], dim=-1))
        return output if self.gate is None else self.gate(given, output)
