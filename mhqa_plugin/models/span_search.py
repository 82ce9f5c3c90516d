"""Finds the best span among a sequence's tokens."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mhqa_plugin.dataset_readers.sequence import TokenSequence
from mhqa_plugin.dataset_readers.span_labels import SHORT_ANSWER_TOKENS
from mhqa_plugin.modules.batches import TextBatch
from mhqa_plugin.modules.heads.chain_score import ChainScores

_CONTENDERS = 12


def _ahead(values: Tensor, padding: float, length: int) -> Tensor:
    """Shape: (batch_size, num_tokens, length)"""
    return torch.nn.functional.pad(values, (0, length - 1), value=padding).unfold(1, length, 1)


def _span_logits(start: Tensor, end: Tensor, allowed: Tensor, units: Tensor, most: int) -> Tensor:
    """By first token and length. A span stays among tokens with one number in `units`."""
    start, end = (scores.masked_fill(~allowed, -torch.inf) for scores in (start, end))
    spans = start.unsqueeze(-1) + _ahead(end, -torch.inf, most)
    return spans.masked_fill(_ahead(units, -1, most) != units.unsqueeze(-1), -torch.inf)


def best_spans(
    start: Tensor, end: Tensor, answerable: Tensor, units: Tensor, max_length: int
) -> tuple[Tensor, Tensor]:
    """First and last token of the best span, in memory linear in length."""
    best = _span_logits(start, end, answerable, units, max_length).flatten(1).argmax(-1)
    return best // max_length, best // max_length + best % max_length


class Contenders(NamedTuple):
    """The likeliest spans, best first. Shape of each: (batch_size, num_contenders)"""

    first: Tensor
    last: Tensor
    probability: Tensor


def contenders(scores: ChainScores, text: TextBatch, max_length: int) -> Contenders:
    """P(span) is a softmax of start + end + log P(its size), where a size is short or long.

    Without the size, one short answer's start and another's end would make a likely long one.
    """
    assert scores.long_logits is not None
    start, end = scores.answer.span_start_logits.detach(), scores.answer.span_end_logits.detach()
    length, runs = min(max_length, start.size(1)), text["token_to_run"]
    logits = _span_logits(start, end, text["answerable"], text["token_to_stretch"], length)
    short = min(SHORT_ANSWER_TOKENS, length)
    # Only the difference between the two sizes matters to a softmax.
    bonus = -scores.long_logits.detach().view(-1, 1, 1)
    logits[..., :short] += bonus * (_ahead(runs, -1, short) == runs.unsqueeze(-1))
    logits = logits.flatten(1)
    best, places = logits.topk(min(_CONTENDERS, logits.size(1)))
    probability = (best - logits.logsumexp(-1, keepdim=True)).exp().nan_to_num(0.0)
    first = places // length
    return Contenders(first, (first + places % length).clamp(max=start.size(1) - 1), probability)


def _f1(one: Counter[int], other: Counter[int]) -> float:
    return 2 * (one & other).total() / (one.total() + other.total())


def consensus(
    passage: TokenSequence, spans: Sequence[tuple[int, int]], probabilities: Sequence[float]
) -> tuple[int, float]:
    """Which span has the greatest expected F1² against the others, wherever their tokens stand, and
    the probability of those with which its F1 is at least a half."""
    count = max(sum(probability > 0 for probability in probabilities), 1)
    bags = [Counter(passage.token_ids[first : last + 1]) for first, last in spans[:count]]
    overlaps, weights = np.eye(count), np.array(probabilities[:count])
    for row in range(count):
        for column in range(row):
            overlaps[row, column] = overlaps[column, row] = _f1(bags[row], bags[column])
    best = int((overlaps**2 @ weights).argmax())
    return best, float((overlaps[best] >= 0.5) @ weights)
