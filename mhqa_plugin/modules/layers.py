"""Small layers that several modules use."""

import torch
from torch import Tensor, nn

from mhqa_plugin.modules.batches import Layout
from mhqa_plugin.modules.functional import segment_reduce, segment_softmax


class Gate(nn.Module):
    """`states + gate * update`, with a gate per dimension that starts at zero.

    A new layer behind it starts as the identity, and leaves a pretrained span head undisturbed.
    """

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.gate = nn.Parameter(torch.zeros(dim))

    def forward(self, states: Tensor, update: Tensor) -> Tensor:
        """Takes two tensors of the shape (..., dim), and returns their gated sum."""
        return states + self.gate * update


class Mlp(nn.Module):
    """Two layers. Scores that go into a softmax need no `bias`; `silent` starts them at zero."""

    def __init__(
        self,
        input_dim: int,
        hidden_dim: int,
        output_dim: int = 1,
        bias: bool = True,
        silent: bool = False,
    ) -> None:
        super().__init__()
        self.hidden = nn.Linear(input_dim, hidden_dim)
        self.output = nn.Linear(hidden_dim, output_dim, bias=bias)
        if silent:
            for parameter in self.output.parameters():
                nn.init.zeros_(parameter)

    def forward(self, states: Tensor) -> Tensor:
        """Takes (..., input_dim). Returns (..., output_dim), or (...) for a single output."""
        return self.output(nn.functional.gelu(self.hidden(states))).squeeze(-1)


class BiLstm(nn.Module):
    """A BiLSTM that padding does not affect. Packing would need the lengths on the host."""

    def __init__(self, input_dim: int, hidden_dim: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.forwards = nn.LSTM(input_dim, hidden_dim, batch_first=True)
        self.backwards = nn.LSTM(input_dim, hidden_dim, batch_first=True)

    def train(self, mode: bool = True) -> "BiLstm":
        """cuDNN differentiates an LSTM only in training mode, and a prediction's path needs that.

        These have no dropout of their own, so the mode changes no result.
        """
        super().train(mode)
        self.forwards.train()
        self.backwards.train()
        return self

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """Takes (batch_size, length, input_dim), and a mask whose padding comes last.

        Returns the forward, then the backward states. Shape: (batch_size, length, 2 * hidden_dim)
        """
        positions = torch.arange(states.size(1), device=states.device)
        # Reverses each sequence in place, leaving its padding behind it.
        mirror = torch.where(mask, mask.sum(1, keepdim=True) - 1 - positions, positions)[..., None]
        states = self.dropout(states).float()
        # In float32, since not every device has LSTM kernels for each half precision.
        with torch.autocast("cuda" if states.is_cuda else "cpu", enabled=False):
            ahead, _ = self.forwards(states)
            behind, _ = self.backwards(states.take_along_dim(mirror, 1))
        return torch.cat([ahead, behind.take_along_dim(mirror, 1)], dim=-1)


class AttentivePooling(nn.Module):
    """s_i = sum_k alpha_k h_k over sentence i, with alpha a softmax of MLP(h_k) (BFR, eq. 3)."""

    def __init__(self, dim: int, hidden_dim: int = 128) -> None:
        super().__init__()
        self.scorer = Mlp(dim, hidden_dim, bias=False)

    def forward(self, tokens: Tensor, layout: Layout) -> Tensor:
        """Takes (batch_size, num_tokens, dim), and returns (batch_size, num_nodes, dim)."""
        nodes, count = layout.token_to_node, layout.num_nodes
        weights = segment_softmax(self.scorer(tokens).float(), nodes, count)
        return segment_reduce(weights.unsqueeze(-1) * tokens, nodes, count, "sum")
