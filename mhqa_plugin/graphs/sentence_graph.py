"""The weighted sentence graph of BFR-Graph (Huang and Yang, section 3.3)."""

import zlib
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from mhqa_plugin.corpus.text import content_words, coverage, plain_spaces
from mhqa_plugin.graphs.builder import Graph, GraphBuilder, Node
from mhqa_plugin.graphs.schedule import breadth_first_schedule


def _log_sigmoid(x: np.ndarray) -> np.ndarray:
    return -np.logaddexp(0.0, -x)


@GraphBuilder.register("sentences")
class SentenceGraphBuilder(GraphBuilder):
    """Registered as `sentences`.

    Nodes that share n entities get the weight sigmoid(n - k1) (eq. 4). Other sentences of one
    paragraph, d apart, get sigmoid(-d - k2) (eq. 5). Weights are kept as logarithms, because eq. 5
    underflows half precision in long paragraphs.

    `entity_weights` and `distance_weights`, when false, set that kind to 0.5 (Table 7).
    `link_lone_question` joins a question with no edge to the sentences that share most of its
    words. `rewire` is a control: sentences swap places at random, so the graph keeps its shape and
    loses its meaning.
    """

    def __init__(
        self,
        k1: float = 0.0,
        k2: float = -2.0,
        entity_weights: bool = True,
        distance_weights: bool = True,
        link_lone_question: bool = False,
        rewire: bool = False,
    ) -> None:
        self._k1 = k1
        self._k2 = k2
        self._entity_weights = entity_weights
        self._distance_weights = distance_weights
        self._link_lone_question = link_lone_question
        self._rewire = rewire

    def build(self, nodes: Sequence[Node]) -> Graph:
        shared = _shared_entity_counts(nodes)
        if self._link_lone_question and not shared[0].any():
            closest = closest_sentences(nodes)
            shared[0, closest] = shared[closest, 0] = 1
        paragraph = np.array([node.paragraph for node in nodes])
        sentence = np.array([node.sentence for node in nodes], dtype=np.float32)
        edges = (shared > 0) | (paragraph[:, None] == paragraph[None, :])
        np.fill_diagonal(edges, False)

        distance = np.abs(sentence[:, None] - sentence[None, :])
        logits = np.where(
            shared > 0,
            (shared - self._k1) * self._entity_weights,
            (-distance - self._k2) * self._distance_weights,
        )
        log_weights = np.where(edges, _log_sigmoid(logits), 0.0).astype(np.float32)
        if self._rewire:
            generator = np.random.default_rng(zlib.crc32(plain_spaces(nodes[0].text).encode()))
            order = np.concatenate([[0], 1 + generator.permutation(len(nodes) - 1)])
            edges, log_weights = edges[np.ix_(order, order)], log_weights[np.ix_(order, order)]
        schedule = breadth_first_schedule(edges)
        return Graph(
            kind="sentences",
            arrays={"edges": edges, "log_weights": log_weights, "schedule": schedule},
            depth=int(schedule.max()),
            question_is_linked=bool(edges[0].any()),
        )


def _shared_entity_counts(nodes: Sequence[Node]) -> np.ndarray:
    holders = defaultdict(list)
    for index, node in enumerate(nodes):
        for entity in node.entities:
            holders[entity].append(index)
    counts = np.zeros((len(nodes), len(nodes)), dtype=np.float32)
    for group in holders.values():
        if len(group) > 1:
            places = np.array(group)
            counts[places[:, None], places] += 1
    np.fill_diagonal(counts, 0)
    return counts


def closest_sentences(nodes: Sequence[Node]) -> list[int]:
    """The nodes that share most words with the question; none if none shares any."""
    asked = content_words(nodes[0].text.replace("_", " "))
    overlaps = [coverage(asked, content_words(node.text)) for node in nodes[1:]]
    best = max(overlaps, default=0)
    return [index for index, overlap in enumerate(overlaps, 1) if overlap == best > 0]
