"""One layer of message passing along edges of several kinds."""

import torch
from allennlp.common.checks import ConfigurationError
from torch import Tensor, nn

from mhqa_plugin.graphs.link_graph import Link
from mhqa_plugin.modules.functional import mask_scores
from mhqa_plugin.modules.layers import Mlp

NUM_HEADS = 4


class LinkAttention(nn.Module):
    """Ours, in place of BFR-Graph's eqs. 6 and 7. With x = LayerNorm(s), r the edge's kind, and
    for each head:

        e_ij = q(x_i).k(x_j) / sqrt(head_dim) + b_r + log w_ij
        beta_ij = exp(e_ij) / (1 + sum over the senders j' of exp(e_ij'))
        m_i = sum_j beta_ij (v(x_j) + u_r)
        s'_i = s_i + MLP([x_i; the heads' m_i])

    The 1 lets a node decline to listen, so a lone sender's weight still counts. No gate stands
    between the messages and the scorers. A node that receives nothing stays exactly as it was.
    """

    def __init__(self, dim: int, dropout: float) -> None:
        super().__init__()
        if dim % NUM_HEADS:
            raise ConfigurationError(f"The states' width, {dim}, must divide by {NUM_HEADS}.")
        self.norm = nn.LayerNorm(dim)
        self.project = nn.Linear(dim, 3 * dim, bias=False)
        self.link_scores = nn.Parameter(torch.zeros(len(Link), NUM_HEADS))
        self.link_values = nn.Parameter(torch.randn(NUM_HEADS, len(Link), dim // NUM_HEADS))
        self.update = Mlp(2 * dim, dim, dim)
        self.dropout = nn.Dropout(dropout)

    def forward(
        self, states: Tensor, sends: Tensor, log_weights: Tensor, links: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Takes states, (batch_size, num_nodes, dim), who sends to whom, log w, and each `Link`.

        Returns the new states, and the heads' mean beta. Squares are [batch, receiver, sender].
        """
        normed, kinds = self.norm(states), links.clamp(min=0).long()
        # Shape of each: (batch_size, num_heads, num_nodes, head_dim)
        queries, keys, values = (
            self.project(normed).unflatten(-1, (3, NUM_HEADS, -1)).permute(2, 0, 3, 1, 4)
        )
        of_links = nn.functional.embedding(kinds, self.link_scores).permute(0, 3, 1, 2)
        scores = (queries @ keys.mT).float() * keys.size(-1) ** -0.5
        scores = mask_scores(scores + of_links + log_weights.unsqueeze(1), sends.unsqueeze(1))
        attention = nn.functional.pad(scores, (0, 1)).softmax(-1)[..., :-1]
        by_kind = attention.new_zeros(*attention.shape[:-1], len(Link))
        by_kind = by_kind.scatter_add(-1, kinds.unsqueeze(1).expand_as(attention), attention)
        messages = (attention @ values + by_kind @ self.link_values).transpose(1, 2).flatten(2)
        update = self.dropout(self.update(torch.cat([normed, messages], dim=-1)))
        return torch.where(sends.any(-1, keepdim=True), states + update, states), attention.mean(1)
