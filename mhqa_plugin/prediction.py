"""The types of a line of `allennlp predict`. docs/predictions.md says what each key means."""

from collections.abc import Sequence
from typing import Generic, NotRequired, TypedDict, TypeVar

from typing_extensions import ReadOnly

from mhqa_plugin.corpus.citation import Citation, Retrieved
from mhqa_plugin.records.question import Fact, Name, Question


class Span(TypedDict):
    paragraph: int
    start: int
    end: int


class NodeScores(TypedDict):
    """The question's node has None for each score."""

    evidence: bool
    support: NotRequired[float | None]
    sentence_score: float | None
    paragraph_score: NotRequired[float | None]


class NodePlace(TypedDict):
    """The question's node has None for the first three."""

    paragraph: int | None
    title: Name | None
    sentence: int | None
    text: str
    entities: list[str]
    # In a sentence graph.
    depth: NotRequired[int | None]


class TraceNode(NodePlace, NodeScores):
    pass


def place_of(node: NodePlace) -> tuple[int, int]:
    """The paragraph and the sentence of any node but the question's."""
    if node["paragraph"] is None or node["sentence"] is None:
        raise ValueError("The question's node lies in no paragraph.")
    return node["paragraph"], node["sentence"]


# In this form because `from` is a keyword.
TraceMessage = TypedDict(
    "TraceMessage",
    {
        "hop": int,
        "from": int,
        "to": int,
        "weight": float,
        "attention": float,
        "entities": list[str],
        "from_entity": NotRequired[int],
        "to_entity": NotRequired[int],
    },
)


class TraceMention(TypedDict):
    text: str
    node: int
    in_question: bool
    masks: list[float]


class ScoreParts(TypedDict, total=False):
    answer_type: dict[str, float]
    token_start: float
    token_end: float
    marker: float
    sentence: float
    paragraph: float
    total: float


class Explanation(TypedDict):
    """What a reasoner says of its own work."""

    messages: list[TraceMessage]
    path: list[int]
    entities: NotRequired[list[TraceMention]]
    entity_path: NotRequired[list[int]]


class Decision(TypedDict):
    """What decoding knows, before the reasoner has explained itself."""

    nodes: list[NodeScores]
    answer_node: int | None
    scores: ScoreParts


class Trace(Explanation):
    """A line's `reasoning`."""

    nodes: list[TraceNode]
    # With `complete_paths`: "messages", or "evidence" where none reached the answer.
    path_source: NotRequired[str]
    answer_node: int | None
    scores: ScoreParts


class Step(TypedDict):
    """One hop on the way to an answer."""

    question: str
    answer: str
    evidence: list[Citation]
    # The part of the first question that this answer stands for.
    words: str | None


class Alternative(TypedDict):
    """What another source says."""

    answer: str
    confidence: float
    evidence: list[Citation]


_Reasoning = TypeVar("_Reasoning", Decision, Trace)


class _Line(TypedDict, Generic[_Reasoning]):
    id: str
    answer: str
    answer_type: str
    confidence: float
    paragraphs: list[Name]
    # Pairs of a name and a sentence's number. A draft that chooses a candidate has none yet.
    supporting_facts: NotRequired[list[list[Name]]]
    # The same with each paragraph's index, since titles can repeat.
    supporting_sentences: NotRequired[list[list[int]]]
    paragraph_indices: list[int]
    # Whose rule scores it, and whose form `mhqa export` writes.
    dataset: NotRequired[str]
    reasoning: _Reasoning
    # From a span model.
    answer_span: NotRequired[Span | None]
    answer_title_span: NotRequired[Span | None]
    answer_context_span: NotRequired[list[int] | None]
    supporting_paragraphs: NotRequired[list[int]]
    truncated: NotRequired[bool]
    # From a model that may answer "none".
    best_guess: NotRequired[str]
    answerable: NotRequired[float]
    # Over a corpus. Paragraphs' indices then count in `retrieved`.
    retrieved: NotRequired[list[Retrieved]]
    evidence: NotRequired[list[Citation]]
    steps: NotRequired[list[Step]]
    alternatives: NotRequired[list[Alternative]]
    # From a model that chooses among candidates.
    candidates: NotRequired[dict[str, float]]


# What `forward` gives. It is enough for the metrics, and cheaper than the whole line.
DraftLine = _Line[Decision]
PredictionLine = _Line[Trace]


class ErrorLine(TypedDict):
    """Stands in for a record that could not be read."""

    id: str | None
    error: str


Answered = tuple[Question, PredictionLine]
Outcome = Answered | tuple[None, ErrorLine]


class RankingLine(TypedDict):
    """From a learned selector's own archive."""

    id: str
    paragraphs: list[Name]
    ranking: list[int]
    probabilities: NotRequired[list[float]]
    reranked: NotRequired[bool]


class ScoredParts(TypedDict, total=False):
    """What the metrics read of a line, ours or a leaderboard's. A part that it lacks scores 0."""

    answer: ReadOnly[str]
    supporting_facts: ReadOnly[Sequence[Fact | list[Name]]]
    supporting_paragraphs: ReadOnly[Sequence[int]]
    answer_type: ReadOnly[str]
    best_guess: ReadOnly[str]
    confidence: ReadOnly[float]
    retrieved: ReadOnly[list[Retrieved]]


class StoredLine(ScoredParts):
    """A line that was read from a file."""

    id: str
    dataset: NotRequired[str]
