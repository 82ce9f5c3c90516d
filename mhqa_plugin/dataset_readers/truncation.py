"""Makes paragraphs fit a budget by cutting the least promising sentences."""

from mhqa_plugin.corpus.text import content_words, coverage
from mhqa_plugin.dataset_readers.annotation import Document, Sentence


def fit_to_budget(
    asked: Sentence, documents: list[Document], max_tokens: int, max_sentences: int
) -> list[Document]:
    """Keep the sentences that open a paragraph, share words with the question or mention another
    paragraph, and those of the better paragraphs, which come first in `documents`."""
    count = sum(len(document.sentences) for document in documents)
    if count <= max_sentences and sum(d.num_tokens for d in documents) <= max_tokens:
        return documents
    asked_words = content_words(asked.text)
    titles = {document.title_key for document in documents}

    def promise(rank: int, place: int) -> float:
        document = documents[rank]
        sentence = document.sentences[place]
        overlap = coverage(asked_words, content_words(sentence.text))
        links = any(m.key in titles and m.key != document.title_key for m in sentence.mentions)
        return 2 * overlap + links + 2 / (1 + place) - 0.5 * max(rank - 1, 0)

    places = [(rank, p) for rank, d in enumerate(documents) for p in range(len(d.sentences))]
    # One endless sentence must leave room for a second paragraph.
    longest = max(max_tokens // min(len(documents), 2) - max(len(d.heading) for d in documents), 1)
    kept: list[dict[int, Sentence]] = [{} for _ in documents]
    for rank, place in sorted(places, key=lambda item: promise(*item), reverse=True):
        sentence = documents[rank].sentences[place].clipped(longest)
        cost = len(sentence.pieces.ids) + (0 if kept[rank] else len(documents[rank].heading))
        if cost <= max_tokens and max_sentences > 0:
            kept[rank][place] = sentence
            max_tokens, max_sentences = max_tokens - cost, max_sentences - 1
    return [
        document._replace(sentences=[sentences[place] for place in sorted(sentences)])
        for document, sentences in zip(documents, kept, strict=True)
        if sentences
    ]
