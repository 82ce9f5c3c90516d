"""Lets a span model choose among a record's candidates, by the spans that mention them."""

import numpy as np

from mhqa_plugin.dataset_readers.sequence import Reading
from mhqa_plugin.dataset_readers.wikihop import candidate_mentions
from mhqa_plugin.modules.reasoners.messages import rounded
from mhqa_plugin.prediction import DraftLine

# Span logits are far surer than a choice among candidates is right.
TEMPERATURE = 2.0


def _weighed(reading: Reading, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, ...]:
    """The mentions, the probability of each, and each candidate's, which is the sum of its own."""
    mentions, count = (
        candidate_mentions(reading.question, reading.passage),
        len(reading.question.candidates),
    )
    if not len(mentions):
        return mentions, np.zeros(0), np.full(count, 1 / count)
    owners, first, last = mentions.T
    logits = (starts[first] + ends[last]).astype(float) / TEMPERATURE
    weights = np.exp(logits - np.logaddexp.reduce(logits))
    return mentions, weights, np.bincount(owners, weights, count)


def best_mention(reading: Reading, starts: np.ndarray, ends: np.ndarray) -> tuple[int, int] | None:
    """The first and last token of the likeliest candidate's best mention."""
    mentions, weights, probabilities = _weighed(reading, starts, ends)
    if not len(mentions):
        return None
    _, first, last = mentions[(weights * (mentions[:, 0] == probabilities.argmax())).argmax()]
    return int(first), int(last)


def with_candidates(
    line: DraftLine, reading: Reading, starts: np.ndarray, ends: np.ndarray
) -> DraftLine:
    """One of the candidates is right, so this never abstains."""
    candidates, probabilities = reading.question.candidates, _weighed(reading, starts, ends)[2]
    return line | {
        "answer": candidates[int(probabilities.argmax())],
        "answer_type": "candidate",
        "confidence": rounded(probabilities.max()),
        "candidates": dict(zip(candidates, map(rounded, probabilities), strict=True)),
        "answer_span": None,
        "answer_title_span": None,
        "answer_context_span": None,
    }
