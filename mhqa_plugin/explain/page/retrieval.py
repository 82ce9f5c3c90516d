"""The passages that were retrieved for a question."""

from dataclasses import dataclass

from mhqa_plugin.explain.cited_answer import way_to
from mhqa_plugin.explain.story import Quote, whole
from mhqa_plugin.prediction import PredictionLine
from mhqa_plugin.records import Question


@dataclass(frozen=True)
class Found:
    quote: Quote
    way: str
    chance: float
    read: bool
    gold: bool


def describe_retrieval(question: Question, prediction: PredictionLine) -> list[Found]:
    if question.retrieved is None:
        return []
    gold, read = question.labels.gold if question.labels else (), prediction["paragraph_indices"]
    return [
        Found(
            whole(passage, index), way_to(passage), passage["chance"], index in read, index in gold
        )
        for index, passage in enumerate(question.retrieved)
    ]
