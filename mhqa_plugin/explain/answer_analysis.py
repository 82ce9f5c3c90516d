"""Scores by question type, and wrong answers as in the BFR-Graph paper's Appendix B."""

from collections import Counter, defaultdict
from random import Random
from typing import Any

from mhqa_plugin.prediction import PredictionLine
from mhqa_plugin.records import Question
from mhqa_plugin.scoring import mean_scores, score_question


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
