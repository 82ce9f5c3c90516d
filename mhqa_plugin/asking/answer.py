"""A prediction as a Python program gets it."""

from dataclasses import dataclass, field, replace

from mhqa_plugin.corpus.citation import Citation, Retrieved
from mhqa_plugin.prediction import Alternative, PredictionLine, Span, Step, Trace, place_of
from mhqa_plugin.records.question import Name, Question
from mhqa_plugin.records.retrieved import cited


@dataclass(frozen=True)
class Excerpt:
    """`text` is `[start:end]` of the caller's paragraph, or of its sentences joined as given."""

    # The paragraph's place among those given, and its title or, if it has none, that place.
    paragraph: int
    title: Name
    sentence: int
    start: int
    end: int
    text: str
    # Over a corpus, or for a paragraph with further keys: where the sentence stands.
    citation: Citation | None = field(default=None, hash=False)


@dataclass(frozen=True)
class Answer:
    id: str
    text: str
    # "span", "yes", "no", "candidate", or "none", whose `text` is empty.
    type: str
    confidence: float
    # Where a span answer stands in the text; otherwise None.
    span: Excerpt | None
    evidence: list[Excerpt]
    # The sentences that the strongest chain of messages passed, from the question to the answer.
    path: list[Excerpt]
    paragraphs: list[Name]
    # Whether some of the question, or of those paragraphs, was cut to fit the encoder.
    truncated: bool
    # Each candidate's probability; empty unless the model chooses among candidates.
    candidates: dict[str, float]
    # As `allennlp predict` writes it.
    reasoning: Trace = field(repr=False)
    # In place of `span` where the answer stands in a title: its offsets count in that title.
    title_span: Excerpt | None = None
    # The same as `text`, unless the type is "none". `evidence` and `path` then lead to this.
    best_guess: str = ""
    # Over a corpus: the passages, best first. They are the paragraphs that excerpts count in.
    retrieved: list[Retrieved] = field(default_factory=list, repr=False)
    # Over a corpus: the hops, and what other sources say. As `allennlp predict` writes them.
    steps: list[Step] = field(default_factory=list, repr=False)
    alternatives: list[Alternative] = field(default_factory=list, repr=False)


def as_answer(question: Question, prediction: PredictionLine) -> Answer:
    reasoning = prediction["reasoning"]
    nodes = reasoning["nodes"]

    def excerpt(number: int, place: Span | None = None) -> Excerpt:
        index, sentence = place_of(nodes[number])
        paragraph, text = question.paragraphs[index], nodes[number]["text"]
        if place is None:
            end = paragraph.sentence_spans[sentence][0] + len(text.rstrip())
            start = end - len(text.strip())
        else:
            start, end = place["start"], place["end"]
        name = question.name_of(index)
        citation = cited(question, index, sentence) if question.has_sources else None
        return Excerpt(index, name, sentence, start, end, paragraph.text[start:end], citation)

    span, answer_node = prediction.get("answer_span"), reasoning["answer_node"]
    title_span = None
    if (in_title := prediction.get("answer_title_span")) and answer_node:
        start, end = in_title["start"], in_title["end"]
        title_span = replace(excerpt(answer_node), start=start, end=end, text=prediction["answer"])
    return Answer(
        id=prediction["id"],
        text=prediction["answer"],
        type=prediction["answer_type"],
        confidence=prediction["confidence"],
        span=excerpt(answer_node, span) if span and answer_node else None,
        evidence=[excerpt(number) for number, node in enumerate(nodes) if node["evidence"]],
        path=[excerpt(step) for step in reasoning["path"][1:]],
        paragraphs=prediction["paragraphs"],
        truncated=prediction.get("truncated", False),
        candidates=prediction.get("candidates", {}),
        reasoning=reasoning,
        title_span=title_span,
        best_guess=prediction.get("best_guess", prediction["answer"]),
        retrieved=prediction.get("retrieved", []),
        steps=prediction.get("steps", []),
        alternatives=prediction.get("alternatives", []),
    )
