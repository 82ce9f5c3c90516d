"""Text features of chains, which are sets of one to four paragraphs.

Archives store weights in the order of these features, so neither it nor a meaning ever changes.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from mhqa_plugin.corpus.text import stems, words
from mhqa_plugin.selection.pair_features import pair_features, pair_scores
from mhqa_plugin.selection.pool import Bag, inverse_frequencies

MAX_CHAIN = 4
# Places in the pool, in rising order.
Chain = tuple[int, ...]

_NESTING = {"of", "that", "which", "who", "whose", "where", "when", "s"}
_COMPARING = {"both", "or", "same"}
# Beyond this, one unlikely pair is as bad as another.
_FLOOR = -20.0


class ChainFeatures:
    """For one question and a pool of at least two paragraphs."""

    def __init__(self, question: str, bags: list[Bag], pair_weights: Mapping[str, float]) -> None:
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
        log_chances = np.maximum(scores - np.logaddexp.reduce(scores), _FLOOR)
        # Each of these is indexed [from, to].
        self._pair = square(log_chances, log_chances) / -_FLOOR + 1 - np.eye(count)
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
        worth = np.array([idf.get(stem, np.log(count + 1)) for stem in asked])
        self._worth = worth / (worth.sum() or 1.0)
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
        return float(self._has[list(chain)].any(axis=0) @ self._worth)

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
        own_words = ((holders == 1) * self._worth) @ self._has.T
        linked = from_members(self._links)
        measures = (
            4 * from_members(self._pair),
            4 * self._pair.max(axis=1),
            4 * own_words,
            self._has @ self._worth,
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
            4 * (holders > 0) @ self._worth,
            np.minimum(~member @ self.named, 3),
            np.minimum((~member * linked).sum(axis=1), 3),
            (member * from_members(self._same_title)).max(axis=1),
        ]
        return np.array(columns, dtype=np.float64).T
