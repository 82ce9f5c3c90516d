"""Gathers a question's candidates, breadth-first: by search, then along the best ones' links."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from itertools import islice

from mhqa_plugin.corpus.citation import Route
from mhqa_plugin.corpus.index.index import Entry, Index
from mhqa_plugin.corpus.index.terms import (
    LONGEST_NAME,
    abbreviations,
    anchor_key,
    context_of,
    name_key,
    names_of,
    terms_of,
    words_of,
)
from mhqa_plugin.corpus.text import STOP_WORDS
from mhqa_plugin.retrieval.spelling import question_terms

# How much of a long passage is looked at.
_CHARACTERS = 3000
_SENTENCE_END = re.compile(r"(?<=[a-z0-9)]{2}[.!?])\s*(?=[A-Z])|\n\n")
_CAPITALISED = re.compile(r"\b[^\Wa-z_]\w*")
# A name with more passages, such as the heading "Overview", leads nowhere.
_MAX_NAME_COUNT = 8
_NAMED, _SEARCHED, _RERANKED = 4, 10, 40
Rerank = Callable[[str, list[Entry]], list[tuple[Entry, float]]]


class Text:
    """The words of a question or a passage."""

    def __init__(self, text: str) -> None:
        self.text = text = text.replace("\u00a0", " ")
        self.terms = terms_of(text)
        self.words = words_of(text)
        self.phrase = f" {' '.join(self.words)} "

    @cached_property
    def capitalised(self) -> str:
        return " ".join(_CAPITALISED.findall(self.text))

    def says(self, name: str) -> bool:
        return f" {name} " in self.phrase

    def names(self, index: Index, any_case: bool = False) -> list[str]:
        """The index's names that it says, without those within a longer one.

        Unless `any_case`, one that opens with a small letter must have two or three words.
        """
        words, capitals, found, covered = self.words, set(words_of(self.capitalised)), [], 0
        for start, word in enumerate(words):
            is_free = any_case or word in capitals
            if not is_free and word in STOP_WORDS:
                continue
            last = min(start + (LONGEST_NAME if is_free else 3), len(words))
            for stop in range(last, max(start + (not is_free), covered), -1):
                if (any_case or words[stop - 1] not in STOP_WORDS) and index.name_count(
                    name := " ".join(words[start:stop])
                ):
                    found.append(name)
                    covered = stop
                    break
        return list(dict.fromkeys(found))


class Candidate(Text):
    def __init__(self, entry: Entry, route: Route, index: Index) -> None:
        passage = entry.passage
        super().__init__(passage.text[:_CHARACTERS])
        self.entry, self.route = entry, route
        self.label = passage.title or index.source_of(entry)
        self.title_terms = terms_of(context_of(passage, index.paths_of(entry.file_key)))
        self.counts = Counter(self.title_terms + self.terms)
        self.own_names = names_of(passage)
        self.sentences = [set(terms_of(part)) for part in _SENTENCE_END.split(self.text)]
        self.targets = {index.target_of(entry, link): words for words, link in passage.links[:50]}
        own = [heading for heading in passage.headings if heading in passage.subjects]
        headings = own + ([""] if entry.id.endswith(":0") else [])
        self.addresses = {*self.own_names, *(anchor_key(entry.file_key, h) for h in headings)}


class Pool:
    def __init__(self, index: Index, question: str) -> None:
        self.index, self.question = index, Text(question)
        self.idf = {term: index.rarity(term) for term in question_terms(index, question)}
        self.asked_names = self.question.names(index, any_case=True)
        self.candidates: dict[str, Candidate] = {}
        # Each one's BM25 score, against the best; and for a second search, by its leader too.
        self.scores: dict[str, float] = {}
        self.second_scores: dict[tuple[str, str], float] = {}
        self.followed: set[str] = set()

    def _add(self, found: Iterable[tuple[Entry, float]], route: Route) -> None:
        self.add((entry for entry, _ in found), route)

    def add(self, entries: Iterable[Entry], route: Route) -> None:
        for entry in entries:
            if entry.id not in self.candidates:
                self.candidates[entry.id] = Candidate(entry, route, self.index)

    def weight(self, terms: Iterable[str]) -> float:
        return sum(map(self.index.rarity, sorted(set(terms))))

    def covered(self, terms: Collection[object]) -> float:
        return sum(idf for term, idf in self.idf.items() if term in terms)

    def start(self, rerank: Rerank | None) -> None:
        """The passages that the question names, and those that a search finds."""
        asked = dict.fromkeys(self.idf, 1.0)
        names = sorted(self.asked_names, key=lambda name: -self.weight(terms_of(name)))
        for name in names[:_NAMED]:
            self._add(self.index.search(asked, 2, name=name), _route("named", None, name))
        found = self.index.search(asked, _RERANKED if rerank else _SEARCHED)
        if rerank:
            found = rerank(self.question.text, [entry for entry, _ in found])[:_SEARCHED]
        self.scores = {entry.id: score / found[0][1] for entry, score in found}
        self._add(found, _route("search", None, ""))

    def first_guess(self) -> list[Candidate]:
        total = sum(self.idf.values()) or 1.0

        def promise(candidate: Candidate) -> float:
            named = (terms_of(name) for name in candidate.own_names if name in self.asked_names)
            share = max(map(self.covered, named), default=0) / total
            return self.scores.get(candidate.entry.id, 0.4) + 1.5 * share

        return sorted(self.candidates.values(), key=promise, reverse=True)

    def follow(self, leader: Candidate, breadth: int) -> None:
        """Adds up to `breadth` passages by each kind of link from the leader."""
        self.followed.add(leader.entry.id)
        best = max(leader.sentences, key=self.covered)
        rest = {term: 0.3 if term in leader.counts else 1.0 for term in self.idf}

        def promise(words: str) -> float:
            terms = set(terms_of(words))
            near = max((self.covered(s) for s in leader.sentences if terms <= s), default=0)
            rarest = max(map(self.index.rarity, terms), default=0)
            return rarest + 0.2 * min(len(terms), 3) + near / (self.covered(best) or 1) / 2

        for kind, links in (("hyperlink", leader.targets), ("name", dict(self._named_by(leader)))):
            known = (name for name in links if 0 < self.index.name_count(name) <= _MAX_NAME_COUNT)
            for name in islice(sorted(known, key=lambda n: -promise(links[n])), breadth):
                found = self.index.search(rest, 1 + (self.index.name_count(name) > 1), name=name)
                self._add(found, _route(kind, leader, links[name]))

        new = {*best, *terms_of(leader.capitalised)} - self.idf.keys() - {*leader.title_terms}
        shared = sorted(term for term in new if self.index.frequency(term) > 1)
        bridge = sorted(shared, key=lambda t: -self.index.rarity(t) - 0.3 * (t in best))[:8]
        found = self.index.search(rest | dict.fromkeys(bridge, 0.7), breadth + 1)
        found = [(entry, score) for entry, score in found if entry.id != leader.entry.id]
        for entry, score in found:
            self.second_scores[leader.entry.id, entry.id] = score / found[0][1]
            if entry.id not in self.candidates:
                words = _shared(leader, entry, bridge)
                self._add([(entry, score)], _route("second_search", leader, words))
        for name in leader.own_names[:1]:
            if terms := terms_of(name):
                found = self.index.search(rest, min(breadth, 3), required=terms)
                self._add(found, _route("backlink", leader, name))

    def _named_by(self, leader: Candidate) -> Iterator[tuple[str, str]]:
        spelled_out = (name_key(form) for pair in abbreviations(leader.text) for form in pair)
        for name in (*leader.names(self.index), *spelled_out):
            is_own = name in leader.own_names and self.index.name_count(name) < 2
            if name not in self.asked_names and not is_own:
                yield name, name


def _shared(leader: Candidate, entry: Entry, bridge: list[str]) -> str:
    """The words of the leader that drew a passage in."""
    held = set(bridge).intersection(terms_of(f"{entry.passage.title or ''} {entry.passage.text}"))
    words = dict.fromkeys(leader.words) if held else {}
    return " ".join(word for word in words if not held.isdisjoint(terms_of(word)))


def _route(by: str, leader: Candidate | None, words: str) -> Route:
    return Route(by=by, after=leader.label if leader else None, words=words)


def gather(index: Index, question: str, rerank: Rerank | None = None) -> Pool:
    pool = Pool(index, question)
    pool.start(rerank)
    for leader, breadth in zip(pool.first_guess(), (4, 3, 2, 1), strict=False):
        pool.follow(leader, breadth)
    return pool
