"""What the sentence graph lets messages do: the BFR-Graph paper's Tables 6 and 8.

These figures depend on graphs alone, so they need no trained model.
"""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from mhqa_plugin.dataset_readers.sequence import Reading
from mhqa_plugin.dataset_readers.span_labels import answer_spans
from mhqa_plugin.graphs import Graph, SentenceGraphBuilder
from mhqa_plugin.graphs.schedule import UNREACHED, depths
from mhqa_plugin.scoring import mean_scores
from mhqa_plugin.scoring.overlap import set_overlap

GNN_LAYERS = 2


def heard_from(layers: list[np.ndarray]) -> np.ndarray:
    """[i, j]: whether j's message reaches i, directly or through others. Each hears itself."""
    heard = np.eye(len(layers[0]), dtype=np.float32)
    for sends in layers:
        heard = np.minimum(heard + sends @ heard, 1)
    return heard > 0


def layers_of(graph: Graph) -> dict[str, list[np.ndarray]]:
    schedule = graph.arrays["schedule"]
    return {
        "bfr": [schedule == hop for hop in range(1, max(graph.depth, 1) + 1)],
        "gnn": [graph.arrays["edges"]] * GNN_LAYERS,
    }


class GraphAnalysis:
    """Add each question's Reading, then ask for the report."""

    def __init__(self) -> None:
        self._depths: Counter[int] = Counter()
        self._rows: dict[str, list[dict[str, float]]] = defaultdict(list)

    def add(self, reading: Reading) -> None:
        question, passage, graph = reading.question, reading.passage, reading.graph
        if graph.kind != "sentences":
            graph = SentenceGraphBuilder().build(passage.nodes)
        self._depths[graph.depth] += 1
        supporting = [
            number
            for number, node in enumerate(passage.nodes)
            if number and question.is_supporting(node.paragraph, node.sentence)
        ]
        reach = {"question_has_no_edge": float(not graph.question_is_linked)}
        if supporting:
            reached = depths(graph.arrays["edges"])[supporting] != UNREACHED
            reach |= {"supporting_reached": reached.mean(), "all_supporting_reached": reached.all()}
        self._rows["reach"].append(reach)

        spans = answer_spans(question, passage) if supporting else []
        for name, layers in layers_of(graph).items():
            self._rows[f"{name} counts"].append(
                {
                    "layers": len(layers),
                    "messages": sum(int(sends.sum()) for sends in layers),
                    "node_updates": sum(int(sends.any(axis=1).sum()) for sends in layers),
                }
            )
            if spans:
                heard = np.flatnonzero(heard_from(layers)[passage.token_to_node[spans[0][0]]])
                _, f1, precision, recall = set_overlap(heard.tolist(), [0, *supporting])
                self._rows[name].append({"precision": precision, "recall": recall, "f1": f1})

    def report(self) -> dict[str, Any]:
        total, names = self._depths.total(), ("bfr", "gnn")
        return {
            "questions": total,
            "message_quality": {
                "questions": len(self._rows["bfr"]),
                **{name: mean_scores(self._rows[name]) for name in names},
            },
            "message_counts": {name: mean_scores(self._rows[f"{name} counts"]) for name in names},
            "depths": {depth: count / total for depth, count in sorted(self._depths.items())},
            "reach": mean_scores(self._rows["reach"]),
        }
