"""Exact match, precision, recall and F1 of an answer or a set of evidence."""

import re
import string
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import NamedTuple

_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(a|an|the)\b")
_CLOSED_ANSWERS = {"yes", "no", "noanswer"}


class Overlap(NamedTuple):
    em: float
    f1: float
    prec: float
    recall: float

    @classmethod
    def of(cls, em: float, precision: float, recall: float) -> "Overlap":
        f1 = 2 * precision * recall / (precision + recall) if precision + recall else 0.0
        return cls(float(em), f1, precision, recall)

    def named(self, prefix: str = "") -> dict[str, float]:
        return {prefix + name: value for name, value in self._asdict().items()}


NOTHING = Overlap(0.0, 0.0, 0.0, 0.0)
PERFECT = Overlap(1.0, 1.0, 1.0, 1.0)


def normalize_answer(text: str) -> str:
    return " ".join(_ARTICLES.sub(" ", text.lower().translate(_PUNCTUATION)).split())


def _word_overlap(predicted: str, gold: str) -> Overlap:
    ours, theirs = predicted.split(), gold.split()
    shared = (Counter(ours) & Counter(theirs)).total()
    return Overlap.of(predicted == gold, shared / (len(ours) or 1), shared / (len(theirs) or 1))


def hotpot_answer(predicted: str, gold: str) -> Overlap:
    """HotpotQA's rule: `yes it is` earns nothing against `yes`."""
    predicted, gold = normalize_answer(predicted), normalize_answer(gold)
    if predicted != gold and _CLOSED_ANSWERS & {predicted, gold}:
        return NOTHING
    return _word_overlap(predicted, gold)


def squad_answer(predicted: str, gold: str) -> Overlap:
    """SQuAD 2.0's rule, which MuSiQue uses: two empty answers agree in full."""
    predicted, gold = normalize_answer(predicted), normalize_answer(gold)
    return _word_overlap(predicted, gold) if predicted or gold else PERFECT


def set_overlap(predicted: Iterable[Hashable], gold: Iterable[Hashable]) -> Overlap:
    ours, theirs = set(predicted), set(gold)
    shared = len(ours & theirs)
    return Overlap.of(ours == theirs, shared / (len(ours) or 1), shared / (len(theirs) or 1))


def joint(answer: Overlap, support: Overlap) -> Overlap:
    return Overlap.of(
        answer.em * support.em, answer.prec * support.prec, answer.recall * support.recall
    )
