"""Why this answer and no other: its score in parts, and the probabilities of its rivals."""

from dataclasses import dataclass
from typing import Literal

from mhqa_plugin.prediction import PredictionLine, Trace
from mhqa_plugin.records import Question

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
