"""A small graph network that says which passages of a pool are evidence."""

import torch
from torch import Tensor, nn

NUM_NODE_FEATURES, NUM_EDGE_FEATURES = 35, 32
_WIDTH, _ROUNDS = 32, 3


class _Round(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.sender = nn.Linear(_WIDTH, _WIDTH)
        self.receiver = nn.Linear(_WIDTH, _WIDTH, bias=False)
        self.update = nn.Sequential(
            nn.Linear(3 * _WIDTH, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, _WIDTH)
        )


class PoolScorer(nn.Module):
    """With x_i a passage's features, e_ij an edge's, and p_i = sigmoid(w . h_i), in each round:

        m_ij = p_i relu(E e_ij + A h_i + B h_j), for i other than j
        h_j += MLP([h_j; max_i m_ij; sum_i m_ij])

    h starts as MLP(x). So a passage gains from its links with those that already look right.
    """

    def __init__(self) -> None:
        super().__init__()
        self.of_nodes = nn.Sequential(
            nn.Linear(NUM_NODE_FEATURES, 2 * _WIDTH), nn.ReLU(), nn.Linear(2 * _WIDTH, _WIDTH)
        )
        self.of_edges = nn.Linear(NUM_EDGE_FEATURES, _WIDTH, bias=False)
        self.rounds = nn.ModuleList(_Round() for _ in range(_ROUNDS))
        self.output = nn.Linear(_WIDTH, 1)

    def forward(self, nodes: Tensor, edges: Tensor, mask: Tensor) -> Tensor:
        """Takes a batch of `Features`, and which candidates are real.

        Returns the logits before and after each round. Shape: (4, batch_size, num_candidates)
        """
        states, edges = self.of_nodes(nodes), self.of_edges(edges)
        others = mask.unsqueeze(-1) & ~torch.eye(mask.size(1), dtype=torch.bool)
        logits = [self.output(states)]
        for step in self.rounds:
            assert isinstance(step, _Round)
            said = edges + step.sender(states).unsqueeze(2) + step.receiver(states).unsqueeze(1)
            messages = said.relu() * (logits[-1].sigmoid() * others).unsqueeze(-1)
            heard = torch.cat([states, messages.max(1).values, messages.sum(1)], dim=-1)
            states = states + step.update(heard)
            logits.append(self.output(states))
        return torch.stack(logits).squeeze(-1)
