"""Leaves out the sentences that are least likely to matter, before the encoder sees them."""

from collections.abc import Mapping
from itertools import compress

import numpy as np

from mhqa_plugin.corpus.text import coverage, stems_of
from mhqa_plugin.dataset_readers.annotation import Document, Sentence
from mhqa_plugin.records import Question
from mhqa_plugin.selection import Selection

_USUAL_SENTENCES = 8


def pruned(
    asked: Sentence, documents: list[Document], chances: Mapping[int, float], most: int
) -> list[Document]:
    """A paragraph keeps `most` sentences times the root of its chance, and at least one.

    One of more than eight keeps more, in proportion.
    A sentence's merit lies in the question's words, above all those that the paragraph's opening
    lacks, in naming another paragraph, and in coming early.
    """
    titles, whole, kept = {d.title_key for d in documents}, stems_of(asked.text), []
    for document in documents:
        rest = whole - stems_of(f"{document.title_key} {document.sentences[0].text}")
        others, merits = titles - {document.title_key}, []
        for place, sentence in enumerate(document.sentences):
            stems, names = stems_of(sentence.text), {mention.key for mention in sentence.mentions}
            words = coverage(rest, stems) + 2 * coverage(whole, stems)
            merits.append(words + 0.6 * bool(names & others) + 1 / (1 + place))
        length = max(len(merits) / _USUAL_SENTENCES, 1)
        count = max(round(most * length * chances[document.paragraph] ** 0.5), 1)
        places = sorted(sorted(range(len(merits)), key=lambda place: -merits[place])[:count])
        kept.append(document._replace(sentences=[document.sentences[p] for p in places]))
    return kept


def without_unlikely(selection: Selection, least: float) -> Selection:
    """The chain stays whole. The distractors come in the order of their probabilities."""
    others = selection.probabilities[selection.chain_length :] if selection.chain_length else ()
    count = selection.num_read - sum(probability < least for probability in others)
    return selection._replace(num_read=count, probabilities=selection.probabilities[:count])


def are_articles(question: Question, documents: list[Document]) -> bool:
    """Whether several were read, and they open by introducing their titles, as in Wikipedia."""
    if len(documents) < 2 or any(passage["heading"] for passage in question.retrieved or ()):
        return False
    introduced = [stems_of(d.title_key) & stems_of(d.sentences[0].text) for d in documents]
    return 2 * sum(map(bool, introduced)) > len(documents)


def likely_evidence(documents: list[Document], chances: np.ndarray, least: float) -> list[Document]:
    """`chances` has one for each sentence. A paragraph keeps its best, whatever that one's is."""
    kept, start = [], 0
    for document in documents:
        own = chances[start : (start := start + len(document.sentences))]
        sentences = compress(document.sentences, own >= min(least, own.max()))
        kept.append(document._replace(sentences=list(sentences)))
    return kept
