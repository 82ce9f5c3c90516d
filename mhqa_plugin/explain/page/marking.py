"""Cuts sentences at the answer. Offsets count code points, so the browser never sees them."""

import re
from typing import NamedTuple

from mhqa_plugin.explain.page.wording import heading
from mhqa_plugin.prediction import PredictionLine, place_of
from mhqa_plugin.records import Question


class Piece(NamedTuple):
    text: str
    # "answer", "gold" or nothing.
    mark: str = ""


def marked_sentence(
    question: Question, prediction: PredictionLine, paragraph: int, sentence: int
) -> list[Piece]:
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
        ranges += [
            (first, last, mark)
            for first, last, mark in _occurrences(gold, text, "gold")
            if all(last <= other[0] or other[1] <= first for other in ranges)
        ]
    pieces, done = [], 0
    for first, last, mark in sorted(ranges):
        pieces += [Piece(text[done:first]), Piece(text[first:last], mark)]
        done = last
    return [piece for piece in (*pieces, Piece(text[done:])) if piece.text]


def marked_title(question: Question, prediction: PredictionLine, paragraph: int) -> list[Piece]:
    span, title = prediction.get("answer_title_span"), question.paragraphs[paragraph].title
    if not (span and title and span["paragraph"] == paragraph):
        return [Piece(heading(question.name_of(paragraph)))]
    start, end = span["start"], span["end"]
    return [Piece(title[:start]), Piece(title[start:end], "answer"), Piece(title[end:])]


def _occurrences(phrase: str, text: str, mark: str) -> list[tuple[int, int, str]]:
    if not phrase.strip():
        return []
    found = re.finditer(rf"(?<!\w){re.escape(phrase.strip())}(?!\w)", text, re.IGNORECASE)
    return [(match.start(), match.end(), mark) for match in found]
