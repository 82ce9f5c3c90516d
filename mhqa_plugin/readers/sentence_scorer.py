"""The chance that a sentence of an article is evidence, from its words alone.

Stored models prune by these features and weights, so neither ever changes; add new ones instead.
"""

import json
import re
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from mhqa_plugin.corpus.text import words
from mhqa_plugin.cues.evidence import evidence_cues
from mhqa_plugin.graphs import Node
from mhqa_plugin.selection.beam_selector import ChainScorer

WEIGHTS = Path(__file__).parent / "weights" / "sentences.json"
_ASKS = [
    re.compile(pattern)
    for pattern in (
        r"\b(?:when|year|date|born|older|first|younger)\b",
        r"how many|population|how much|how long",
        r"\bwho",
    )
]
_YEAR, _DIGIT = re.compile(r"\b\d{4}\b"), re.compile(r"\d")


def sentence_features(nodes: Sequence[Node], chances: Mapping[int, float]) -> np.ndarray:
    """For each node but the question's. Shape: (num_nodes - 1, num_features)"""
    asked = words(nodes[0].text)
    time, number, person = (bool(pattern.search(" ".join(asked))) for pattern in _ASKS)
    bigrams, rows = set(pairwise(asked)), []
    for node in nodes[1:]:
        own = words(node.text)
        counts = len(own) / 20, len(node.entities), len(bigrams.intersection(pairwise(own)))
        length, names, phrases = np.log1p(counts)
        fits = time and bool(_YEAR.search(node.text)), number and bool(_DIGIT.search(node.text))
        rows.append(
            [chances[node.paragraph], length, names, phrases, time, number, person * names, *fits]
        )
    return np.hstack([evidence_cues(nodes)[1:], np.array(rows, dtype=np.float32)])


@cache
def _scorer() -> tuple[ChainScorer, float]:
    given = json.loads(WEIGHTS.read_bytes())
    return ChainScorer(*(np.array(given[name]) for name in ChainScorer._fields)), given["offset"]


def evidence_chances(nodes: Sequence[Node], chances: Mapping[int, float]) -> np.ndarray:
    """`chances` are the selector's, by paragraph."""
    scorer, offset = _scorer()
    return 1 / (1 + np.exp(-scorer.score(sentence_features(nodes, chances)) - offset))
