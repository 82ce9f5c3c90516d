"""The fast pair scorer, our default selector."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from allennlp.common.checks import ConfigurationError

from mhqa_plugin.records import Question
from mhqa_plugin.selection.pair_features import pair_features, pair_scores
from mhqa_plugin.selection.pool import narrowed_pool, with_near_copies
from mhqa_plugin.selection.selector import ParagraphSelector, Selection, distinct_paragraphs
from mhqa_plugin.storage.bundle import bundled

SHIPPED_WEIGHTS = Path(__file__).parent / "weights"


def stored_weights(
    kind: str, weights: str, serialization_dir: str | None, home: Path = SHIPPED_WEIGHTS
) -> Any:
    """The JSON of a shipped file or of the user's, which from then on travels in the archive."""

    shipped = home / f"{weights}.json"

    def write(folder: Path) -> None:
        shutil.copyfile(shipped if shipped.exists() else weights, folder / "weights.json")

    is_shipped = shipped in home.iterdir()
    with bundled(serialization_dir, kind, weights, write, is_shipped) as folder:
        text = (folder / "weights.json").read_bytes()
    try:
        return json.loads(text)
    except ValueError:
        command = "fit-retriever" if kind == "retriever" else "fit-selector"
        raise ConfigurationError(f"{weights} is not from `mhqa {command}`.") from None


class ScoredPairs(NamedTuple):
    """Pairs of paragraph indices, best first. A lone paragraph makes a chain of one."""

    chains: list[tuple[int, ...]]
    scores: list[float]

    @property
    def margin(self) -> float:
        return self.scores[0] - self.scores[1] if len(self.scores) > 1 else float("inf")


@ParagraphSelector.register("pairs")
class PairSelector(ParagraphSelector):
    """Scores pairs of paragraphs, linearly in their text features. Registered as `pairs`.

    The best pair starts the ranking, which grows by the paragraph that pairs best with those
    already in it. The first `num_paragraphs` are read. `weights` is `hotpot`, `2wiki`, `musique`
    or a file from `allennlp mhqa fit-selector`; it travels in the archive.
    """

    def __init__(
        self, num_paragraphs: int = 2, weights: str = "hotpot", serialization_dir: str | None = None
    ) -> None:
        if num_paragraphs < 1:
            raise ConfigurationError(f"num_paragraphs must be at least 1, not {num_paragraphs}.")
        self.num_paragraphs = num_paragraphs
        given = stored_weights("pairs", weights, serialization_dir)
        try:
            self._weights = {name: float(value) for name, value in given.items()}
        except (ValueError, TypeError, AttributeError):
            raise ConfigurationError(f"{weights} is not from `mhqa fit-selector`.") from None

    def score_pairs(self, question: Question) -> ScoredPairs:
        bags = narrowed_pool(question)
        if len(bags) < 2:
            return ScoredPairs([(bag.index,) for bag in bags], [0.0] * len(bags))
        pairs, columns = pair_features(question.text, bags)
        scores = pair_scores(columns, self._weights)
        order = np.argsort(-scores, kind="stable")
        chains: list[tuple[int, ...]] = [(bags[a].index, bags[b].index) for a, b in pairs[order]]
        return ScoredPairs(chains, scores[order].tolist())

    def select(self, question: Question) -> Selection:
        selection = grow_selection(self.score_pairs(question).chains, self.num_paragraphs)
        return with_near_copies(question, selection)

    def select_retrieved(self, questions: Sequence[Question]) -> list[Selection]:
        """A retriever knows more, having seen the whole corpus."""
        rankings = (tuple(distinct_paragraphs(question)) for question in questions)
        sizes = ((ranking, min(len(ranking), self.num_paragraphs)) for ranking in rankings)
        return [Selection(ranking, size, min(size, 2)) for ranking, size in sizes]


def grow_selection(chains: list[tuple[int, ...]], num_paragraphs: int) -> Selection:
    """Start from the first chain, and keep adding from the best one that touches the ranking."""
    if not chains:
        return Selection((), 0)
    ranking = dict.fromkeys(chains[0])
    while touching := next((c for c in chains if (c[0] in ranking) != (c[-1] in ranking)), None):
        ranking |= dict.fromkeys(touching)
    num_read = min(num_paragraphs, len(ranking))
    return Selection(tuple(ranking), num_read, min(len(chains[0]), num_read))
