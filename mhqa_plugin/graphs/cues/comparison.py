"""Cues for questions that compare two things: by date, or by a description.

`option_cues` also serves where their paragraphs are read among others. "Which film's director is
older" compares not the two options, but the paragraphs that they name.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mhqa_plugin.corpus.text import coverage, stems_of, words
from mhqa_plugin.graphs import Node

# An archive's weights depend on these orders, and on each cue's meaning.
CHOICE_CUES = ("first_year_fits", "earliest_year_fits", "description_fits")
YES_NO_CUES = ("is_yes_no", "asks_same", "all_fit", "least_fit")
OPTION_CHOICE_CUES = (*CHOICE_CUES, "date_fits", "is_option", "opens_option")
OPTION_YES_NO_CUES = (*YES_NO_CUES, "first_label_agrees", "last_label_agrees", "a_label_agrees")

YEAR = re.compile(r"\b(?:1\d|20)\d\d\b")
_EARLIER = {"first", "earlier", "earliest", "older", "oldest", "before", "longer", "longest"}
_LATER = {"later", "last", "younger", "youngest", "newer", "newest", "recent", "recently", "after"}
_AUXILIARIES = {"is", "are", "was", "were", "do", "does", "did", "has", "have", "can"}
_COPULA = re.compile(r"\b(?:is|was|are|were)\b")
_LABEL = re.compile(r"\b[A-Z][a-z]{2,}")
_OF_LIFE = {"born", "died", "die", "dead", "older", "younger", "lived", "nationality"}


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


class _Option(NamedTuple):
    own: list[Node]
    # A paragraph that it names, and that is no option.
    named: list[Node] | None


def _options(nodes: Sequence[Node]) -> list[_Option]:
    """The first two paragraphs whose titles the question says, or else just the first two."""
    paragraphs, phrase = list(by_paragraph(nodes).values()), f" {' '.join(words(nodes[0].text))} "
    asked: dict[str, list[Node]] = {}
    for own in paragraphs:
        if (title := " ".join(words(own[0].title))) and f" {title} " in phrase:
            asked.setdefault(title, own)
    chosen = [own for title, own in asked.items() if sum(title in other for other in asked) == 1]
    chosen += [own for own in paragraphs if own not in chosen]
    rest = [own for own in chosen[2:] if own[0].title not in {o[0].title for o in chosen[:2]}]
    return [
        _Option(own, next((p for p in rest if any(p[0].title in n.entities for n in own)), None))
        for own in chosen[:2]
    ]


def _years(paragraph: list[Node]) -> list[int]:
    """In order, without those of its title."""
    text = " ".join(node.text for node in paragraph)
    return [int(year) for year in YEAR.findall(text) if year not in paragraph[0].title]


def _date(paragraph: list[Node], asked: set[str]) -> int | None:
    """The year that is asked about, or a lifetime as a year before 0, where longer is earlier."""
    years = _years(paragraph)
    if asked & {"died", "die", "lived"}:
        if len(lifetime := _years(paragraph[:1])) < 2:
            return None
        return lifetime[0] - lifetime[1] if "lived" in asked else lifetime[1]
    return years[0] if years else None


def _labels(paragraph: list[Node]) -> list[str]:
    """The capitalised words that say what it is: "a Danish poet from Funen"."""
    return _LABEL.findall(_COPULA.split(paragraph[0].text, maxsplit=1)[-1])


def _subjects(options: list[_Option], asked: set[str]) -> list[list[Node]]:
    """What the options name, if both name something and they have no life of their own."""
    named = [option.named for option in options if option.named]
    are_people = all(re.search(r"\bborn\b|\d{4} ?[-–—]", o.own[0].text) for o in options)
    is_indirect = asked & _OF_LIFE or "same" in asked
    return named if len(named) == 2 and is_indirect and not are_people else [o.own for o in options]


def option_cues(nodes: Sequence[Node]) -> tuple[np.ndarray, np.ndarray]:
    """Shapes: (num_nodes, len(OPTION_CHOICE_CUES)) and (len(OPTION_YES_NO_CUES),)"""
    options, asked = _options(nodes), set(words(nodes[0].text))
    pair = [nodes[0], *(node for option in options for node in option.own)]
    places = {(node.paragraph, node.sentence): row for row, node in enumerate(nodes)}
    rows = [places[node.paragraph, node.sentence] for node in pair]
    choice = np.zeros((len(nodes), len(OPTION_CHOICE_CUES)), dtype=np.float32)
    yes_no = np.zeros(len(OPTION_YES_NO_CUES), dtype=np.float32)
    choice[rows, : len(CHOICE_CUES)] = choice_cues(pair)
    yes_no[: len(YES_NO_CUES)] = yes_no_cues(pair)
    if len(options) < 2:
        return choice, yes_no
    subjects = _subjects(options, asked)
    if asked & {"or", "between"}:
        first, second = (_date(subject, asked) for subject in subjects)
        lead = (
            0 if first is None or second is None else asks_for_later(pair) * np.sign(first - second)
        )
        if subjects[0] is not options[0].own or asked & {"died", "die", "lived"}:
            choice[:, :2] = 0  # The options' own first years are not what is asked.
        for option, fits in zip(options, (lead, -lead), strict=True):
            for node in option.own:
                row = places[node.paragraph, node.sentence]
                choice[row, len(CHOICE_CUES) :] = fits, 1, node is option.own[0]
    one, other = map(_labels, subjects)
    if yes_no[YES_NO_CUES.index("asks_same")] and one and other:
        agreements = one[0] == other[0], one[-1] == other[-1], not set(one).isdisjoint(other)
        yes_no[len(YES_NO_CUES) :] = [2 * agrees - 1 for agrees in agreements]
    return choice, yes_no
