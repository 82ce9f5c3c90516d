"""One search by words and by meaning."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from mhqa_plugin.corpus.index.index import Entry, Index

_DEPTH = 40
# Lower than the usual 60, since only the first few will be read.
_RANK_OFFSET = 10


def fused(
    index: Index, terms: Mapping[str, float], vector: np.ndarray | None, limit: int
) -> list[Entry]:
    """Reciprocal rank fusion (Cormack et al., 2009): score = sum of 1 / (10 + rank)."""
    by_words = {entry.id: entry for entry, _ in index.search(terms, _DEPTH)}
    by_meaning = [] if vector is None else index.nearest(vector, _DEPTH)
    scores = Counter[str]()
    for ranking in (by_words, by_meaning):
        scores.update({own: 1 / (_RANK_OFFSET + rank) for rank, own in enumerate(ranking, 1)})
    return [by_words.get(own) or index.get(own) for own, _ in scores.most_common(limit)]
