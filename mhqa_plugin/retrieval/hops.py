"""Search, read, ask again: the searches that one question leads to.

In "Who leads the team that approves leave?", the words "the team that approves leave" stand for a
name, the bridge. We search for those words, read the name, and search with it in their place.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from mhqa_plugin.corpus.index.embedding import described
from mhqa_plugin.corpus.index.index import Entry, Index
from mhqa_plugin.corpus.index.terms import name_key, own_terms
from mhqa_plugin.retrieval.encoders import CrossEncoder, Embedder, Judgement, Span, Split
from mhqa_plugin.retrieval.fusion import fused
from mhqa_plugin.retrieval.spelling import question_terms, spelled_out

MAX_HOPS = 3
# For the question itself, for a bridge, for what is left once that is known, or for one side.
Role = Literal["whole", "bridge", "rest", "side"]
ROLES: tuple[Role, ...] = ("whole", "bridge", "rest", "side")
# A question is split if that is at least so probable, and a further hop must be more so.
_FIRST_SPLIT, _FURTHER_SPLIT = 0.15, 0.5
# A second bridge is followed if it is at least this probable, against the first.
_RIVAL = 0.25
# The cross-encoder reads so many passages at a time, and stops once it is this sure of one.
_ROUND, _SURE = 4, 0.7
# Of the passages that a search finds, it reads at most so many.
_FOUND, _MOST_READ, _FEWEST_READ = 12, 8, 2


class Bridge(NamedTuple):
    # The words that stood for it, and its name.
    words: str
    name: str
    entry: Entry
    # Where the name stands in that passage.
    start: int


@dataclass
class Query:
    text: str
    role: Role
    # The bridges whose names are in its text, and the probability that they are all right.
    chain: tuple[Bridge, ...] = ()
    weight: float = 1.0
    # In the order of the fused search. The first few are judged.
    found: list[Entry] = field(default_factory=list)
    judged: dict[str, Judgement] = field(default_factory=dict)

    def probability(self, entry_id: str) -> float:
        return 1 / (1 + math.exp(-self.judged[entry_id].relevance))

    def share(self, entry_id: str) -> float:
        """Of the softmax over the judged passages."""
        own = self.judged[entry_id].relevance
        return 1 / sum(math.exp(other.relevance - own) for other in self.judged.values())


class Hops:
    """After `run`, `queries` are the searches that were made, and `split` is the question's."""

    def __init__(self, index: Index, embedder: Embedder | None, judge: CrossEncoder) -> None:
        self._index, self._embedder, self._judge = index, embedder, judge
        self.queries: list[Query] = []

    def _text(self, entry: Entry) -> tuple[str, int]:
        return described(entry.passage, self._index.paths_of(entry.file_key)[0])

    def _search(self, query: Query, depth: int, context: str = "") -> Query:
        """The `context` counts a little in the search by words."""
        index = self._index
        terms = dict.fromkeys(own_terms(context), 0.2)
        text = spelled_out(index, query.text)
        terms |= dict.fromkeys(question_terms(index, text), 1.0)
        vector = self._embedder.vector(text) if self._embedder else None
        name = name_key(query.chain[-1].name) if query.chain and query.role == "rest" else ""
        named = [entry for entry, _ in index.search(terms, 2, name=name)] if name else []
        query.found = list(
            {e.id: e for e in [*named, *fused(index, terms, vector, _FOUND)]}.values()
        )
        for start in range(0, min(depth, len(query.found)), _ROUND):
            entries = query.found[start : min(start + _ROUND, depth)]
            judgements = self._judge.judge(text, map(self._text, entries))
            query.judged |= zip((entry.id for entry in entries), judgements, strict=True)
            if max(map(query.probability, query.judged)) > _SURE:
                break
        self.queries.append(query)
        return query

    def _bridges(self, query: Query, question: str) -> list[tuple[Bridge, float]]:
        """The names that its passages give, the likeliest first. None is in the question."""
        asked, best, totals = (
            set(own_terms(question)),
            dict[str, tuple[float, Bridge]](),
            dict[str, float](),
        )
        for entry in query.found[: len(query.judged)]:
            (text, offset), span = self._text(entry), query.judged[entry.id].answer
            name = text[span.start : span.end]
            if not asked.issuperset(terms := own_terms(name)):
                weight, key = query.share(entry.id) * span.probability**0.5, " ".join(terms)
                totals[key] = totals.get(key, 0) + weight
                if weight > best.get(key, (0,))[0]:
                    best[key] = weight, Bridge(query.text, name, entry, span.start - offset)
        return [(best[key][1], totals[key]) for key in sorted(best, key=lambda k: -totals[k])]

    def _ask_again(self, before: Query, words: Span) -> None:
        question = before.text
        inner = Query(question[words.start : words.end], "bridge", before.chain, before.weight)
        bridges = self._bridges(self._search(inner, _MOST_READ, question), question)
        for rank, (bridge, weight) in enumerate(bridges[: 1 if before.chain else 2]):
            if weight < _RIVAL * bridges[0][1]:
                break
            text = question[: words.start] + bridge.name + question[words.end :]
            query = Query(text, "rest", (*before.chain, bridge), before.weight * weight)
            split = (
                self._judge.split(text) if not rank and len(query.chain) < MAX_HOPS - 1 else None
            )
            goes_on = (
                split and split.kinds["chain"] > _FURTHER_SPLIT and _is_part(split.words, text)
            )
            self._search(query, _FEWEST_READ if rank or goes_on else _MOST_READ)
            if split and goes_on and text[split.words.start : split.words.end] != bridge.name:
                self._ask_again(query, split.words)

    def run(self, question: str) -> Split:
        split = self._judge.split(question)
        is_chain = split.kinds["chain"] > _FIRST_SPLIT and _is_part(split.words, question)
        sides = (
            list(_each_side(question, split)) if split.kinds["comparison"] > _FIRST_SPLIT else []
        )
        is_other = is_chain and split.kinds["single"] < 0.3
        depth = _FEWEST_READ if is_other else _ROUND if sides else _MOST_READ
        whole = self._search(Query(question, "whole"), depth)
        if is_chain:
            self._ask_again(whole, split.words)
        for text in sides:
            self._search(Query(text, "side"), _FEWEST_READ)
        return split


def _is_part(span: Span, question: str) -> bool:
    return (
        bool(own_terms(question[span.start : span.end]))
        and span.end - span.start < len(question) - 3
    )


def _each_side(question: str, split: Split) -> Iterator[str]:
    """The question without its second side, and without its first."""
    first, second = sorted(split.sides)
    if first.end <= second.start:
        yield from (question[: other.start] + question[other.end :] for other in (second, first))
