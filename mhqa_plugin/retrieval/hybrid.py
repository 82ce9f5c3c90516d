"""Our default retriever: by words and by meaning, hop by hop."""

import logging
import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import torch
from safetensors.torch import load_file

from mhqa_plugin.corpus.citation import Hop, Route
from mhqa_plugin.corpus.index.embedding import Embedding, why_unembedded
from mhqa_plugin.corpus.index.index import Index
from mhqa_plugin.records.wording import without_background
from mhqa_plugin.retrieval import encoders
from mhqa_plugin.retrieval.breadth_first import BreadthFirstRetriever
from mhqa_plugin.retrieval.currency import current_first
from mhqa_plugin.retrieval.encoders import CrossEncoder, Embedder, Split, tokenizer
from mhqa_plugin.retrieval.features import NUM_FEATURES
from mhqa_plugin.retrieval.hop_features import NUM_HOP_FEATURES, hop_features
from mhqa_plugin.retrieval.hops import Hops, Query
from mhqa_plugin.retrieval.pool import Candidate, Pool
from mhqa_plugin.retrieval.retriever import Hit, Retriever
from mhqa_plugin.retrieval.scorer import PoolScorer
from mhqa_plugin.retrieval.spelling import respelled, spelled_out
from mhqa_plugin.storage.weights import CheckpointUnavailable

logger = logging.getLogger(__name__)

SCORER_FILE = "scorer.safetensors"
# So many of a search's passages that the cross-encoder has not read are still candidates.
_UNJUDGED = 4
# From these chances on, a ready model reads a passage, and may give its answer as an alternative.
_LIKELY, _RIVALS_CHANCE = 0.15, 0.25


def new_scorer() -> PoolScorer:
    return PoolScorer(*map(sum, zip(NUM_FEATURES, NUM_HOP_FEATURES, strict=True)))


def _relevance(queries: list[Query]) -> dict[str, float]:
    """For each judged passage, the cross-encoder's greatest probability that it is evidence."""
    pairs = (
        (query.weight * query.probability(own), own) for query in queries for own in query.judged
    )
    return {own: value for value, own in sorted(pairs)}


def _rivals(queries: list[Query], chances: dict[str, float]) -> Iterator[str]:
    """Passages of other files that answer as well as the likeliest, and may disagree with it.

    The scorer has learned to pick one of such, but the model should read them all.
    """
    for query in (query for query in queries if query.role in ("whole", "rest") and query.judged):
        first = max(query.judged, key=chances.__getitem__)
        least = max(query.judged[first].relevance - 1, 0) if chances[first] > 0.5 else math.inf
        others = (own for own in query.judged if own.partition(":")[0] != first.partition(":")[0])
        yield from (own for own in others if query.judged[own].relevance > least)


def gather(hops: Hops, index: Index, question: str) -> tuple[Pool, Split]:
    """What the searches judged, what words alone find, and what the best of those link to."""
    split, pool = hops.run(question), Pool(index, question)
    pool.start(None)
    for query in hops.queries:
        last = query.chain[-1] if query.chain else None
        route = Route(by="search", after=None, words="")
        if last:
            route = Route(
                by="asked_again", after=pool.candidates[last.entry.id].label, words=last.name
            )
        pool.add(query.found[: len(query.judged) + _UNJUDGED], route)
    best = _relevance(hops.queries)
    leaders = [pool.candidates[own] for own in sorted(best, key=lambda own: -best[own])]
    is_single = split.kinds["single"] > 0.9
    for leader, breadth in zip(leaders, (2,) if is_single else (4, 3, 2), strict=False):
        pool.follow(leader, breadth)
    return pool, split


@Retriever.register("hybrid")
class HybridRetriever(Retriever):
    """Registered as `hybrid`. docs/retrieval.md describes its steps.

    With `vectors` true, a corpus of any size is embedded, and with false none is.
    """

    def __init__(
        self,
        corpus: str | list[str],
        num_passages: int = 10,
        vectors: bool | None = None,
        exclude: str | list[str] | None = None,
        ignore: bool = True,
    ) -> None:
        super().__init__(corpus, num_passages, exclude, ignore)
        self._vectors = vectors

    @cached_property
    def _models(self) -> tuple[Embedder, CrossEncoder, PoolScorer] | None:
        try:
            embedder, judge = Embedder(encoders.MODELS), CrossEncoder(encoders.MODELS)
        except CheckpointUnavailable as error:
            logger.warning("Searching by words alone. %s", error)
            return None
        with torch.random.fork_rng(devices=[]):
            (scorer := new_scorer()).load_state_dict(load_file(encoders.MODELS / SCORER_FILE))
        return embedder, judge, scorer

    @cached_property
    def _by_words(self) -> BreadthFirstRetriever:
        return BreadthFirstRetriever([], self.num_passages)

    @property
    def embedding(self) -> Embedding | None:
        if self._models is None or self._vectors is False:
            return None
        return Embedding(self._models[0], bool(self._vectors))

    def opened(self) -> Index:
        index = super().opened()
        if (embedding := self.embedding) and (why := why_unembedded(index, embedding.embed.key)):
            logger.warning("%s", why)
        return index

    @property
    def cache_key(self) -> Any:
        models = self._models and [model.key for model in self._models[:2]]
        return [
            self.index.version,
            self.num_passages,
            models,
            self._embedder() and [*self.index.vectors.files],
        ]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_models"}

    def _embedder(self) -> Embedder | None:
        """If the index has its vectors."""
        if self._models is None or self._vectors is False:
            return None
        return self._models[0] if self.index.vectors.model == self._models[0].key else None

    def _is_word(self, word: str) -> bool:
        return tokenizer(encoders.MODELS).token_to_id(word) is not None

    def _put_right(self, question: str) -> str:
        return respelled(self.index, without_background(question), self._is_word)

    def wording(self, question: str, hits: Sequence[Hit] = ()) -> str:
        """With the likeliest bridge put before its words, so that it can still be overruled."""
        text = self._put_right(question)
        chains = (h.route["hops"] for h in hits[:5] if "hops" in h.route and h.chance >= _LIKELY)
        for hop in next(chains, [])[:1]:
            text = text.replace(hop["words"], f"{hop['answer']} ({hop['words']})", 1)
        return text

    def search(self, question: str) -> list[Hit]:
        index, question = self.index, self._put_right(question)
        if self._models is None:
            hits = self._by_words.over(index).search(spelled_out(index, question))
            return current_first(index, question, hits, {hit.id: hit.chance for hit in hits})
        _, judge, scorer = self._models
        hops = Hops(index, self._embedder(), judge)
        pool, split = gather(hops, index, question)
        if not pool.candidates:
            return []
        probs = scorer.probabilities(hop_features(pool, hops.queries, split)).tolist()
        chances = dict(zip(pool.candidates, probs, strict=True))
        chances |= {
            own: max(chances[own], _RIVALS_CHANCE) for own in _rivals(hops.queries, chances)
        }
        best = sorted(chances, key=lambda own: -chances[own])[: max(self.num_passages, 10)]
        hits = [self._hit(pool.candidates[own], chances[own], hops.queries) for own in best]
        return current_first(index, question, hits, _relevance(hops.queries))[: self.num_passages]

    def _hit(self, candidate: Candidate, chance: float, queries: list[Query]) -> Hit:
        """With the hops of the search that took this passage most surely for the answer's."""
        entry, route = candidate.entry, candidate.route

        def sureness(query: Query) -> float:
            is_own = entry.id in query.judged and all(b.entry.id != entry.id for b in query.chain)
            return (
                query.probability(entry.id) * query.weight**0.5 * len(query.chain) if is_own else 0
            )

        query = max((q for q in queries if q.role == "rest"), key=sureness, default=None)
        if query is None or sureness(query) < 0.05:
            return Hit(entry.id, chance, route)
        hops = [
            Hop(
                words=b.words,
                answer=b.name,
                source=self.index.source_of(b.entry),
                number=b.entry.number,
                start=b.start,
            )
            for b in query.chain
        ]
        last = query.chain[-1]
        after = last.entry.passage.title or hops[-1]["source"]
        return Hit(
            entry.id, chance, Route(by="asked_again", after=after, words=last.name, hops=hops)
        )
