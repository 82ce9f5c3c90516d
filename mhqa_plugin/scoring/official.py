"""Each data set's official figures for one question. `evaluate` and `mhqa score` share them."""

import math
import re
import string
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import NamedTuple

from mhqa_plugin.prediction import ScoredParts
from mhqa_plugin.records.question import Fact, Labels, Question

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


def _best_answer(
    prediction: ScoredParts, labels: Labels, rule: Callable[[str, str], Overlap]
) -> Overlap:
    if prediction.get("answer") is None:
        return NOTHING
    scores = [rule(prediction["answer"], answer) for answer in labels.answers]
    return Overlap(*map(max, zip(*scores, strict=True)))


def _sentence_support(
    prediction: ScoredParts, facts: Iterable[Fact], fold: Callable[[str], str]
) -> Overlap:
    if prediction.get("supporting_facts") is None:
        return NOTHING
    ours = [(fold(str(name)), index) for name, index in prediction["supporting_facts"]]
    return set_overlap(ours, [(fold(str(name)), index) for name, index in facts])


def _paragraph_support(
    prediction: ScoredParts, question: Question, known: bool
) -> dict[str, float]:
    if not (known and question.labels):
        return {}
    chosen = prediction.get("supporting_paragraphs") or []
    gold = [question.number_of(index) for index in question.labels.gold]
    if question.retrieved is not None:  # Those that were not retrieved count as missed.
        gold += range(len(gold) - question.labels.num_gold, 0)
    return set_overlap(chosen, gold).named("sp_")


def _hotpot(prediction: ScoredParts, question: Question, labels: Labels) -> dict[str, float]:
    answer = _best_answer(prediction, labels, hotpot_answer)
    if labels.facts is None:
        return answer.named() | _paragraph_support(prediction, question, labels.by_paragraph)
    support = _sentence_support(prediction, labels.facts, str)
    return answer.named() | support.named("sp_") | joint(answer, support).named("joint_")


def _2wiki(prediction: ScoredParts, question: Question, labels: Labels) -> dict[str, float]:
    """Its joint figures multiply in evidence triples, which we do not predict; so none is given."""
    scores = _best_answer(prediction, labels, hotpot_answer).named()
    if labels.facts is not None:
        scores |= _sentence_support(prediction, labels.facts, str.lower).named("sp_")
    return scores | _paragraph_support(prediction, question, labels.by_paragraph)


def _musique(prediction: ScoredParts, question: Question, labels: Labels) -> dict[str, float]:
    scores = _best_answer(prediction, labels, squad_answer).named()
    is_known = bool(labels.gold if question.retrieved is None else labels.num_gold)
    return scores | _paragraph_support(prediction, question, is_known)


def _squad(prediction: ScoredParts, question: Question, labels: Labels) -> dict[str, float]:
    scores = _best_answer(prediction, labels, squad_answer).named()
    return scores | _paragraph_support(prediction, question, labels.by_paragraph)


def _wikihop(prediction: ScoredParts, question: Question, labels: Labels) -> dict[str, float]:
    return {"accuracy": float(prediction.get("answer") == labels.answers[0])}


_SCORERS = {
    "hotpot": _hotpot,
    "2wiki": _2wiki,
    "musique": _musique,
    "squad": _squad,
    "wikihop": _wikihop,
}


def score_question(prediction: ScoredParts, question: Question) -> dict[str, float]:
    """Fractions by their official names; only those that the question has labels for.

    An unanswerable question wants the empty answer, as in SQuAD 2. MuSiQue's script leaves it out.
    """
    if question.labels is None or (not question.labels.answers and question.dataset == "musique"):
        return {}
    if not question.labels.answers:
        return _best_answer(prediction, Labels(("",)), squad_answer).named()
    return _SCORERS[question.dataset](prediction, question, question.labels)


def mean_scores(rows: Iterable[Mapping[str, float]]) -> dict[str, float]:
    columns: dict[str, list[float]] = defaultdict(list)
    for row in rows:
        for name, value in row.items():
            columns[name].append(value)
    return {name: math.fsum(values) / len(values) for name, values in columns.items()}
