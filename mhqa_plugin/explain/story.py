"""The one account of an answer over a corpus, which the terminal, the page and the report tell."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from mhqa_plugin.corpus.citation import Citation, Retrieved
from mhqa_plugin.prediction import PredictionLine, Step
from mhqa_plugin.records import Question
from mhqa_plugin.records.matching import find_words
from mhqa_plugin.records.retrieved import cited

# A guess below this confidence is not even mentioned.
WORTH_A_MENTION = 0.1
NEAREST = 3
_CONFIDENCE_WORDS = ((0.8, "High"), (0.5, "Medium"), (WORTH_A_MENTION, "Low"), (0.0, "Very low"))


class Marked(NamedTuple):
    text: str
    # "answer", "bridge", "gold" or nothing.
    mark: str = ""


def marked(text: str, ranges: Sequence[tuple[int, int, str]]) -> list[Marked]:
    """Of ranges that overlap, the one that is listed first holds."""
    kept: list[tuple[int, int, str]] = []
    for start, end, mark in ranges:
        if start < end and all(end <= other[0] or other[1] <= start for other in kept):
            kept.append((start, end, mark))
    pieces, done = [], 0
    for start, end, mark in sorted(kept):
        pieces += [Marked(text[done:start]), Marked(text[start:end], mark)]
        done = end
    return [piece for piece in (*pieces, Marked(text[done:])) if piece.text]


def where(citation: Citation) -> str:
    parts = [citation["source"] + (f":{citation['line']}" if citation["line"] else "")]
    if not citation["line"]:
        keys = ("page", "slide", "sheet", "row", "record")
        parts += (f"{key} {place}" for key in keys if (place := citation.get(key)))
    label = citation["heading"] or citation["title"]
    return ", ".join(parts) + (f" ({label})" if label else "")


def percent(fraction: float) -> str:
    """Only certainty is written as 0% or 100%."""
    if 0 < fraction < 0.01:
        return "<1%"
    return ">99%" if 0.99 < fraction < 1 else f"{fraction:.0%}"


def in_words(confidence: float) -> str:
    word = next(
        (word for least, word in _CONFIDENCE_WORDS if round(confidence, 2) >= least), "Very low"
    )
    return f"{word} confidence, {percent(confidence)}"


@dataclass(frozen=True)
class Quote:
    """Sentences in a row of one passage."""

    # Of the first sentence.
    citation: Citation
    # The passage's place among those retrieved, and the range in its text.
    index: int
    start: int
    end: int
    pieces: Sequence[Marked] = ()
    # Its file, place and heading, which may hold the name that led here.
    place: Sequence[Marked] = ()


@dataclass(frozen=True)
class ToldStep:
    asked: str
    # Empty for the last, whose finding is the answer.
    name: str
    # What the name has to do with the next step.
    link: str
    quotes: list[Quote]


class Block(NamedTuple):
    # "text", "list" or "code".
    kind: str
    text: str


class Other(NamedTuple):
    answer: str
    confidence: str
    quotes: list[Quote]


@dataclass(frozen=True)
class Story:
    # Empty if nothing was found. `blocks` are the same text, as it is laid out in its document.
    answer: str
    blocks: list[Block]
    is_verdict: bool
    confidence: str
    # Whether it is given only because the threshold was lowered.
    is_poor: bool
    steps: list[ToldStep]
    alternatives: list[Other]
    # If nothing was found: the best guess, unless that is worthless, and the nearest passages.
    guess: str
    nearest: list[Quote]


def _located(question: Question, citation: Citation) -> Iterator[Quote]:
    for index, passage in enumerate(question.retrieved or ()):
        if passage["source"] == citation["source"] and citation["text"] in passage["text"]:
            for number, (start, end) in enumerate(question.paragraphs[index].sentence_spans):
                if cited(question, index, number) == citation:
                    first = passage["text"].index(citation["text"], start, end)
                    yield Quote(citation, index, first, first + len(citation["text"]))


def _quotes(
    question: Question,
    line: PredictionLine,
    evidence: list[Citation],
    names: list[str],
    answer: str = "",
) -> list[Quote]:
    """With the `names` marked, and the `answer`, where the prediction does not say its place."""
    quotes, span = list[Quote](), line.get("answer_span")
    for citation in evidence:
        options = [q for q in _located(question, citation) if not any(_holds(o, q) for o in quotes)]
        for quote in options[:1]:
            last, text = quotes[-1] if quotes else None, question.paragraphs[quote.index].text
            follows = last and last.index == quote.index and last.end <= quote.start
            if last and follows and not text[last.end : quote.start].strip():
                quotes[-1] = replace(last, end=quote.end)
            else:
                quotes.append(quote)

    def with_marks(quote: Quote) -> Quote:
        text, place = (
            question.paragraphs[quote.index].text[quote.start : quote.end],
            where(quote.citation),
        )
        ranges = [(*at, "answer") for at in find_words(answer, text)[:1]]
        if span and span["paragraph"] == quote.index:
            first, stop = span["start"] - quote.start, span["end"] - quote.start
            ranges.append((max(first, 0), min(stop, len(text)), "answer"))
        ranges += [(*at, "bridge") for name in names for at in _mentions(name, text)]
        in_place = [
            (*at, "bridge")
            for name in names
            if not _mentions(name, text)
            for at in _mentions(name, place)[-1:]
        ]
        return replace(quote, pieces=marked(text, ranges), place=marked(place, in_place))

    return list(map(with_marks, quotes))


def _holds(outer: Quote, inner: Quote) -> bool:
    return outer.index == inner.index and outer.start <= inner.start < outer.end


def _mentions(name: str, text: str) -> list[tuple[int, int]]:
    """Of the name, or else of the longest run of its words that the text has."""
    parts = name.split()[:8]
    for size in range(len(parts), len(parts) // 2, -1):
        for first in range(len(parts) - size + 1):
            if found := find_words(" ".join(parts[first : first + size]), text):
                return found
    return []


def _told(question: Question, line: PredictionLine, before: Step | None, step: Step) -> ToldStep:
    is_last, name = step is line["steps"][-1], " ".join(step["answer"].split())
    names = [own["answer"] for own in (before, None if is_last else step) if own]
    quotes = _quotes(question, line, step["evidence"], names)
    if is_last:
        return ToldStep(step["question"], "", "", quotes)
    if step["words"] or step["question"] != line["steps"][-1]["question"]:
        link = f"So “{step['words']}” is {name}." if step["words"] else f"That is {name}."
        return ToldStep(step["question"], name, link, quotes)
    return ToldStep(
        "What does the question refer to?",
        name,
        f"This names {name}, as the next passage does.",
        quotes,
    )


def _blocks(line: PredictionLine) -> list[Block]:
    span = line.get("answer_span")
    if not span:
        return [Block("text", line["answer"].strip())]
    passage: Retrieved = line["retrieved"][span["paragraph"]]
    text, start, end = passage["text"], span["start"], span["end"]
    layout = [part for part in passage.get("layout", ()) if part[2] != "row"]
    cuts = {at for first, stop, _ in layout for at in (first, stop) if start < at < end}
    blocks = []
    for first, stop in pairwise(sorted({start, end, *cuts})):
        kinds = {kind for a, b, kind in layout if a <= first and stop <= b}
        own = text[first:stop].strip("\n")
        is_list = "list" in kinds and ("\n" in own or bool(cuts))
        blocks += (
            [Block("code" if "code" in kinds else "list" if is_list else "text", own)]
            if own.strip()
            else []
        )
    return blocks


def whole(passage: Retrieved, index: int) -> Quote:
    text = passage["text"]
    return Quote(passage, index, 0, len(text), [Marked(text)], [Marked(where(passage))])


def story_of(question: Question, line: PredictionLine) -> Story:
    answer, steps = line["answer"], line["steps"] if line["answer"] else []
    is_worthless = line["confidence"] < WORTH_A_MENTION
    plain: PredictionLine = {**line, "answer_span": None}
    return Story(
        answer=answer,
        blocks=_blocks(line) if answer else [],
        is_verdict=line["answer_type"] in ("yes", "no"),
        confidence=in_words(line["confidence"]),
        is_poor=is_worthless,
        steps=[
            _told(question, line, before, step) for before, step in pairwise([None, *steps]) if step
        ],
        alternatives=[
            Other(
                other["answer"],
                in_words(other["confidence"]),
                _quotes(question, plain, other["evidence"], [], other["answer"]),
            )
            for other in line["alternatives"]
        ],
        guess="" if answer or is_worthless else " ".join(line.get("best_guess", "").split()),
        nearest=[] if answer else [whole(p, n) for n, p in enumerate(line["retrieved"][:NEAREST])],
    )
