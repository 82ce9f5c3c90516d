"""The interface of reasoners, and the one that does nothing."""

from dataclasses import dataclass, field

import numpy as np
from allennlp.common import Registrable
from allennlp.common.checks import ConfigurationError
from torch import Tensor, nn

from mhqa_plugin.graphs import Graph, Node
from mhqa_plugin.modules.batches import GraphBatch, Layout
from mhqa_plugin.modules.layers import AttentivePooling
from mhqa_plugin.prediction import Explanation


@dataclass
class Reasoning:
    """Each of the two states carries the other's update, so that any head sees the reasoning."""

    # Shape: (batch_size, num_tokens, dim)
    tokens: Tensor
    # Shape: (batch_size, num_nodes, dim)
    sentences: Tensor
    loss: Tensor | None = None
    # Tensors with the batch as their first dimension. `Reasoner.explain` gets one row of each.
    trace: dict[str, Tensor] = field(default_factory=dict)


class Reasoner(nn.Module, Registrable):
    """Takes token states and a graph. The model supplies `input_dim`."""

    default_implementation = "bfr"
    # The GraphBuilder whose arrays it reads; None if any will do.
    graph_kind: str | None = None
    # Whether `explain` wants `influence` in its trace: the gradient of the answer's
    # log-probability by the graph's `log_weights` and `log_scales`, as far as `forward` uses them.
    reads_influence = False

    def __init__(self, input_dim: int) -> None:
        super().__init__()
        self.pool = AttentivePooling(input_dim)

    def forward(self, tokens: Tensor, layout: Layout, graph: GraphBatch) -> Reasoning:
        """Takes token states, (batch_size, num_tokens, input_dim), and a graph of `graph_kind`.

        Returns token and sentence states of that same width.
        """
        raise NotImplementedError

    def explain(
        self, trace: dict[str, np.ndarray], graph: Graph, nodes: list[Node], target: int | None
    ) -> Explanation:
        """One question's `messages`, and the `path` from the question to the node `target`."""
        return {"messages": [], "path": []}

    def check_graph(self, graph: GraphBatch) -> None:
        if self.graph_kind not in (None, graph["kind"]):
            raise ConfigurationError(
                f'{type(self).__name__} needs the "{self.graph_kind}" graph, and the reader builds '
                f'"{graph["kind"]}". Set dataset_reader.graph.type to "{self.graph_kind}", or set '
                "`reasoner` once in the config's settings."
            )


@Reasoner.register("none")
class NoReasoner(Reasoner):
    """Pools sentences and passes no messages. Registered as `none`."""

    def forward(self, tokens: Tensor, layout: Layout, graph: GraphBatch) -> Reasoning:
        """Takes token states, and returns them as they are, beside the pooled sentences."""
        return Reasoning(tokens, self.pool(tokens, layout))
