"""The fast pair scorer, our default selector, and its text features of a pair of paragraphs.

Archives store weights by these names, so a feature's meaning never changes; add a new one instead.
"""

import math
import re
from collections.abc import Collection, Hashable, Mapping, Sequence
from itertools import combinations, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from allennlp.common.checks import ConfigurationError

from mhqa_plugin.corpus.text import ACCENTS, STOP_WORDS, WORD, folded, stems, words
from mhqa_plugin.records import Question
from mhqa_plugin.selection.pool import (
    BagOfWords,
    inverse_frequencies,
    narrowed_pool,
    with_near_copies,
)
from mhqa_plugin.selection.selector import ParagraphSelector, Selection, distinct_paragraphs
from mhqa_plugin.storage.bundle import fitted_weights

_OPENING_WORDS = 25
_MAY_BE_CAPITALISED = re.compile(r"[^\Wa-z](?<!\w.)\w*")
_ACCENT = re.compile(f"[{ACCENTS}]")
_COMPARING = {"both", "or", "same", "common", "share", "between"}


class PairFeatures(NamedTuple):
    # Places in the pool; the paragraph that covers more of the question is first.
    # Shape: (num_pairs, 2)
    pairs: np.ndarray
    # Each has the shape (num_pairs,).
    columns: dict[str, np.ndarray]


def pair_scores(columns: Mapping[str, np.ndarray], weights: Mapping[str, float]) -> np.ndarray:
    if unknown := weights.keys() - columns.keys():
        raise ConfigurationError(f"The selector's weights name no known feature: {min(unknown)}")
    features = np.array([columns[name] for name in weights], dtype=float)
    return (np.array(list(weights.values())) @ features).round(9)


def _holds(bags: Sequence[Collection[Hashable]], items: Sequence[Hashable]) -> np.ndarray:
    """Shape: (len(bags), len(items))"""
    return np.array([[item in bag for item in items] for bag in bags], dtype=float)


def _shares(weights: Sequence[float]) -> np.ndarray:
    return np.array(weights, dtype=float) / (math.fsum(weights) or 1.0)


def _capitalised(text: str) -> set[str]:
    pattern = WORD if not text.isascii() and _ACCENT.search(text) else _MAY_BE_CAPITALISED
    names = " ".join([word for word in pattern.findall(text) if not word[0].islower()])
    return set(stems(folded(names).split()))


def pair_features(question: str, bags: list[BagOfWords]) -> PairFeatures:
    count = len(bags)
    idf = inverse_frequencies(bags)
    asked_words = words(question)
    phrase = f" {' '.join(asked_words)} "
    asked = sorted(set(stems(asked_words)) & idf.keys())
    asked_bigrams = sorted({p for p in pairwise(asked_words) if not STOP_WORDS.issuperset(p)})
    asked_names = _capitalised(question)

    # What each paragraph has of the question, and what share of it each item is worth.
    openings = [set(stems(bag.full_title_words + bag.body[:_OPENING_WORDS])) for bag in bags]
    has_word = _holds([bag.stems for bag in bags], asked)
    idf_shares = _shares([idf[stem] for stem in asked])
    views = {
        "words": (has_word, idf_shares),
        "plain_words": (has_word, _shares([1.0] * len(asked))),
        "names": (has_word, _shares([idf[stem] * (stem in asked_names) for stem in asked])),
        "opening": (_holds(openings, asked), idf_shares),
        "bigrams": (
            _holds([bag.bigrams for bag in bags], asked_bigrams),
            _shares([1.0] * len(asked_bigrams)),
        ),
    }
    single = {name: has @ share for name, (has, share) in views.items()}
    coverage = single["words"].round(9)
    titles = [set(stems(bag.title_words)) for bag in bags]

    def weight(found: set[str]) -> float:
        return math.fsum(map(idf.__getitem__, found))

    title_weights = np.array([weight(title) or 1.0 for title in titles])

    def title_shares(found: set[str]) -> np.ndarray:
        return np.array([weight(title & found) for title in titles]) / title_weights

    named = np.array([bag.is_named_in(phrase) for bag in bags])
    # inside[i, j]: the title of j is part of the title of i.
    inside = np.array([[b.is_named_in(a.title_phrase or "") for b in bags] for a in bags])
    longer = inside & ~inside.T
    asked_alone = named & ~(longer & named[:, None]).any(axis=0)
    # links[i, j]: the text of i mentions the title of j.
    links = np.array([[b.is_named_in(a.phrase) for b in bags] for a in bags])
    np.fill_diagonal(links, False)
    clean_links = links & ~inside & ~((links @ longer) > 0)
    new_links = clean_links & ~named[None, :]
    partial = np.array([title_shares(bag.stems) for bag in bags])
    suffixes = [set(stems(bag.full_title_words)) - titles[i] for i, bag in enumerate(bags)]
    single |= {
        "leads": coverage == coverage.max(),
        "behind": coverage.max() - coverage,
        "own_words": has_word @ (idf_shares * (has_word.sum(axis=0) == 1)),
        "title_asked": named,
        "title_asked_alone": asked_alone,
        "title_asked_length": asked_alone * np.log1p([len(bag.title_words) for bag in bags]),
        "title_share": title_shares(set(asked)),
        "suffix_asked": np.array([not suffix.isdisjoint(asked) for suffix in suffixes]),
        "has_suffix": np.array([bool(suffix) for suffix in suffixes]),
        "length": np.log1p([len(bag.body) for bag in bags]) / 5,
        "links_in": np.log1p(links.sum(axis=0)),
        "links_out": np.log1p(clean_links.sum(axis=1)),
    }

    left, right = np.triu_indices(count, 1)
    swap = coverage[right] > coverage[left]
    a, b = np.where(swap, right, left), np.where(swap, left, right)
    columns = {f"first_{name}": values[a] for name, values in single.items()}
    columns |= {f"second_{name}": values[b] for name, values in single.items()}
    for name, (has, share) in views.items():
        together = np.maximum(has[a], has[b]) @ share
        columns[f"together_{name}"] = together
        columns[f"together_{name}_leads"] = together >= together.max() - 1e-9
    fame = np.log1p(links.sum(axis=0))
    directed = {
        "link": links,
        "clean_link": clean_links,
        "new_link": new_links,
        "link_from_asked": clean_links & asked_alone[:, None],
        "link_fame": clean_links * fame[None, :],
        "only_link": clean_links / np.maximum(clean_links.sum(axis=1, keepdims=True), 1),
        "partial_link": partial,
        "partial_new_link": partial * (1 - single["title_share"])[None, :],
        "title_inside": inside,
    }
    for name, matrix in directed.items():
        columns[f"{name}_forward"], columns[f"{name}_back"] = matrix[a, b], matrix[b, a]

    def overlap(sets: list[set[str]]) -> np.ndarray:
        """`combinations` has the order of `triu_indices`."""
        return np.log1p([weight(one & other) for one, other in combinations(sets, 2)])

    linked = clean_links[a, b] | clean_links[b, a]
    both_asked = asked_alone[a] & asked_alone[b]
    comparing = not _COMPARING.isdisjoint(asked_words)
    columns |= {
        "linked": linked,
        "linked_coverage": linked * columns["together_words"],
        "linked_when_comparing": linked * comparing,
        "both_asked": both_asked,
        "both_asked_when_comparing": both_asked * comparing,
        "titles_asked_when_comparing": comparing
        * np.minimum(single["title_share"][a], single["title_share"][b]),
        "other_two_asked": (asked_alone.sum() >= 2) & ~both_asked,
        "same_title": inside[a, b] & inside[b, a],
        "shared_words": overlap([bag.stems for bag in bags]),
        "shared_names": overlap([(_capitalised(x.text) & x.stems) - asked_names for x in bags]),
        "shared_opening": overlap(openings),
    }
    return PairFeatures(np.stack([a, b], axis=1), columns)


SHIPPED_WEIGHTS = Path(__file__).parent / "weights"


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
        with fitted_weights("pairs", weights, SHIPPED_WEIGHTS, serialization_dir) as given:
            self._weights = {name: float(value) for name, value in given.items()}

    def score_pairs(self, question: Question) -> ScoredPairs:
        bags = narrowed_pool(question)
        if len(bags) < 2:
            return ScoredPairs([(bag.index,) for bag in bags], [0.0] * len(bags))
        pairs, columns = pair_features(question.wording, bags)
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
