"""The entity graph of DFGN (Qiu et al.)."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np
from allennlp.common.checks import ConfigurationError

from mhqa_plugin.graphs.builder import Graph, GraphBuilder, Node, NodeMention
from mhqa_plugin.graphs.sentence_graph import closest_sentences

# The graph has a cell for each pair of mentions.
_MOST_IN_ALL = 2000


def _same(values: Sequence[Hashable]) -> np.ndarray:
    codes: dict[Hashable, int] = {}
    coded = np.array([codes.setdefault(value, len(codes)) for value in values])
    return coded[:, None] == coded[None, :]


@GraphBuilder.register("entities")
class EntityGraphBuilder(GraphBuilder):
    """Registered as `entities`. A node for each of a window's first `max_mentions` mentions.

    Edges join mentions of one sentence (`sentence_edges`), of one entity (`context_edges`), and of
    one paragraph where either names its title (`paragraph_edges`). Reasoning starts at the mentions
    of the question's entities or, with `link_lone_question` and no such mention, at those in the
    sentences that share most of its words.
    """

    def __init__(
        self,
        max_mentions: int = 80,
        sentence_edges: bool = True,
        context_edges: bool = True,
        paragraph_edges: bool = True,
        link_lone_question: bool = False,
    ) -> None:
        if max_mentions < 1:
            raise ConfigurationError(f"max_mentions must be at least 1, not {max_mentions}.")
        self._max_mentions = max_mentions
        self._sentence_edges = sentence_edges
        self._context_edges = context_edges
        self._paragraph_edges = paragraph_edges
        self._link_lone_question = link_lone_question

    def build(self, nodes: Sequence[Node]) -> Graph:
        windows: dict[int, list[tuple[int, NodeMention]]] = defaultdict(list)
        for index, node in enumerate(nodes[1:], 1):
            windows[node.window] += [(index, mention) for mention in node.mentions]
        each = min(self._max_mentions, max(self._max_mentions, _MOST_IN_ALL) // (len(windows) or 1))
        mentions = [mention for window in windows.values() for mention in window[:each]]
        count = len(mentions)
        edges = np.zeros((count, count), dtype=bool)
        if self._sentence_edges:
            edges |= _same([index for index, _ in mentions])
        if self._context_edges:
            edges |= _same([mention.key for _, mention in mentions])
        if self._paragraph_edges:
            central = np.array([m.key == nodes[index].title for index, m in mentions], dtype=bool)
            together = _same([nodes[index].paragraph for index, _ in mentions])
            edges |= together & (central[:, None] | central[None, :])
        np.fill_diagonal(edges, False)

        start = np.array([m.key in nodes[0].entities for _, m in mentions], dtype=bool)
        if self._link_lone_question and not start.any():
            start = np.isin([index for index, _ in mentions], closest_sentences(nodes))
        # The span matrix M as a list of its ones, since mentions may overlap.
        members = [
            (number, token)
            for number, (_, mention) in enumerate(mentions)
            for token in range(mention.first_token, mention.end_token)
        ]
        pairs = np.array(members, dtype=np.int64).reshape(-1, 2)
        return Graph(
            kind="entities",
            arrays={
                "edges": edges,
                "mention_mask": np.ones(count, dtype=bool),
                "start": start,
                "member_mention": pairs[:, 0],
                "member_token": pairs[:, 1],
            },
            mentions=mentions,
            question_is_linked=bool(start.any()),
        )
