"""What the scorer sees of a pool. Stored weights depend on the order and meaning of these."""

from collections.abc import Collection, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from mhqa_plugin.corpus.index.terms import terms_of
from mhqa_plugin.retrieval.pool import Candidate, Pool

# Of a node, and of an edge.
NUM_FEATURES = (35, 32)
_COMPARING = {"both", "or", "same"}
_NESTING = {"of", "that", "which", "who", "whose", "where", "when", "s"}
_OPENING_TERMS = 12


class Features(NamedTuple):
    # Shape: (num_candidates, num_node_features)
    nodes: np.ndarray
    # Indexed [from, to]. Shape: (num_candidates, num_candidates, num_edge_features)
    edges: np.ndarray


def _holds(bags: Sequence[Collection[object]], items: Sequence[object]) -> np.ndarray:
    """Shape: (len(bags), len(items))"""
    places = {item: place for place, item in enumerate(items)}
    held = np.zeros((len(bags), len(items)), dtype=np.float32)
    for row, bag in zip(held, bags, strict=True):
        row[[places[item] for item in bag if item in places]] = 1
    return held


def _shares(weights: np.ndarray) -> np.ndarray:
    return weights / np.maximum(weights.sum(-1, keepdims=True), 1e-6)


def _against_best(values: np.ndarray) -> np.ndarray:
    return values / max(values.max(), 1e-6)


def _subject(candidate: Candidate) -> set[str]:
    return set(terms_of(candidate.own_names[0]) if candidate.own_names else candidate.terms[:3])


def _nodes(pool: Pool, found: list[Candidate], has: np.ndarray, idf: np.ndarray) -> np.ndarray:
    question, asked = pool.question, list(pool.idf)
    total = sum(pool.idf.values()) or 1.0
    capitals = _holds([terms_of(question.capitalised)], asked)[0]
    counts = np.array([[c.counts[term] for term in asked] for c in found], dtype=np.float32)
    lengths = np.array([len(c.terms) + 1 for c in found])
    bigrams = list(dict.fromkeys(pairwise(question.terms)))
    named = [[name for name in c.own_names if name in pool.asked_names] for c in found]
    name_terms = _holds([[*chain.from_iterable(map(terms_of, own))] for own in named], asked)
    subjects = list(map(_subject, found))
    views = [
        has @ idf,
        has @ _shares(idf * capitals),
        has @ _shares(idf * (1 - capitals)),
        (counts / (counts + 0.3 + 0.9 * lengths[:, None] / 60)) @ idf,
        _holds([c.title_terms + c.terms[:_OPENING_TERMS] for c in found], asked) @ idf,
        _holds(subjects, asked) @ idf,
        np.array([max(map(pool.covered, c.sentences)) / total for c in found]),
        _holds([[*pairwise(c.title_terms + c.terms)] for c in found], bigrams).sum(-1)
        / max(len(bigrams), 1),
        name_terms @ idf,
    ]
    columns = [
        *views,
        *map(_against_best, views),
        [pool.scores.get(c.entry.id, 0) for c in found],
        has @ (idf / np.maximum(has.sum(0), 1)) * 3,
        (has * idf).max(-1, initial=0) / max(idf.max(initial=0), 1e-6),
        list(map(bool, named)),
        [any(map(question.says, c.own_names[:2])) for c in found],
        [bool(own) and own[0] == c.own_names[0] for own, c in zip(named, found, strict=True)],
        [1 / max(pool.index.name_count(own[0]), 1) if own else 0 for own in named],
        [len(own[0].split()) ** 0.5 / 2 if own else 0 for own in named],
        (name_terms * capitals).sum(-1) / np.maximum(name_terms.sum(-1), 1),
        [pool.covered(subject) / (pool.weight(subject) or 1) for subject in subjects],
        [pool.covered(c.title_terms) / (pool.weight(c.title_terms) or 1) for c in found],
        [bool(c.title_terms) for c in found],
        np.log(lengths) / 4 - 1,
    ]
    whole = [
        np.log1p(len(question.words)) - 2.5,
        np.log1p(sum(word in _NESTING for word in question.words)),
        not _COMPARING.isdisjoint(question.words),
        capitals @ idf,
    ]
    return np.array([*columns, *([value] * len(found) for value in whole)], dtype=np.float32).T


def _mentions(pool: Pool, found: list[Candidate]) -> list[np.ndarray]:
    """Whether i says a name of j; one that the question does not; and how telling that one is."""
    matrices = np.zeros((6, len(found), len(found)), dtype=np.float32)
    total = sum(pool.idf.values()) or 1.0
    for j, target in enumerate(found):
        for place, name in reversed(list(enumerate(target.own_names[:8]))):
            terms = set(terms_of(name))
            for i, source in enumerate(found):
                if not source.says(name) or any(name in own for own in source.own_names[:1]):
                    continue
                matrices[0, i, j] = 1
                if not pool.question.says(name):
                    near = (pool.covered(s) for s in source.sentences if terms <= s)
                    matrices[1:, i, j] = (
                        1 if place < 2 else 0.5,
                        min(pool.weight(terms), 2),
                        1 / max(pool.index.name_count(name), 1),
                        max(near, default=0) / total,
                        terms <= set(terms_of(source.capitalised)),
                    )
    linked = [[not a.targets.keys().isdisjoint(b.addresses) for b in found] for a in found]
    # No training record has hyperlinks. One counts as the plainest of mentions.
    as_mention = np.array([1, 1, 1.2, 1, 0.2, 1], dtype=np.float32)[:, None, None]
    return list(np.maximum(matrices, as_mention * np.array(linked)))


def _edges(pool: Pool, found: list[Candidate], has: np.ndarray, idf: np.ndarray) -> np.ndarray:
    holders: dict[str, int] = {}
    for term in chain.from_iterable(c.counts for c in found):
        holders[term] = holders.get(term, 0) + 1
    shared = [term for term, count in holders.items() if count > 1 and term not in pool.idf]
    rarity = np.array([pool.index.rarity(term) for term in shared], dtype=np.float32)
    # A bridge is rare in the corpus, and in the pool too.
    telling = rarity**2 / np.sqrt([holders[term] - 1 for term in shared], dtype=np.float32)
    held = _holds([c.counts for c in found], shared)
    capitals = _holds([terms_of(c.capitalised) + c.title_terms for c in found], shared)
    best = _holds([max(c.sentences, key=pool.covered) for c in found], shared)
    opening = _holds([c.title_terms + c.terms[:_OPENING_TERMS] for c in found], shared)
    subjects = list(map(_subject, found))
    subject = _holds(subjects, shared) * rarity
    of_subject = subject / np.array([pool.weight(own) or 1 for own in subjects])[:, None]
    own_subject = _holds(subjects, shared)
    gain = ((1 - has) * idf) @ has.T
    ids, labels = [c.entry.id for c in found], np.array([" ".join(c.title_terms) for c in found])
    titled = np.array([bool(c.title_terms) for c in found])
    directed = [
        *_mentions(pool, found),
        (held * (1 - own_subject)) @ of_subject.T,
        (best * (1 - own_subject)) @ of_subject.T,
        np.log1p((capitals * (1 - own_subject) * telling) @ opening.T * 3),
        np.log1p((best * telling) @ held.T * 3),
        gain * 2,
        gain / np.maximum(gain.max(-1, keepdims=True), 1e-6),
        np.array([[pool.second_scores.get((a, b), 0) for b in ids] for a in ids]),
    ]
    together = (has @ idf)[:, None] + gain
    mutual = [
        together,
        _against_best(together) ** 4,
        np.log1p((held * telling) @ held.T),
        np.log1p((capitals * telling) @ capitals.T * 3),
        own_subject @ of_subject.T,
        (labels[:, None] == labels) & titled,
    ]
    stacked = [*directed, *(matrix.T for matrix in directed), *mutual]
    return np.stack(stacked, axis=-1).astype(np.float32)


# BLAS can flag an invalid value in a product of small, finite matrices.
@np.errstate(invalid="ignore")
def features_of(pool: Pool) -> Features:
    found, asked = list(pool.candidates.values()), list(pool.idf)
    has = _holds([candidate.counts for candidate in found], asked)
    idf = _shares(np.array(list(pool.idf.values()), dtype=np.float32))
    return Features(_nodes(pool, found, has, idf), _edges(pool, found, has, idf))
