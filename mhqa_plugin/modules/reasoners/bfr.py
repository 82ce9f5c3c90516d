"""Breadth-first reasoning on the sentence graph, and the plain GNN that it is compared with."""

from itertools import groupby

import numpy as np
import torch
from allennlp.common.checks import ConfigurationError
from torch import Tensor

from mhqa_plugin.graphs import Graph, Node
from mhqa_plugin.modules.batches import GraphBatch
from mhqa_plugin.modules.functional import spread
from mhqa_plugin.modules.layout import Layout
from mhqa_plugin.modules.reasoners.messages import listed_messages, rounded, strongest_path
from mhqa_plugin.modules.reasoners.reasoner import Reasoner, Reasoning
from mhqa_plugin.modules.reasoners.sentence_attention import SentenceAttention
from mhqa_plugin.prediction import Explanation


@Reasoner.register("bfr")
class BfrReasoner(Reasoner):
    """BFR-Graph (Huang and Yang, section 3.4). Registered as `bfr`.

    One layer, with shared weights, runs as often as the batch's deepest graph needs, masked by the
    reader's schedule. The first `full_layers` pass messages along every edge instead (Table 5).
    With `update_tokens`, which is ours, each token also gets its sentence's change.
    """

    graph_kind = "sentences"

    def __init__(
        self,
        input_dim: int,
        update: str = "residual",
        full_layers: int = 0,
        update_tokens: bool = True,
        attention_dim: int = 128,
        dropout: float = 0.1,
    ) -> None:
        super().__init__(input_dim)
        if full_layers < 0:
            raise ConfigurationError(f"full_layers cannot be negative, and is {full_layers}.")
        self.layer = SentenceAttention(input_dim, attention_dim, update, dropout)
        self._full_layers = full_layers
        self._update_tokens = update_tokens

    def _num_layers(self, depth: int) -> int:
        # At least one, so that every parameter takes part in every step.
        return max(depth, self._full_layers, 1)

    def forward(self, tokens: Tensor, layout: Layout, graph: GraphBatch) -> Reasoning:
        """Takes token states, (batch_size, num_tokens, input_dim), and a `sentences` graph.

        Returns the updated states. Out of training, the trace has `attention`.
        Shape: (batch_size, num_hops, num_nodes, num_nodes)
        """
        states = pooled = self.pool(tokens, layout)
        attentions = []
        for hop in range(1, self._num_layers(graph["depth"]) + 1):
            sends = graph["edges"] if hop <= self._full_layers else graph["schedule"] == hop
            states, attention = self.layer(states, sends, graph["log_weights"])
            attentions.append(attention.detach())
        if self._update_tokens:
            tokens = tokens + spread(states - pooled, layout.token_to_node)
        trace = {} if self.training else {"attention": torch.stack(attentions, dim=1)}
        return Reasoning(tokens, states, trace=trace)

    def explain(
        self, trace: dict[str, np.ndarray], graph: Graph, nodes: list[Node], target: int | None
    ) -> Explanation:
        count = len(nodes)
        attention = trace["attention"][:, :count, :count]
        start = np.arange(count) == 0
        path = strongest_path(attention, start, [] if target is None else [target])
        return {
            "messages": [
                {
                    "hop": hop + 1,
                    "from": j,
                    "to": i,
                    "weight": rounded(np.exp(graph.arrays["log_weights"][i, j])),
                    "attention": rounded(attention[hop, i, j]),
                    "entities": sorted(nodes[i].entities & nodes[j].entities),
                }
                for hop, i, j in listed_messages(attention, start, path)
            ],
            "path": [node for node, _ in groupby(path)],
        }


@Reasoner.register("gat")
class GatReasoner(BfrReasoner):
    """The same layer, `num_layers` times along every edge. Registered as `gat`."""

    def __init__(
        self,
        input_dim: int,
        num_layers: int = 2,
        update: str = "residual",
        update_tokens: bool = True,
        attention_dim: int = 128,
        dropout: float = 0.1,
    ) -> None:
        if num_layers < 1:
            raise ConfigurationError(f"num_layers must be at least 1, not {num_layers}.")
        super().__init__(input_dim, update, num_layers, update_tokens, attention_dim, dropout)

    def _num_layers(self, depth: int) -> int:
        return self._full_layers
