"""What the scorer of hybrid search sees besides `features`. Stored weights depend on the order."""

from collections.abc import Iterator

import numpy as np

from mhqa_plugin.corpus.index.index import Entry
from mhqa_plugin.retrieval.encoders import Split
from mhqa_plugin.retrieval.features import Features, features_of
from mhqa_plugin.retrieval.hops import ROLES, Query
from mhqa_plugin.retrieval.pool import Pool

NUM_HOP_FEATURES = (7 * len(ROLES) + 9, 5)


def _seen_by(query: Query, entry_id: str) -> list[float]:
    rank = next((n for n, entry in enumerate(query.found, 1) if entry.id == entry_id), np.inf)
    if (judged := query.judged.get(entry_id)) is None:
        return [3 / (2 + rank), *[0] * 6]
    share = query.share(entry_id)
    return [
        3 / (2 + rank),
        1,
        query.probability(entry_id),
        max(judged.relevance + 8, 0) / 8,
        share,
        share * query.weight,
        judged.answer.probability * share,
    ]


def _node(entry: Entry, queries: list[Query], split: Split) -> Iterator[float]:
    for role in ROLES:
        rows = [_seen_by(query, entry.id) for query in queries if query.role == role]
        yield from np.max(rows or [[0] * 7], axis=0)
    yield max(
        (q.weight for q in queries if q.chain and q.chain[-1].entry.id == entry.id), default=0
    )
    yield from split.kinds.values()
    yield split.words.probability
    yield any(len(query.chain) > 1 for query in queries)
    yield bool(entry.passage.headings)
    yield entry.passage.record is not None
    yield any(kind == "row" for *_, kind in entry.passage.layout)


def hop_features(pool: Pool, queries: list[Query], split: Split) -> Features:
    entries = [candidate.entry for candidate in pool.candidates.values()]
    places = {entry.id: place for place, entry in enumerate(entries)}
    # How surely the name that one passage gave has led to another.
    led = np.zeros((len(entries), len(entries)))
    for query in (query for query in queries if query.chain):
        source = places[query.chain[-1].entry.id]
        for own in query.judged:
            led[source, places[own]] = max(led[source, places[own]], query.probability(own))
    files = np.array([e.file_key if e.passage.record is None else e.id for e in entries])
    numbers = np.array([entry.number for entry in entries])
    are_together = files[:, None] == files
    are_adjacent = are_together & (abs(numbers[:, None] - numbers) == 1)
    headings = np.array([" > ".join(entry.passage.headings) for entry in entries])
    edges = [led, led.T, are_together, are_adjacent, are_together & (headings[:, None] == headings)]
    usual = features_of(pool)
    return Features(
        np.hstack(
            [usual.nodes, [list(_node(e, queries, split)) for e in entries]], dtype=np.float32
        ),
        np.concatenate([usual.edges, np.stack(edges, -1)], -1, dtype=np.float32),
    )
