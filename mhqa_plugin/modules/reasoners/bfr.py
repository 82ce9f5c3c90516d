"""Breadth-first reasoning on the sentence graph, and the plain GNN that it is compared with."""

from itertools import groupby

import numpy as np
import torch
from allennlp.common.checks import ConfigurationError
from torch import Tensor, nn

from mhqa_plugin.graphs import Graph, Node
from mhqa_plugin.modules.batches import GraphBatch, Layout
from mhqa_plugin.modules.functional import spread
from mhqa_plugin.modules.reasoners.link_attention import LinkAttention
from mhqa_plugin.modules.reasoners.messages import Sent, listed_messages, rounded, strongest_path
from mhqa_plugin.modules.reasoners.reasoner import Reasoner, Reasoning
from mhqa_plugin.modules.reasoners.sentence_attention import SentenceAttention
from mhqa_plugin.prediction import Explanation

# With more nodes, a layer covers only those that send or receive. Finding them makes a GPU wait.
_LARGE = 256


def _listed(attention: Tensor, hop: int, nodes: Tensor) -> Tensor:
    receivers, senders = attention.any(0).nonzero(as_tuple=True)
    places = (torch.full_like(senders, hop - 1), nodes[receivers], nodes[senders])
    columns = torch.broadcast_tensors(*places, attention[:, receivers, senders])
    return torch.stack([column.float() for column in columns], dim=-1)


def _scaled(
    states: Tensor, updated: Tensor, attention: Tensor, log_scales: Tensor | None
) -> Tensor:
    """Scales each node's change by the attention's mean of its messages' scales."""
    if log_scales is None:
        return updated
    return updated + (updated - states) * (attention * log_scales.expm1()).sum(-1, keepdim=True)


@Reasoner.register("bfr")
class BfrReasoner(Reasoner):
    """BFR-Graph (Huang and Yang, section 3.4). Registered as `bfr`.

    One layer, with shared weights, runs as often as the batch's deepest graph needs, masked by the
    reader's schedule. The first `full_layers` pass messages along every edge instead (Table 5).
    The rest is ours. With `update_tokens`, each token also gets its sentence's change. The `typed`
    update reads the kinds of a `links` graph's edges. `return_pass` then runs the schedule
    backwards, with a second layer, so that each hop learns what it led to.
    """

    graph_kind = "sentences"
    reads_influence = True
    # A subclass may name its own, for every update but `typed`.
    layer_class = SentenceAttention

    def __init__(
        self,
        input_dim: int,
        update: str = "residual",
        full_layers: int = 0,
        update_tokens: bool = True,
        attention_dim: int = 128,
        dropout: float = 0.1,
        return_pass: bool = False,
    ) -> None:
        super().__init__(input_dim)
        if full_layers < 0:
            raise ConfigurationError(f"full_layers cannot be negative, and is {full_layers}.")
        self._typed = update == "typed"

        def layer() -> nn.Module:
            if self._typed:
                return LinkAttention(input_dim, dropout)
            return self.layer_class(input_dim, attention_dim, update, dropout)

        self.layer = layer()
        self.return_layer = layer() if return_pass else None
        self._full_layers = full_layers
        self._update_tokens = update_tokens

    def _num_layers(self, depth: int) -> int:
        # At least one, so that every parameter takes part in every step.
        return max(depth, self._full_layers, 1)

    def check_graph(self, graph: GraphBatch) -> None:
        super().check_graph(graph)
        if self._typed and "links" not in graph:
            raise ConfigurationError('The typed update needs dataset_reader.graph.type "links".')

    def forward(self, tokens: Tensor, layout: Layout, graph: GraphBatch) -> Reasoning:
        """Takes token states, (batch_size, num_tokens, input_dim), and a `sentences` graph.

        Returns the updated states. Out of training, the trace has the outward `attention`,
        (batch_size, num_hops, num_nodes, num_nodes). For a large graph it has in its place
        `sent`, each message's hop, receiver, sender and attention: (batch_size, num_messages, 4).
        """
        states = pooled = self.pool(tokens, layout)
        hops = range(1, self._num_layers(graph["depth"]) + 1)

        def sends_in(hop: int) -> Tensor:
            return graph["edges"] if hop <= self._full_layers else graph["schedule"] == hop

        attentions = []
        for hop in hops:
            states, attention, nodes = self._step(self.layer, states, sends_in(hop), graph)
            attention = attention.detach()
            if not self.training:
                attentions.append(attention if nodes is None else _listed(attention, hop, nodes))
        if self.return_layer is not None:
            for hop in reversed(hops):
                states, _, _ = self._step(self.return_layer, states, sends_in(hop).mT, graph)
        if self._update_tokens:
            tokens = tokens + spread(states - pooled, layout.token_to_node)
        if self.training:
            return Reasoning(tokens, states)
        if layout.num_nodes > _LARGE:
            return Reasoning(tokens, states, trace={"sent": torch.cat(attentions, dim=1)})
        return Reasoning(tokens, states, trace={"attention": torch.stack(attentions, dim=1)})

    def _step(
        self, layer: nn.Module, states: Tensor, sends: Tensor, graph: GraphBatch
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        """The new states and the attention; in a large graph, also the nodes that this covers."""
        squares = [sends, graph["log_weights"], *([graph["links"]] if self._typed else [])]
        # A typed layer's node can decline a message, so there the weight acts as its scale.
        scales = None if self._typed else graph.get("log_scales")
        if states.size(1) <= _LARGE:
            updated, attention = layer(states, *squares)
            return _scaled(states, updated, attention, scales), attention, None
        # The question is among them, so that there is always one.
        nodes = nn.functional.pad(sends.nonzero()[:, 1:].flatten(), (1, 0)).unique()
        own, among = states[:, nodes], (slice(None), nodes[:, None], nodes)
        updated, attention = layer(own, *(square[among] for square in squares))
        updated = _scaled(own, updated, attention, None if scales is None else scales[among])
        return states.index_copy(1, nodes, updated.to(states.dtype)), attention, nodes

    def explain(
        self, trace: dict[str, np.ndarray], graph: Graph, nodes: list[Node], target: int | None
    ) -> Explanation:
        count = len(nodes)
        if "sent" in trace:
            rows = trace["sent"][trace["sent"][:, 3] > 0]
            hops, receivers, senders = rows[:, :3].T.astype(int)
            sent = Sent(hops, receivers, senders, rows[:, 3], hops.max(initial=0) + 1)
        else:
            sent = Sent.of(trace["attention"][:, :count, :count])
        start, targets = np.arange(count) == 0, [] if target is None else [target]
        path = strongest_path(sent.by_influence(trace.get("influence")), start, targets)
        return {
            "messages": [
                {
                    "hop": hop + 1,
                    "from": j,
                    "to": i,
                    "weight": rounded(np.exp(graph.arrays["log_weights"][i, j])),
                    "attention": rounded(sent.weight_of(hop, i, j)),
                    "entities": sorted(nodes[i].entities & nodes[j].entities),
                }
                for hop, i, j in listed_messages(sent, start, path)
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
        return_pass: bool = False,
    ) -> None:
        if num_layers < 1:
            raise ConfigurationError(f"num_layers must be at least 1, not {num_layers}.")
        super().__init__(
            input_dim, update, num_layers, update_tokens, attention_dim, dropout, return_pass
        )

    def _num_layers(self, depth: int) -> int:
        return self._full_layers
