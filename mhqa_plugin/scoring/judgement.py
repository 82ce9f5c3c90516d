"""Whether a person would call an answer right, and if not, which stage lost it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Literal

from word2number.w2n import word_to_num

from mhqa_plugin.corpus.quantities import SPELLED_NUMBER
from mhqa_plugin.corpus.text import stems_of, words
from mhqa_plugin.prediction import Outcome, PredictionLine
from mhqa_plugin.records import Labels, Question
from mhqa_plugin.records.matching import find_words

KINDS = ("short", "long", "yes or no", "no answer")
Stage = Literal["unretrieved", "unread", "read", ""]
_ARTICLES = frozenset({"a", "an", "the"})
_NEGATIONS = frozenset({"no", "not", "never", "cannot"})
_FEW_WORDS = 3
_LONG_WORDS, _LONG_SHARE, _SPARE_WORDS = 12, 0.8, 25


def _terms(text: str) -> list[str]:
    """Numbers are spelled one way."""
    text = re.sub(r"(?<=\d)(?:,(?=\d{3}\b)|\.0+\b)", "", text).replace("n't", " not")
    text = re.sub(rf"(?i)\b{SPELLED_NUMBER}", lambda found: str(word_to_num(found[0])), text)
    return [word for word in words(text) if word not in _ARTICLES] or text.casefold().split()


def _verdict(label: str) -> str:
    """A spreadsheet writes TRUE, and a person "No, only managers can"."""
    found = re.match(r"(?i)\s*(?:(yes|true)|no|false)\s*(?:$|[,.;:!(]|[-–—] )", label)
    return "" if not found else "yes" if found[1] else "no"


def kind_of(labels: Labels) -> str:
    if not labels.answers:
        return "no answer"
    terms = _terms(labels.answers[0])
    if _verdict(labels.answers[0]):
        return "yes or no"
    return "long" if len(terms) >= _LONG_WORDS or "\n" in labels.answers[0].strip() else "short"


def _agrees(answer: str, wanted: str, kind: str) -> bool:
    given, own = _terms(answer), _terms(wanted)
    shared = (Counter(given) & Counter(own)).total()
    if kind == "yes or no":
        return given == own or _verdict(answer) == _verdict(wanted) != ""
    if kind == "long":
        return shared >= _LONG_SHARE * len(own) and len(given) <= 2 * len(own) + _SPARE_WORDS
    numbers = {word for word in own if word.isdigit()}
    # As in "5 weeks" for "5 days", and "not allowed" for "allowed".
    ours, theirs = (stems_of(" ".join(terms)) for terms in (given, own))
    has_other_word = len(own) <= _FEW_WORDS and ours - theirs and theirs - ours
    is_opposite = _NEGATIONS.isdisjoint(given) != _NEGATIONS.isdisjoint(own) and not numbers
    overlaps = 4 * shared >= len(given) + len(own) and numbers <= set(given)
    return overlaps and not (has_other_word or is_opposite)


def is_right(answer: str, labels: Labels) -> bool:
    """By the rule for its kind, which docs/retrieval.md gives."""
    if not (answer and labels.answers):
        return not (answer or labels.answers)
    return any(_agrees(answer, wanted, kind_of(labels)) for wanted in labels.answers)


def right_by_kind(outcomes: Iterable[Outcome]) -> dict[str, tuple[int, int]]:
    """How many are right, and of how many: for `all`, and for each kind that the labels have."""
    verdicts = defaultdict(list)
    for outcome in outcomes:
        if outcome[0] is not None and (labels := outcome[0].labels):
            for kind in ("all", kind_of(labels)):
                verdicts[kind].append(is_right(outcome[1]["answer"], labels))
    return {kind: (sum(own), len(own)) for kind in ("all", *KINDS) if (own := verdicts[kind])}


def _has_answer(labels: Labels, texts: Iterable[str]) -> bool:
    return any(find_words(answer, text) for text in texts for answer in labels.answers)


def stage_of(question: Question, line: PredictionLine) -> Stage:
    """How far the evidence came over a corpus; empty if the labels cannot tell.

    Quotations say best what it is. Without them, it is the gold paragraphs and the answer's words.
    """
    labels = question.labels
    if not (labels and labels.answers):
        return ""
    by_words = (
        not labels.quotes
        and kind_of(labels) != "yes or no"
        and not is_right(line["answer"], labels)
    )
    if not (labels.num_gold or by_words):
        return "read" if is_right(line["answer"], labels) else ""
    texts = [f"{paragraph.title or ''}\n{paragraph.text}" for paragraph in question.paragraphs]
    if len(labels.gold) < labels.num_gold or (by_words and not _has_answer(labels, texts)):
        return "unretrieved"
    read = defaultdict(list)
    for node in line["reasoning"]["nodes"][1:]:
        read[node["paragraph"]].append(node)
    lacks_sentence = any(
        question.is_supporting(index, number) and sentence.strip()
        for index in labels.gold
        for number, sentence in enumerate(question.paragraphs[index].sentences)
        if number not in (node["sentence"] for node in read.get(index, ()))
    )
    seen = [f"{own[0]['title']}\n{''.join(node['text'] for node in own)}" for own in read.values()]
    lacks_answer = by_words and not _has_answer(labels, seen)
    return "unread" if lacks_sentence or lacks_answer or set(labels.gold) - read.keys() else "read"
