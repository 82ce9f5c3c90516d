"""Everything that the page shows of one record."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from mhqa_plugin.explain.page.context import Context, Line, describe_context
from mhqa_plugin.explain.page.drawing import Drawing, draw
from mhqa_plugin.explain.page.entity_view import MaskTable, entity_view, mask_table
from mhqa_plugin.explain.page.graph_view import GraphView
from mhqa_plugin.explain.page.relevance import key_sentences, relevant_part
from mhqa_plugin.explain.page.retrieval import Retrieval, describe_retrieval
from mhqa_plugin.explain.page.score_parts import Breakdown, Choices, breakdown, choices
from mhqa_plugin.explain.page.sentence_view import sentence_view
from mhqa_plugin.prediction import PredictionLine
from mhqa_plugin.records import Question
from mhqa_plugin.scoring import score_question


@dataclass(frozen=True)
class Failure:
    """A record that could not be read."""

    id: str
    message: str
    verdict: ClassVar[str] = "error"


@dataclass(frozen=True)
class Case:
    question: Question
    answer: str
    # Where the path leads. Yes and no lie in no sentence.
    goal: str
    confidence: float
    scores: dict[str, float]
    context: Context
    # The whole graph, and the part of it that is drawn.
    graph: GraphView
    drawing: Drawing | None
    masks: MaskTable | None
    breakdown: Breakdown | None
    choices: Choices
    # What a model that found no answer would have said.
    best_guess: str = ""
    answerable: float | None = None
    retrieval: Retrieval | None = None

    @property
    def gold_status(self) -> str:
        """Tells faults of choosing from faults of reading. Empty without evidence labels."""
        labels, context = self.question.labels, self.context
        if not (labels and labels.num_gold):
            return ""
        lines = (row for p in context.passages for row in p.rows if isinstance(row, Line))
        is_cut = context.has_facts and any(line.supporting and not line.node for line in lines)
        is_absent = len(labels.gold) < labels.num_gold or context.absent
        return "unread-gold" if context.misses_gold or is_cut or is_absent else "read-gold"

    @property
    def verdict(self) -> str:
        return verdict_of(self.scores)


def verdict_of(scores: Mapping[str, float]) -> str:
    if not scores:
        return "unlabelled"
    if scores.get("em") or scores.get("accuracy"):
        return "right"
    return "partial" if scores.get("f1") else "wrong"


def describe_case(question: Question, prediction: PredictionLine) -> Case:
    reasoning = prediction["reasoning"]
    key = key_sentences(question, reasoning)
    graph = (entity_view if "entities" in reasoning else sentence_view)(reasoning, key)
    part = relevant_part(graph)
    drawn = {vertex.node for vertex in part.vertices.values()}
    guess = prediction.get("best_guess", "") if prediction["answer_type"] == "none" else ""
    goal = "best guess" if guess else "answer"
    return Case(
        question=question,
        answer=prediction["answer"],
        goal="best evidence" if prediction["answer_type"] in ("yes", "no") else goal,
        confidence=prediction["confidence"],
        scores=score_question(prediction, question),
        context=describe_context(question, prediction, key, drawn),
        graph=graph,
        drawing=draw(part, graph) if len(part.vertices) > 1 else None,
        masks=mask_table(reasoning),
        breakdown=breakdown(reasoning),
        choices=choices(question, prediction),
        best_guess=guess,
        answerable=prediction.get("answerable"),
        retrieval=describe_retrieval(question, prediction),
    )
