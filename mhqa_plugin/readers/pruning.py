"""Leaves out the sentences that are least likely to matter, before the encoder sees them."""

from collections.abc import Mapping

from mhqa_plugin.corpus.text import coverage, stems_of
from mhqa_plugin.readers.annotation import Document, Sentence


def pruned(
    asked: Sentence, documents: list[Document], chances: Mapping[int, float], most: int
) -> list[Document]:
    """A paragraph keeps `most` sentences times the root of its chance, and at least one.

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
        count = max(round(most * chances[document.paragraph] ** 0.5), 1)
        places = sorted(sorted(range(len(merits)), key=lambda place: -merits[place])[:count])
        kept.append(document._replace(sentences=[document.sentences[p] for p in places]))
    return kept
