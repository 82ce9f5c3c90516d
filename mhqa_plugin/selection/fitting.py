"""Fits the weights of the fast pair scorer."""

from collections.abc import Iterable

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from mhqa_plugin.errors import InputError
from mhqa_plugin.records import Question
from mhqa_plugin.selection.pair_features import pair_features
from mhqa_plugin.selection.pool import narrowed_pool


def fit_pair_weights(questions: Iterable[Question], penalty: float = 0.5) -> dict[str, float]:
    """Minimise the cross-entropy of a softmax over each question's pairs, plus an L2 penalty.

    Where a chain has more than two paragraphs, all of its pairs are equally right.
    """
    rows, targets, names = [], [], []
    for question in questions:
        bags = narrowed_pool(question)
        gold = np.isin([bag.index for bag in bags], question.labels.gold if question.labels else ())
        if gold.sum() >= 2:
            pairs, columns = pair_features(question.text, bags)
            right = gold[pairs].all(axis=1)
            rows.append(torch.tensor(np.array(list(columns.values()), dtype=np.float32).T))
            targets.append(torch.tensor(right / right.sum()))
            names = list(columns)
    if not rows:
        raise InputError("No record has two gold paragraphs, so there is nothing to fit.")
    # Shape: (num_questions, num_pairs, num_features)
    features = pad_sequence(rows, batch_first=True)
    target = pad_sequence(targets, batch_first=True, padding_value=-1)
    weights = torch.zeros(len(names), requires_grad=True)
    optimizer = torch.optim.LBFGS([weights], max_iter=300, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        scores = (features @ weights).double().masked_fill(target < 0, -1e9)
        value = penalty * weights.square().sum() - (target.relu() * scores.log_softmax(-1)).sum()
        value.backward()
        return value

    optimizer.step(loss)
    return {name: round(value, 4) for name, value in zip(names, weights.tolist(), strict=True)}
