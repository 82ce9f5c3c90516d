"""The figures of `mhqa analyze`: of a model's answers, and of its graphs."""

from collections import Counter, defaultdict
from random import Random
from typing import Any

import numpy as np

from mhqa_plugin.dataset_readers.sequence import Reading
from mhqa_plugin.dataset_readers.span_labels import answer_spans
from mhqa_plugin.graphs import Graph, SentenceGraphBuilder
from mhqa_plugin.graphs.schedule import UNREACHED, depths
from mhqa_plugin.prediction import PredictionLine
from mhqa_plugin.records import Question
from mhqa_plugin.scoring import mean_scores, score_question
from mhqa_plugin.scoring.official import set_overlap

GNN_LAYERS = 2


def _kind_of_error(question: Question, prediction: PredictionLine, scores: dict[str, float]) -> str:
    """A rule of thumb. Whether another wording is right too takes a reader to judge."""
    gold = question.labels.gold if question.labels else ()
    if scores.get("f1", 0) > 0:
        return "overlaps the answer"
    if any(question.name_of(index) not in prediction["paragraphs"] for index in gold):
        return "gold paragraph not read"
    if prediction["answer_type"] in ("yes", "no"):
        return "wrong yes or no"
    return "wrong with the right evidence" if scores.get("sp_recall") == 1 else "wrong"


class AnswerAnalysis:
    def __init__(self) -> None:
        self._rows: list[dict[str, float]] = []
        self._by_type: dict[str, list[dict[str, float]]] = defaultdict(list)
        self._wrong: list[dict[str, Any]] = []

    def add(self, question: Question, prediction: PredictionLine) -> None:
        scores = score_question(prediction, question)
        if not (scores and question.labels):
            return
        self._rows.append(scores)
        if question.type:
            self._by_type[question.type].append(scores)
        if not scores.get("em", scores.get("accuracy")):
            self._wrong.append(
                {
                    "id": question.id,
                    "question": question.text,
                    "answer": next(iter(question.labels.answers), ""),
                    "predicted": prediction["answer"],
                    "kind": _kind_of_error(question, prediction, scores),
                }
            )

    def report(self, sample_size: int) -> dict[str, Any]:
        return {
            "scores": mean_scores(self._rows),
            "by_type": {
                name: {"questions": len(rows), **mean_scores(rows)}
                for name, rows in sorted(self._by_type.items())
            },
            "wrong_answers": {
                "count": len(self._wrong),
                "kinds": dict(Counter(item["kind"] for item in self._wrong).most_common()),
                "sample": Random(0).sample(self._wrong, min(sample_size, len(self._wrong))),
            },
        }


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
    """The BFR-Graph paper's Tables 6 and 8. They depend on graphs alone, and need no model."""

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
