"""DFGN's masked attention on the entity graph."""

import torch
from allennlp.common.checks import ConfigurationError
from torch import Tensor, nn

from mhqa_plugin.modules.functional import masked_softmax


class EntityAttention(nn.Module):
    """Qiu et al., eqs. 2 to 8, for entities e of 2d dimensions and a query q of d.

        m_i = sigmoid(q V e_i / sqrt(d))           h_i = U m_i e_i + b
        alpha_ij = softmax over the neighbours j of LeakyReLU(w.[h_i; h_j])
        e'_i = ReLU(sum_j alpha_ji h_j)

    Each sender divides its message among its neighbours, so the weights that a node receives need
    not sum to 1. An isolated node sends nothing and becomes zero. Heads split the d dimensions.
    """

    def __init__(self, dim: int, num_heads: int, soft_mask: bool, dropout: float) -> None:
        super().__init__()
        if dim % num_heads:
            raise ConfigurationError(f"{num_heads} heads do not divide {dim} dimensions.")
        self.mask_map = nn.Linear(2 * dim, dim, bias=False) if soft_mask else None
        self.node_map = nn.Linear(2 * dim, dim)
        # w, as the part for the sender and the part for the receiver.
        self.edge_score = nn.Parameter(torch.randn(2, num_heads, dim // num_heads, 1) * dim**-0.5)
        self.dropout = nn.Dropout(dropout)

    def forward(
        self, entities: Tensor, query: Tensor, edges: Tensor, log_scales: Tensor | None = None
    ) -> tuple[Tensor, Tensor | None, Tensor]:
        """Takes e, (batch_size, num_mentions, 2d), q, (batch_size, d), and the symmetric edges.

        Returns e', (batch_size, num_mentions, d); the mask's logits, if there is a mask; and the
        heads' mean alpha, indexed [batch, receiver, sender]. `log_scales`, indexed so too, scale
        the messages. They are zeros, by which a model finds each edge's influence.
        """
        logits = None
        if self.mask_map is not None:
            logits = (self.mask_map(entities) * query.unsqueeze(1)).sum(-1) * query.size(-1) ** -0.5
            entities = logits.sigmoid().unsqueeze(-1) * entities
        # Shape: (batch_size, num_heads, num_mentions, head_dim)
        hidden = self.node_map(self.dropout(entities))
        hidden = hidden.unflatten(-1, (self.edge_score.size(1), -1)).transpose(1, 2)
        scores = hidden @ self.edge_score[0] + (hidden @ self.edge_score[1]).mT
        received = masked_softmax(nn.functional.leaky_relu(scores, 0.2), edges.unsqueeze(1)).mT
        if log_scales is not None:
            received = received * log_scales.exp().unsqueeze(1)
        return (received @ hidden).relu().transpose(1, 2).flatten(2), logits, received.mean(1)
