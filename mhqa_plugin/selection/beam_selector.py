"""Chooses a chain of one to four paragraphs, by beam search over text features of chains.

Archives store weights in the order of these features, so neither it nor a meaning ever changes.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from allennlp.common.checks import ConfigurationError

from mhqa_plugin.corpus.text import stems, words
from mhqa_plugin.records import Question
from mhqa_plugin.selection.pair_selector import SHIPPED_WEIGHTS, pair_features, pair_scores
from mhqa_plugin.selection.pool import (
    POOL_SIZE,
    BagOfWords,
    inverse_frequencies,
    narrowed_pool,
    near_copies,
    with_near_copies,
)
from mhqa_plugin.selection.selector import (
    UNKNOWN_FIT,
    ParagraphSelector,
    Selection,
    distinct_paragraphs,
)
from mhqa_plugin.storage.bundle import fitted_weights

MAX_CHAIN = 4
# Places in the pool, in rising order.
Chain = tuple[int, ...]

_NESTING = {"of", "that", "which", "who", "whose", "where", "when", "s"}
_COMPARING = {"both", "or", "same"}
# Beyond this, one unlikely pair is as bad as another.
_FLOOR = -20.0


class ChainFeatures:
    """For one question and a pool of at least two paragraphs."""

    def __init__(
        self, question: str, bags: list[BagOfWords], pair_weights: Mapping[str, float]
    ) -> None:
        self.count = count = len(bags)
        pairs, columns = pair_features(question, bags)
        first, second = pairs.T

        def square(forward: np.ndarray, back: np.ndarray) -> np.ndarray:
            matrix = np.zeros((count, count))
            matrix[first, second], matrix[second, first] = forward, back
            return matrix

        def single(name: str) -> np.ndarray:
            return square(columns[f"first_{name}"], columns[f"second_{name}"]).max(axis=1)

        scores = pair_scores(columns, pair_weights)
        self.best_pair_score = float(scores.max())
        log_probabilities = np.maximum(scores - np.logaddexp.reduce(scores), _FLOOR)
        # Each of these is indexed [from, to].
        self._pair = square(log_probabilities, log_probabilities) / -_FLOOR + 1 - np.eye(count)
        self._links, self._partial = (
            square(columns[f"{name}_forward"], columns[f"{name}_back"])
            for name in ("new_link", "partial_new_link")
        )
        self._names, self._words, self._same_title = (
            square(columns[name], columns[name])
            for name in ("shared_names", "shared_words", "same_title")
        )
        self.named, self._title_share = single("title_asked_alone"), single("title_share")

        asked_words, idf = words(question), inverse_frequencies(bags)
        asked = sorted(set(stems(asked_words)))
        # A word that no paragraph has is worth as much as the rarest.
        idf_shares = np.array([idf.get(stem, np.log(count + 1)) for stem in asked])
        self._idf_shares = idf_shares / (idf_shares.sum() or 1.0)
        self._has = np.array([[stem in bag.stems for stem in asked] for bag in bags], dtype=bool)
        self._of_question = [
            np.log1p(len(asked_words)) - 2.5,
            np.log1p(sum(word in _NESTING for word in asked_words)),
            not _COMPARING.isdisjoint(asked_words),
            min(self.named.sum(), 3),
        ]

    def singles_and_pairs(self) -> list[Chain]:
        return [chain for size in (1, 2) for chain in combinations(range(self.count), size)]

    def coverage(self, chain: Chain) -> float:
        return float(self._has[list(chain)].any(axis=0) @ self._idf_shares)

    def of(self, chains: Sequence[Chain]) -> np.ndarray:
        """Shape: (num_chains, num_features)"""
        # Shape: (num_chains, num_paragraphs)
        member = np.zeros((len(chains), self.count), dtype=bool)
        # A short chain repeats its first member. Shape: (MAX_CHAIN, num_chains)
        places = np.array([(*chain, *chain[:1] * MAX_CHAIN)[:MAX_CHAIN] for chain in chains]).T
        member[np.arange(len(chains)), places] = True
        size = member.sum(axis=1)

        def from_members(matrix: np.ndarray) -> np.ndarray:
            """No value in these is negative."""
            return matrix[places].max(axis=0)

        holders = member.astype(float) @ self._has
        own_words = ((holders == 1) * self._idf_shares) @ self._has.T
        linked = from_members(self._links)
        measures = (
            4 * from_members(self._pair),
            4 * self._pair.max(axis=1),
            4 * own_words,
            self._has @ self._idf_shares,
            self.named,
            linked,
            from_members(self._links.T),
            np.maximum(self.named, linked),
            np.maximum(self._title_share, from_members(self._partial)),
            from_members(self._names),
            from_members(self._words),
        )
        # Shape: (num_measures, num_chains, num_paragraphs)
        values = np.array(np.broadcast_arrays(*measures))
        own = values[:, np.arange(len(chains)), places]
        # The least, the mean and the greatest among each chain's members.
        spread = np.stack(
            [own.min(1), np.einsum("mcp,cp->mc", values, member) / size, own.max(1)], 1
        )
        columns = [
            *(size == length for length in range(1, MAX_CHAIN + 1)),
            *(np.full(len(chains), value) for value in self._of_question),
            *spread.reshape(-1, len(chains)),
            4 * (holders > 0) @ self._idf_shares,
            np.minimum(~member @ self.named, 3),
            np.minimum((~member * linked).sum(axis=1), 3),
            (member * from_members(self._same_title)).max(axis=1),
        ]
        return np.array(columns, dtype=np.float64).T


BEAM_WIDTH = 8


class ChainScorer(NamedTuple):
    """score(x) = direct . x + output . tanh(hidden x + bias)"""

    direct: np.ndarray
    hidden: np.ndarray
    bias: np.ndarray
    output: np.ndarray

    @classmethod
    def of(cls, weights: dict[str, Any]) -> "ChainScorer":
        return cls(*(np.array(weights[name], float) for name in cls._fields))

    def score(self, features: np.ndarray) -> np.ndarray:
        units = np.tanh(features @ self.hidden.T + self.bias)
        return (features @ self.direct + units @ self.output).round(9)


def beam_search(
    features: ChainFeatures,
    score: Callable[[np.ndarray], np.ndarray],
    width: int = BEAM_WIDTH,
    max_length: int = MAX_CHAIN,
) -> dict[Chain, float]:
    """Scores every paragraph and pair, then each extension of the `width` best, and so on."""
    scored: dict[Chain, float] = {}
    chains = [chain for chain in features.singles_and_pairs() if len(chain) <= max_length]
    for length in range(2, max(max_length, 2) + 1):
        if chains:
            scored.update(zip(chains, score(features.of(chains)).tolist(), strict=True))
        longest = (chain for chain in chains if len(chain) == length)
        beam = sorted(longest, key=scored.__getitem__, reverse=True)[:width]
        others = range(features.count)
        chains = sorted({tuple(sorted((*c, new))) for c in beam for new in others if new not in c})
    return scored


@ParagraphSelector.register("beam")
class BeamSelector(ParagraphSelector):
    """Beam Retrieval's search (Zhang et al., 2024), over text features. Registered as `beam`.

    Chains of all lengths compete in one softmax, which gives each paragraph its probability. The
    best chain is read, and the likeliest others above `min_chance`, up to `num_paragraphs` in all.
    `weights` is `chains` or a file from `allennlp mhqa fit-selector --beam`.
    """

    def __init__(
        self,
        num_paragraphs: int = 4,
        min_chance: float = 0.0,
        beam_width: int = BEAM_WIDTH,
        weights: str = "chains",
        serialization_dir: str | None = None,
    ) -> None:
        if num_paragraphs < 1 or beam_width < 1 or not 0 <= min_chance <= 1:
            raise ConfigurationError(
                "num_paragraphs and beam_width must be at least 1, and min_chance from 0 to 1."
            )
        self.num_paragraphs = num_paragraphs
        self._min_chance = min_chance
        self._beam_width = beam_width
        with fitted_weights("beam", weights, SHIPPED_WEIGHTS, serialization_dir) as given:
            self._pair_weights = {name: float(value) for name, value in given["pairs"].items()}
            self._scorer = ChainScorer.of(given)

    def select(self, question: Question) -> Selection:
        bags = narrowed_pool(question)
        chain, probs, fit = tuple(range(len(bags))), np.ones(len(bags)), UNKNOWN_FIT
        if len(bags) > 1:
            features = ChainFeatures(question.wording, bags, self._pair_weights)
            chain, probs = self._search(features)
            fit = features.best_pair_score, features.coverage(chain)
        others = [place for place in np.argsort(-probs, kind="stable") if place not in chain]
        likely = sum(bool(probs[place] >= self._min_chance) for place in others)
        ranking = tuple(bags[place].index for place in (*chain, *others))
        plain = Selection(ranking, min(len(chain) + likely, self.num_paragraphs), len(chain))
        selection = with_near_copies(question, plain)
        by_index = {bag.index: float(prob) for bag, prob in zip(bags, probs, strict=True)}
        originals = near_copies(question)
        of_read = tuple(by_index[originals.get(index, index)] for index in selection.read)
        return selection._replace(probabilities=of_read, fit=fit)

    def select_retrieved(self, questions: Sequence[Question]) -> list[Selection]:
        """Takes the retriever's order and probabilities, since it has seen the whole corpus."""
        return [self._as_retrieved(question) for question in questions]

    def _as_retrieved(self, question: Question) -> Selection:
        assert question.retrieved is not None
        ranking = tuple(distinct_paragraphs(question))
        probs = [question.retrieved[i]["chance"] for i in ranking[: self.num_paragraphs]]
        length = min(max(sum(prob > 0.5 for prob in probs), 2), len(probs), MAX_CHAIN)
        # An outdated passage is read apart, so that it does not compete within the window.
        length = next((n for n in range(1, length) if question.is_outdated(ranking[n])), length)
        likely = sum(prob >= self._min_chance for prob in probs)
        count, fit = max(length, likely), UNKNOWN_FIT
        if len(ranking) > 1:
            bags = [BagOfWords(index, question.paragraphs[index]) for index in ranking[:POOL_SIZE]]
            features = ChainFeatures(question.wording, bags, self._pair_weights)
            # The pair scorer knows articles by their titles, and cannot judge a page's sections.
            are_articles = all(p["title"] and not p["heading"] for p in question.retrieved)
            pair_score = features.best_pair_score if are_articles else UNKNOWN_FIT[0]
            fit = pair_score, features.coverage(tuple(range(length)))
        return Selection(ranking, count, length, tuple(probs[:count]), fit)

    def _search(self, features: ChainFeatures) -> tuple[Chain, np.ndarray]:
        """The best chain, starting from what the question names, and each paragraph's marginal."""
        max_length = min(self.num_paragraphs, MAX_CHAIN)
        scored = beam_search(features, self._scorer.score, self._beam_width, max_length)
        scores = np.array(list(scored.values()))
        probs = np.zeros(features.count)
        for chain, prob in zip(scored, np.exp(scores - np.logaddexp.reduce(scores)), strict=True):
            probs[list(chain)] += prob
        best = max(scored, key=scored.__getitem__)
        ordered = sorted(best, key=lambda p: (-features.named[p], -features.coverage((p,))))
        return tuple(ordered), probs.round(9).clip(0, 1)
