"""Chooses a chain of one to four paragraphs, by beam search."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from allennlp.common.checks import ConfigurationError

from mhqa_plugin.records import Question
from mhqa_plugin.selection.chain_features import MAX_CHAIN, Chain, ChainFeatures
from mhqa_plugin.selection.pair_selector import stored_weights
from mhqa_plugin.selection.pool import POOL_SIZE, Bag, narrowed_pool, near_copies, with_near_copies
from mhqa_plugin.selection.selector import (
    UNKNOWN_FIT,
    ParagraphSelector,
    Selection,
    distinct_paragraphs,
)

BEAM_WIDTH = 8


class ChainScorer(NamedTuple):
    """score(x) = direct . x + output . tanh(hidden x + bias)"""

    direct: np.ndarray
    hidden: np.ndarray
    bias: np.ndarray
    output: np.ndarray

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

    Chains of all lengths compete in one softmax, which gives each paragraph its chance. The best
    chain is read, and the likeliest others above `min_chance`, up to `num_paragraphs` in all.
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
        given = stored_weights("beam", weights, serialization_dir)
        try:
            self._pair_weights = {name: float(value) for name, value in given["pairs"].items()}
            self._scorer = ChainScorer(*(np.array(given[n], float) for n in ChainScorer._fields))
        except (ValueError, TypeError, AttributeError, KeyError):
            raise ConfigurationError(f"{weights} is not from `mhqa fit-selector --beam`.") from None

    def select(self, question: Question) -> Selection:
        bags = narrowed_pool(question)
        chain, chances, fit = tuple(range(len(bags))), np.ones(len(bags)), UNKNOWN_FIT
        if len(bags) > 1:
            features = ChainFeatures(question.text, bags, self._pair_weights)
            chain, chances = self._search(features)
            fit = features.best_pair_score, features.coverage(chain)
        others = [place for place in np.argsort(-chances, kind="stable") if place not in chain]
        likely = sum(bool(chances[place] >= self._min_chance) for place in others)
        ranking = tuple(bags[place].index for place in (*chain, *others))
        plain = Selection(ranking, min(len(chain) + likely, self.num_paragraphs), len(chain))
        selection = with_near_copies(question, plain)
        by_index = {bag.index: float(chance) for bag, chance in zip(bags, chances, strict=True)}
        originals = near_copies(question)
        of_read = tuple(by_index[originals.get(index, index)] for index in selection.read)
        return selection._replace(probabilities=of_read, fit=fit)

    def select_retrieved(self, questions: Sequence[Question]) -> list[Selection]:
        """Takes the retriever's order and chances, since it has seen the whole corpus."""
        return [self._as_retrieved(question) for question in questions]

    def _as_retrieved(self, question: Question) -> Selection:
        assert question.retrieved is not None
        ranking = tuple(distinct_paragraphs(question))
        chances = [question.retrieved[i]["chance"] for i in ranking[: self.num_paragraphs]]
        length = min(max(sum(chance > 0.5 for chance in chances), 2), len(chances), MAX_CHAIN)
        likely = sum(chance >= self._min_chance for chance in chances)
        count, fit = max(length, likely), UNKNOWN_FIT
        if len(ranking) > 1:
            bags = [Bag(index, question.paragraphs[index]) for index in ranking[:POOL_SIZE]]
            features = ChainFeatures(question.text, bags, self._pair_weights)
            # The pair scorer knows articles by their titles, and cannot judge a page's sections.
            are_articles = all(p["title"] and not p["heading"] for p in question.retrieved)
            pair_score = features.best_pair_score if are_articles else UNKNOWN_FIT[0]
            fit = pair_score, features.coverage(tuple(range(length)))
        return Selection(ranking, count, length, tuple(chances[:count]), fit)

    def _search(self, features: ChainFeatures) -> tuple[Chain, np.ndarray]:
        """The best chain, starting from what the question names, and each paragraph's chance."""
        max_length = min(self.num_paragraphs, MAX_CHAIN)
        scored = beam_search(features, self._scorer.score, self._beam_width, max_length)
        scores = np.array(list(scored.values()))
        chances = np.zeros(features.count)
        for chain, chance in zip(scored, np.exp(scores - np.logaddexp.reduce(scores)), strict=True):
            chances[list(chain)] += chance
        best = max(scored, key=scored.__getitem__)
        ordered = sorted(best, key=lambda p: (-features.named[p], -features.coverage((p,))))
        return tuple(ordered), chances.round(9).clip(0, 1)
