"""Sentence states from token states."""

from torch import Tensor, nn

from mhqa_plugin.modules.functional import segment_reduce, segment_softmax
from mhqa_plugin.modules.layers import Mlp
from mhqa_plugin.modules.layout import Layout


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
