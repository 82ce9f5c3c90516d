"""Cues for questions that compare two things: by date, or by a description."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from mhqa_plugin.corpus.text import coverage, stems_of, words
from mhqa_plugin.graphs import Node

# An archive's weights depend on these orders, and on each cue's meaning.
CHOICE_CUES = ("first_year_fits", "earliest_year_fits", "description_fits")
YES_NO_CUES = ("is_yes_no", "asks_same", "all_fit", "least_fit")

YEAR = re.compile(r"\b(?:1\d|20)\d\d\b")
_EARLIER = {"first", "earlier", "earliest", "older", "oldest", "before", "longer", "longest"}
_LATER = {"later", "last", "younger", "youngest", "newer", "newest", "recent", "recently", "after"}
_AUXILIARIES = {"is", "are", "was", "were", "do", "does", "did", "has", "have", "can"}


def by_paragraph(nodes: Sequence[Node]) -> dict[int, list[Node]]:
    grouped: dict[int, list[Node]] = {}
    for node in nodes[1:]:
        grouped.setdefault(node.paragraph, []).append(node)
    return grouped


def _text(sentences: list[Node]) -> str:
    return " ".join(node.text for node in sentences)


def _fits(nodes: Sequence[Node]) -> dict[int, float]:
    """Each paragraph's share of the question's words, the titles' aside."""
    titles = stems_of(" ".join(node.title for node in nodes))
    described = stems_of(nodes[0].text) - titles - {"same"}
    return {
        paragraph: coverage(described, stems_of(_text(sentences)))
        for paragraph, sentences in by_paragraph(nodes).items()
    }


def _standing(values: Mapping[int, float], paragraph: int) -> float:
    """From 1 if this paragraph's value exceeds all the others, to -1; 0 if it has none."""
    if paragraph not in values or len(values) < 2:
        return 0.0
    own = values[paragraph]
    return sum((own > other) - (own < other) for other in values.values()) / (len(values) - 1)


def asks_for_later(nodes: Sequence[Node]) -> int:
    """1 for the later of two, -1 for the earlier, and otherwise 0."""
    # A title accounts for one use of each of its words: "Which came first, The First Time or...".
    titles = (own[0].title for own in by_paragraph(nodes).values())
    asked = set(Counter(words(nodes[0].text)) - Counter(" ".join(titles).split()))
    return bool(asked & _LATER) - bool(asked & _EARLIER)


def choice_cues(nodes: Sequence[Node]) -> np.ndarray:
    """Whether a sentence's paragraph is the one asked for. Shape: (num_nodes, len(CHOICE_CUES))

    All zero unless the question offers a choice, with `or` or `between`.
    """
    cues = np.zeros((len(nodes), len(CHOICE_CUES)), dtype=np.float32)
    if {"or", "between"}.isdisjoint(words(nodes[0].text)):
        return cues
    later, paragraphs = asks_for_later(nodes), by_paragraph(nodes)
    years = {
        paragraph: list(map(int, found))
        for paragraph, sentences in paragraphs.items()
        if (found := YEAR.findall(_text(sentences)))
    }
    measures: list[tuple[int, Mapping[int, float]]] = [
        (later, {paragraph: found[0] for paragraph, found in years.items()}),
        (later, {paragraph: min(found) for paragraph, found in years.items()}),
        (not later, _fits(nodes)),
    ]
    for paragraph in paragraphs:
        rows = [node.paragraph == paragraph for node in nodes]
        cues[rows] = [direction * _standing(values, paragraph) for direction, values in measures]
    return cues


def yes_no_cues(nodes: Sequence[Node]) -> np.ndarray:
    """All zero unless the question opens as one for yes or no does. Shape: (len(YES_NO_CUES),)"""
    asked, fits = words(nodes[0].text), _fits(nodes)
    if not (fits and asked and asked[0] in _AUXILIARIES and "or" not in asked):
        return np.zeros(len(YES_NO_CUES), dtype=np.float32)
    if "same" in asked:
        return np.array([1, 1, 0, 0], dtype=np.float32)
    least = min(fits.values())
    return np.array([1, 0, least == 1, 2 * least - 1], dtype=np.float32)
