"""Leaves out the sentences that are least likely to matter, before the encoder sees them.

Stored weights depend on the order and meaning of `sentence_features`, so neither ever changes.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import compress, pairwise
from pathlib import Path

import numpy as np

from mhqa_plugin.corpus.text import coverage, stems_of, words
from mhqa_plugin.dataset_readers.annotation import Document, Sentence
from mhqa_plugin.graphs import Node
from mhqa_plugin.graphs.cues.evidence import evidence_cues
from mhqa_plugin.records import Question
from mhqa_plugin.selection import Selection
from mhqa_plugin.selection.beam_selector import ChainScorer
from mhqa_plugin.storage.bundle import fitted_weights

WEIGHTS = Path(__file__).parent / "weights" / "sentences.json"
_ASKS = [
    re.compile(pattern)
    for pattern in (
        r"\b(?:when|year|date|born|older|first|younger)\b",
        r"how many|population|how much|how long",
        r"\bwho",
        r"\b(?:where|place|city|town|country|county|state)\b",
    )
]
_YEAR, _DIGIT = re.compile(r"\b\d{4}\b"), re.compile(r"\d")
_PLACE = re.compile(r"\b(?:in|at|near|from) (?:the )?[A-Z]")
# A question and its evidence often name one relation by different words, which share no stem.
_TOPICS = [
    frozenset(topic.split())
    for topic in (
        "born birth birthday birthplace native older younger",
        "die died dies death dead killed murdered assassinated executed suicide",
        "buried burial tomb grave interred cemetery",
        "study studied educated education graduate graduated attend attended degree alma",
        "work works worked employer employed professor taught joined",
        "father mother parent parents son daughter child children "
        "grandfather grandmother grandchild",
        "married marry marriage wife husband spouse widow consort law",
        "brother sister sibling siblings uncle aunt",
        "award awards awarded prize won win earned received",
        "founded founder established formed created inception opened built",
        "located location situated based headquartered headquarters lies",
        "wrote written writer author composed composer",
    )
]


def _topics(text: str) -> set[int]:
    found = words(text)
    return {number for number, topic in enumerate(_TOPICS) if not topic.isdisjoint(found)}


def sentence_features(nodes: Sequence[Node], probs: Mapping[int, float]) -> np.ndarray:
    """For each node but the question's. Shape: (num_nodes - 1, num_features)"""
    asked, topics = words(nodes[0].text), _topics(nodes[0].text)
    time, number, person, place = (bool(pattern.search(" ".join(asked))) for pattern in _ASKS)
    bigrams, rows = set(pairwise(asked)), []
    met: defaultdict[int, set[int]] = defaultdict(set)
    for node in nodes[1:]:
        own = words(node.text)
        counts = len(own) / 20, len(node.entities), len(bigrams.intersection(pairwise(own)))
        length, names, phrases = np.log1p(counts)
        fits = (
            time and bool(_YEAR.search(node.text)),
            number and bool(_DIGIT.search(node.text)),
            place and bool(_PLACE.search(node.text)),
            person * names,
        )
        shared = topics & _topics(node.text)
        topical = bool(topics), bool(shared), bool(shared - met[node.paragraph])
        met[node.paragraph] |= shared
        rows.append(
            [probs[node.paragraph], length, names, phrases, time, number, place, *fits, *topical]
        )
    return np.hstack([evidence_cues(nodes)[1:], np.array(rows, dtype=np.float32)])


class SentenceScorer:
    """Its weights travel in the archive. One that lacks them was made with the shipped ones."""

    def __init__(self, serialization_dir: str | None) -> None:
        with fitted_weights("pruning", WEIGHTS.stem, WEIGHTS.parent, serialization_dir) as given:
            self._scorer, self._offset = ChainScorer.of(given), given["offset"]

    def __call__(self, nodes: Sequence[Node], probs: Mapping[int, float]) -> np.ndarray:
        """`probs` are the selector's, by paragraph."""
        logits = self._scorer.score(sentence_features(nodes, probs)) + self._offset
        return 1 / (1 + np.exp(-logits))


_USUAL_SENTENCES = 8


def pruned(
    asked: Sentence, documents: list[Document], probs: Mapping[int, float], most: int
) -> list[Document]:
    """A paragraph keeps `most` sentences times the root of its probability, and at least one.

    One of more than eight keeps more, in proportion.
    A sentence's priority lies in the question's words, above all those that the paragraph's opening
    lacks, in naming another paragraph, and in coming early.
    """
    titles, whole, kept = {d.title_key for d in documents}, stems_of(asked.text), []
    for document in documents:
        rest = whole - stems_of(f"{document.title_key} {document.sentences[0].text}")
        others, priorities = titles - {document.title_key}, []
        for place, sentence in enumerate(document.sentences):
            stems, names = stems_of(sentence.text), {mention.key for mention in sentence.mentions}
            words = coverage(rest, stems) + 2 * coverage(whole, stems)
            priorities.append(words + 0.6 * bool(names & others) + 1 / (1 + place))
        length = max(len(priorities) / _USUAL_SENTENCES, 1)
        count = max(round(most * length * probs[document.paragraph] ** 0.5), 1)
        places = sorted(
            sorted(range(len(priorities)), key=lambda place: -priorities[place])[:count]
        )
        kept.append(document._replace(sentences=[document.sentences[p] for p in places]))
    return kept


def without_unlikely(selection: Selection, least: float) -> Selection:
    """The chain stays whole. The distractors come in the order of their probabilities."""
    others = selection.probabilities[selection.chain_length :] if selection.chain_length else ()
    count = selection.num_read - sum(prob < least for prob in others)
    return selection._replace(num_read=count, probabilities=selection.probabilities[:count])


def are_articles(question: Question, documents: list[Document]) -> bool:
    """Whether several were read, and they open by introducing their titles, as in Wikipedia."""
    if len(documents) < 2 or any(passage["heading"] for passage in question.retrieved or ()):
        return False
    count = sum(bool(stems_of(d.title_key) & stems_of(d.sentences[0].text)) for d in documents)
    return 2 * count > len(documents)


def likely_evidence(documents: list[Document], probs: np.ndarray, least: float) -> list[Document]:
    """`probs` has one for each sentence. A paragraph keeps its best, whatever that one's is."""
    kept, start = [], 0
    for document in documents:
        own = probs[start : (start := start + len(document.sentences))]
        sentences = compress(document.sentences, own >= min(least, own.max()))
        kept.append(document._replace(sentences=list(sentences)))
    return kept
