"""The chance that a sentence of an article is evidence, from its words alone.

Stored models prune by these features and weights, so neither ever changes; add new ones instead.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from mhqa_plugin.corpus.text import words
from mhqa_plugin.graphs import Node
from mhqa_plugin.graphs.cues.evidence import evidence_cues
from mhqa_plugin.selection.beam_selector import ChainScorer
from mhqa_plugin.selection.pair_selector import stored_weights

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


def sentence_features(nodes: Sequence[Node], chances: Mapping[int, float]) -> np.ndarray:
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
            [chances[node.paragraph], length, names, phrases, time, number, place, *fits, *topical]
        )
    return np.hstack([evidence_cues(nodes)[1:], np.array(rows, dtype=np.float32)])


class SentenceScorer:
    """Its weights travel in the archive. One that lacks them was made with the shipped ones."""

    def __init__(self, serialization_dir: str | None) -> None:
        given = stored_weights("pruning", WEIGHTS.stem, serialization_dir, WEIGHTS.parent)
        self._scorer = ChainScorer(*(np.array(given[name]) for name in ChainScorer._fields))
        self._offset = given["offset"]

    def __call__(self, nodes: Sequence[Node], chances: Mapping[int, float]) -> np.ndarray:
        """`chances` are the selector's, by paragraph."""
        logits = self._scorer.score(sentence_features(nodes, chances)) + self._offset
        return 1 / (1 + np.exp(-logits))
