"""A question's paragraphs as the page shows them, with the answer and the entities marked."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from mhqa_plugin.explain.page.rendering import heading
from mhqa_plugin.explain.story import Marked, marked
from mhqa_plugin.prediction import PredictionLine, place_of
from mhqa_plugin.records import Question

# In a context of more sentences, those that do not bear on the answer are folded away.
LONG_CONTEXT = 40


def marked_sentence(
    question: Question, prediction: PredictionLine, paragraph: int, sentence: int
) -> list[Marked]:
    start, end = question.paragraphs[paragraph].sentence_spans[sentence]
    text = question.paragraphs[paragraph].text[start:end]
    ranges = []
    span = prediction.get("answer_span")
    if span and span["paragraph"] == paragraph and span["start"] < end and start < span["end"]:
        ranges.append((max(span["start"] - start, 0), min(span["end"], end) - start, "answer"))
    if question.candidates:
        ranges += _occurrences(prediction["answer"], text, "answer")
    if prediction.get("answer_type") == "none" and (
        number := prediction["reasoning"]["answer_node"]
    ):
        # A best guess has no span.
        is_its_place = place_of(prediction["reasoning"]["nodes"][number]) == (paragraph, sentence)
        ranges += _occurrences(prediction.get("best_guess", ""), text, "answer")[:is_its_place]
    gold = question.labels.answers[0] if question.labels and question.labels.answers else ""
    if question.candidates or (
        gold not in ("yes", "no") and question.is_supporting(paragraph, sentence)
    ):
        ranges += _occurrences(gold, text, "gold")
    return marked(text, ranges)


def marked_title(question: Question, prediction: PredictionLine, paragraph: int) -> list[Marked]:
    span, title = prediction.get("answer_title_span"), question.paragraphs[paragraph].title
    if not (span and title and span["paragraph"] == paragraph):
        return [Marked(heading(question.name_of(paragraph)))]
    start, end = span["start"], span["end"]
    return [Marked(title[:start]), Marked(title[start:end], "answer"), Marked(title[end:])]


def _occurrences(phrase: str, text: str, mark: str) -> list[tuple[int, int, str]]:
    if not phrase.strip():
        return []
    found = re.finditer(rf"(?<!\w){re.escape(phrase.strip())}(?!\w)", text, re.IGNORECASE)
    return [(match.start(), match.end(), mark) for match in found]


@dataclass(frozen=True)
class Line:
    sentence: int
    pieces: list[Marked]
    # Its place in the prediction's `nodes`; None if the model did not see it.
    node: int | None
    evidence: bool
    # None where the labels cannot tell.
    supporting: bool | None
    support: float | None
    score: float | None
    # Why it is evidence, where its support is too low to say.
    reason: str = ""


@dataclass(frozen=True)
class Fold:
    """A run of sentences, as plain text."""

    count: int
    text: str


@dataclass(frozen=True)
class ShownParagraph:
    title: str
    read: bool
    gold: bool
    score: float | None
    rows: list[Line | Fold]
    title_pieces: Sequence[Marked] = ()


@dataclass(frozen=True)
class Context:
    passages: list[ShownParagraph]
    # Paragraphs of a long context in which nothing bears on the answer, as title and text.
    folded: list[tuple[str, str]]
    # Titles of the paragraphs that were neither read nor gold.
    unread: list[str]
    # Gold evidence that the record names and does not contain.
    absent: list[tuple[str, int]]
    num_read: int
    num_sentences: int
    has_support: bool
    # The cascade head scores only tokens, and reports zeros for the rest.
    has_scores: bool
    # Whether the labels name sentences, and not only paragraphs.
    has_facts: bool

    @property
    def misses_gold(self) -> bool:
        return any(not passage.read for passage in self.passages)


def describe_context(
    question: Question, prediction: PredictionLine, key: list[int], drawn: set[int]
) -> Context:
    """Of a long context, the paragraphs with `key` nodes are open, at those and the `drawn`."""
    nodes = prediction["reasoning"]["nodes"]
    read: dict[int, dict[int, int]] = defaultdict(dict)
    for number, node in enumerate(nodes[1:], 1):
        paragraph, sentence = place_of(node)
        read[paragraph][sentence] = number
    is_long = len(nodes) - 1 > LONG_CONTEXT
    essential = {*key, *(number for number, node in enumerate(nodes) if node["evidence"])}
    gold = _gold_paragraphs(question, list(read))

    passages, folded = [], []
    for index in dict.fromkeys([*read, *gold]):
        numbers = read.get(index, {})
        if is_long and index not in gold and essential.isdisjoint(numbers.values()):
            folded.append((heading(question.name_of(index)), question.paragraphs[index].text))
            continue
        shown = essential | drawn if is_long else set(numbers.values())
        score = nodes[min(numbers.values())].get("paragraph_score") if numbers else None
        passages.append(
            ShownParagraph(
                title=heading(question.name_of(index)),
                read=bool(numbers),
                gold=index in gold,
                score=score,
                rows=_rows(question, prediction, index, numbers, shown),
                title_pieces=marked_title(question, prediction, index),
            )
        )
    others = (i for i in range(len(question.paragraphs)) if i not in read and i not in gold)
    return Context(
        passages=passages,
        folded=folded,
        unread=[heading(question.name_of(index)) for index in others],
        absent=_absent_facts(question),
        num_read=len(read),
        num_sentences=len(nodes) - 1,
        has_support=any(node.get("support") is not None for node in nodes),
        has_scores=any(node["sentence_score"] or node.get("paragraph_score") for node in nodes),
        has_facts=bool(question.labels and question.labels.facts is not None),
    )


def _rows(
    question: Question,
    prediction: PredictionLine,
    index: int,
    numbers: dict[int, int],
    shown: set[int],
) -> list[Line | Fold]:
    sentences, nodes = question.paragraphs[index].sentences, prediction["reasoning"]["nodes"]
    best = max(numbers.values(), key=lambda number: nodes[number].get("support") or 0, default=0)

    def line(sentence: int) -> Line:
        number = numbers.get(sentence)
        node = nodes[number] if number else None
        support = node.get("support") if node else None
        pieces, reason = marked_sentence(question, prediction, index, sentence), ""
        if node and node["evidence"] and support is not None and support <= 0.5:
            holds = number == prediction["reasoning"]["answer_node"] or any(
                p.mark == "answer" for p in pieces
            )
            reason = (
                "the best of a paragraph in the chain"
                if number == best
                else "likely, given its paragraph"
            )
            reason = "it holds the answer" if holds else reason
        return Line(
            sentence=sentence,
            pieces=pieces,
            node=number,
            evidence=node is not None and node["evidence"],
            supporting=question.is_supporting(index, sentence),
            support=support,
            score=node["sentence_score"] if node else None,
            reason=reason,
        )

    def is_open(sentence: int) -> bool:
        if numbers.get(sentence) in shown or question.is_supporting(index, sentence):
            return True
        return sentence not in numbers and len(sentences) <= LONG_CONTEXT

    rows: list[Line | Fold] = []
    for opened, group in groupby((n for n, text in enumerate(sentences) if text.strip()), is_open):
        run = list(group)
        if opened:
            rows += map(line, run)
        else:
            rows.append(Fold(len(run), " ".join(sentences[number].strip() for number in run)))
    return rows


def _gold_paragraphs(question: Question, read: list[int]) -> list[int]:
    """A record may repeat a paragraph. The copy that was read then stands for it."""
    paragraphs = question.paragraphs

    def identity(index: int) -> tuple[str | None, tuple[str, ...]]:
        return paragraphs[index].title, tuple(paragraphs[index].text.split())

    gold = question.labels.gold if question.labels else ()
    if question.dataset == "musique":  # Its metric tells the copies apart.
        return list(gold)
    copies = {identity(index): index for index in reversed(read)} if gold else {}
    return [copies.get(identity(index), index) for index in gold]


def _absent_facts(question: Question) -> list[tuple[str, int]]:
    if question.labels is None or question.labels.facts is None:
        return []
    present = {
        (question.name_of(index), sentence)
        for index in question.labels.gold
        for sentence in range(len(question.paragraphs[index].sentence_spans))
    }
    absent = (fact for fact in dict.fromkeys(question.labels.facts) if fact not in present)
    return [(heading(name), sentence) for name, sentence in absent]
