"""Fits the weights of the pair selector and of the beam selector."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import torch
from more_itertools import map_reduce
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from mhqa_plugin.errors import InputError
from mhqa_plugin.records import Question
from mhqa_plugin.selection.beam_selector import (
    MAX_CHAIN,
    Chain,
    ChainFeatures,
    ChainScorer,
    beam_search,
)
from mhqa_plugin.selection.pair_selector import pair_features
from mhqa_plugin.selection.pool import narrowed_pool

_HIDDEN_UNITS = 16
_NEGATIVES_PER_LENGTH = 6
_ROUNDS = 3
# The mean over a chain's members of how well each pairs with another.
_FIRST_GUESS = 9


def minimise(weights: list[Tensor], loss: Callable[[], Tensor], max_iter: int = 200) -> None:
    optimizer = torch.optim.LBFGS(weights, max_iter=max_iter, line_search_fn="strong_wolfe")

    def with_gradient() -> Tensor:
        optimizer.zero_grad()
        (value := loss()).backward()
        return value

    optimizer.step(with_gradient)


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

    def loss() -> Tensor:
        scores = (features @ weights).double().masked_fill(target < 0, -1e9)
        return penalty * weights.square().sum() - (target.relu() * scores.log_softmax(-1)).sum()

    minimise([weights], loss, max_iter=300)
    return {name: round(value, 4) for name, value in zip(names, weights.tolist(), strict=True)}


def fit_beam_weights(questions: Sequence[Question], penalty: float = 1.0) -> dict[str, Any]:
    """Minimises the cross-entropy of the gold chain among its distractors, plus an L2 penalty.

    Each round adds the distractors that the last round's weights rank highest.
    """
    pair_weights = fit_pair_weights(questions)
    cases: list[tuple[ChainFeatures, dict[Chain, None]]] = []
    for question in questions:
        bags, gold = narrowed_pool(question), question.labels.gold if question.labels else ()
        chain = tuple(place for place, bag in enumerate(bags) if bag.index in gold)
        if len(bags) > 1 and 0 < len(chain) == len(gold) <= MAX_CHAIN:
            cases.append((ChainFeatures(question.text, bags, pair_weights), {chain: None}))
    score: Callable[[np.ndarray], np.ndarray] = lambda rows: rows[:, _FIRST_GUESS]  # noqa: E731
    for _ in range(_ROUNDS):
        for features, chains in cases:
            scored = beam_search(features, score)
            best_first = sorted(scored, key=scored.__getitem__, reverse=True)
            for distractors in map_reduce(best_first, len).values():
                chains.update(dict.fromkeys(distractors[:_NEGATIVES_PER_LENGTH]))
        scorer = _fit([features.of(list(chains)) for features, chains in cases], penalty)
        score = scorer.score
    layers = {name: values.round(4).tolist() for name, values in scorer._asdict().items()}
    return {"pairs": pair_weights, **layers}


def _fit(cases: list[np.ndarray], penalty: float) -> ChainScorer:
    """Each case has a row of features for each chain, and the gold one's is first."""
    rows = torch.tensor(np.concatenate(cases), dtype=torch.float32)
    sizes = [len(case) for case in cases]
    places = pad_sequence(list(torch.arange(len(rows)).split(sizes)), True, -1)
    width, generator = rows.size(1), torch.Generator().manual_seed(0)
    shapes = (width,), (_HIDDEN_UNITS, width), (_HIDDEN_UNITS,), (_HIDDEN_UNITS,)
    weights = [(0.1 * torch.randn(shape, generator=generator)).requires_grad_() for shape in shapes]
    direct, hidden, bias, output = weights

    def loss() -> Tensor:
        scores = rows @ direct + (rows @ hidden.T + bias).tanh() @ output
        table = scores[places].masked_fill(places < 0, -torch.inf)
        size = sum(values.square().sum() for values in weights)
        return penalty * size - table.log_softmax(-1)[:, 0].sum()

    minimise(weights, loss)
    return ChainScorer(*(values.detach().double().numpy() for values in weights))
