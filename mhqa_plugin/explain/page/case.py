"""All that the page shows of one question."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

from mhqa_plugin.explain.page.context import Context, Line, describe_context
from mhqa_plugin.explain.page.drawing import Drawing, draw
from mhqa_plugin.explain.page.graph_view import (
    GraphView,
    MaskTable,
    entity_view,
    key_sentences,
    mask_table,
    relevant_part,
    sentence_view,
)
from mhqa_plugin.explain.page.retrieval import Found, describe_retrieval
from mhqa_plugin.explain.story import Story, story_of
from mhqa_plugin.prediction import PredictionLine, Trace, place_of
from mhqa_plugin.records import Question
from mhqa_plugin.scoring import score_question
from mhqa_plugin.scoring.judgement import Stage, is_right, stage_of

MAX_CANDIDATES = 8
_Key = Literal["token_start", "token_end", "marker", "sentence", "paragraph"]
# Key, name and multiplier. A span's start and end each get their sentence's and paragraph's score.
_SPAN_PARTS: tuple[tuple[_Key, str, int], ...] = (
    ("token_start", "Start token", 1),
    ("token_end", "End token", 1),
    ("sentence", "Sentence", 2),
    ("paragraph", "Paragraph", 2),
)
_CANDIDATE_PARTS: tuple[tuple[_Key, str, int], ...] = (
    ("marker", "Marker", 1),
    ("sentence", "Sentences", 1),
    ("paragraph", "Paragraph", 1),
)


@dataclass(frozen=True)
class Part:
    key: str
    name: str
    multiplier: int
    score: float

    @property
    def contribution(self) -> float:
        return self.multiplier * self.score


@dataclass(frozen=True)
class Breakdown:
    parts: list[Part]
    total: float

    def position(self, value: float) -> float:
        """Where a value lies, from 0 to 100, on the scale that all the bars share."""
        values = [0.0, self.total, *(part.contribution for part in self.parts)]
        return round(100 * (value - min(values)) / (max(values) - min(values) or 1), 1)


@dataclass(frozen=True)
class Choice:
    text: str
    probability: float
    chosen: bool
    gold: bool


@dataclass(frozen=True)
class Choices:
    heading: str
    shown: list[Choice]
    folded: list[Choice]


def breakdown(reasoning: Trace) -> Breakdown | None:
    """None for yes, no and the empty answer, which have no span to score."""
    scores = reasoning["scores"]
    if "total" not in scores:
        return None
    listed = _CANDIDATE_PARTS if "marker" in scores else _SPAN_PARTS
    return Breakdown([Part(*part, scores[part[0]]) for part in listed], scores["total"])


def choices(question: Question, prediction: PredictionLine) -> Choices:
    """The candidates if there are any, and otherwise the answer types."""
    if "candidates" not in prediction:
        types = prediction["reasoning"]["scores"]["answer_type"].items()
        kind = prediction["answer_type"]
        return Choices("Answer type", [Choice(t, p, t == kind, False) for t, p in types], [])
    answers = question.labels.answers if question.labels else ()
    ranked = sorted(prediction["candidates"].items(), key=lambda item: -item[1])
    result = Choices("Candidates", [], [])
    for rank, (text, probability) in enumerate(ranked):
        choice = Choice(text, probability, text == prediction["answer"], text in answers)
        shown = rank < MAX_CANDIDATES or choice.chosen or choice.gold
        (result.shown if shown else result.folded).append(choice)
    return result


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
    # Over a corpus.
    story: Story | None = None
    retrieval: Sequence[Found] = ()
    stage: Stage = ""

    @property
    def gold_status(self) -> str:
        """Tells faults of choosing from faults of reading. Empty without evidence labels."""
        labels, context = self.question.labels, self.context
        if self.story:
            return self.stage and f"{self.stage}-gold"
        if not (labels and labels.num_gold):
            return ""
        lines = (row for p in context.passages for row in p.rows if isinstance(row, Line))
        is_cut = context.has_facts and any(line.supporting and not line.node for line in lines)
        is_absent = len(labels.gold) < labels.num_gold or context.absent
        return "unread-gold" if context.misses_gold or is_cut or is_absent else "read-gold"

    @property
    def verdict(self) -> str:
        if not (self.story and self.question.labels):
            return verdict_of(self.scores)
        return "right" if is_right(self.answer, self.question.labels) else "wrong"


def verdict_of(scores: Mapping[str, float]) -> str:
    if not scores:
        return "unlabelled"
    if scores.get("em") or scores.get("accuracy"):
        return "right"
    return "partial" if scores.get("f1") else "wrong"


def _beside(story: Story, graph: GraphView, question: Question, reasoning: Trace) -> GraphView:
    """Numbers the story's sentences. A path through other passages would be a second account."""
    steps = {}
    for number, node in enumerate(reasoning["nodes"][1:], 1):
        index, sentence = place_of(node)
        start, end = question.paragraphs[index].sentence_spans[sentence]
        for told, step in enumerate(story.steps, 1):
            if any(q.index == index and q.start < end and start < q.end for q in step.quotes):
                steps[number] = told
    passed = [reasoning["nodes"][graph.vertices[v].node]["paragraph"] for v in graph.path[1:]]
    quoted = list(dict.fromkeys(quote.index for step in story.steps for quote in step.quotes))
    agrees = list(dict.fromkeys(passed)) == quoted
    return replace(graph, path=graph.path if agrees else [], steps=steps, pass_name="Layer")


def describe_case(question: Question, prediction: PredictionLine) -> Case:
    reasoning = prediction["reasoning"]
    key = key_sentences(question, reasoning)
    graph = (entity_view if "entities" in reasoning else sentence_view)(reasoning, key)
    story = story_of(question, prediction) if question.retrieved is not None else None
    graph = _beside(story, graph, question, reasoning) if story else graph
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
        story=story,
        retrieval=describe_retrieval(question, prediction),
        stage=stage_of(question, prediction) if story else "",
    )
