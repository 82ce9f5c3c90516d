"""The costly part of reading: the tokens and entities of each sentence, cut to a budget."""

import re
from collections.abc import Iterable, Sequence
from html import unescape
from typing import NamedTuple

from mhqa_plugin.corpus.sentences import is_doubtful_end, sentence_ends
from mhqa_plugin.corpus.text import bare_title, content_words, coverage, plain_spaces, unbroken
from mhqa_plugin.dataset_readers.tokenizer import OffsetTokenizer, Wordpieces
from mhqa_plugin.graphs import EntityRecognizer, Mention, NodeMention
from mhqa_plugin.graphs.recognizer import NameMatcher, entity_key, merge_mentions
from mhqa_plugin.records import Question
from mhqa_plugin.records.wording import asking_part
from mhqa_plugin.storage.cache import ResultCache

MAX_TITLE_TOKENS = 32
_ENTITY_OR_LETTER = re.compile(r"&#?\w{1,32};?|.", re.DOTALL)


class Sentence(NamedTuple):
    """Offsets and token ranges count from the start of the sentence."""

    number: int
    text: str
    pieces: Wordpieces
    mentions: tuple[NodeMention, ...]
    # Whether it may be the rest of the sentence before it.
    continues: bool = False

    def clipped(self, length: int, first: int = 0) -> "Sentence":
        mentions = (
            m._replace(first_token=m.first_token - first, end_token=m.end_token - first)
            for m in self.mentions
            if first <= m.first_token and m.end_token <= first + length
        )
        return self._replace(
            pieces=self.pieces.part(first, first + length), mentions=tuple(mentions)
        )

    def tokens_over(self, start: int, end: int) -> tuple[int, int]:
        """The tokens that overlap a character range, the end excluded."""
        return self.pieces.over(start, end)


def shortened_question(asked: Sentence, length: int) -> Sentence:
    """Cuts background first: what is kept ends with the sentence that asks."""
    if len(asked.pieces.ids) <= length:
        return asked
    _, stop = asked.tokens_over(*asking_part(asked.text))
    openings = (asked.tokens_over(end, end)[0] for end in (0, *sentence_ends(asked.text)))
    first = next((token for token in openings if stop - length <= token < stop), stop - length)
    return asked.clipped(length, first)


class Document(NamedTuple):
    """A paragraph that is read. Sentences without tokens are left out, and keep their numbers."""

    paragraph: int
    # Tokens that precede the first sentence: the title, or a separator.
    heading: list[int]
    title_key: str
    sentences: list[Sentence]
    # The heading's tokens with their ranges in the title as given, if an answer may lie there.
    title: Wordpieces | None = None

    @property
    def num_tokens(self) -> int:
        return len(self.heading) + sum(len(sentence.pieces.ids) for sentence in self.sentences)


def title_key(title: str | None) -> str:
    return entity_key(bare_title(unescape(title or "")))


class Annotator:
    def __init__(
        self,
        tokenizer: OffsetTokenizer,
        recognizer: EntityRecognizer,
        cache: ResultCache | None = None,
    ) -> None:
        self._cache = cache or ResultCache()
        self._tokenizer = tokenizer
        self._recognizer = recognizer

    def annotate(
        self,
        question: Question,
        read: Sequence[int],
        names: Iterable[str],
        show_titles: bool,
        title_answers: bool = False,
    ) -> tuple[Sentence, list[Document]]:
        """The question and the paragraphs in `read`. `names` are entities wherever they occur."""
        matcher = NameMatcher(names)
        (asked,) = self._sentences([question.wording], matcher, leading_space=False)
        documents = []
        for index in read:
            paragraph = question.paragraphs[index]
            found = self._sentences(paragraph.sentences, matcher)
            given = paragraph.given_ends is not None
            sentences = [
                sentence._replace(
                    continues=start > 0 and is_doubtful_end(paragraph.text, start, given)
                )
                for sentence, (start, _) in zip(found, paragraph.sentence_spans, strict=True)
                if sentence.pieces.ids
            ]
            title = self._title(paragraph.title) if show_titles and paragraph.title else None
            if sentences:
                heading, key = title.ids if title else [], title_key(paragraph.title)
                documents.append(
                    Document(index, heading, key, sentences, title if title_answers else None)
                )
        return asked, documents

    def _title(self, title: str) -> Wordpieces:
        """HotpotQA's titles have HTML entities. The colon that follows covers no text."""
        shown = unescape(title)
        (pieces,) = self._tokenizer.tokenize([f"{shown}:"])
        ids, starts, ends = pieces.part(0, MAX_TITLE_TOKENS)
        parts = _ENTITY_OR_LETTER.finditer(title)
        origins = [part.start() for part in parts for _ in unescape(part[0])]
        origins += [len(title)] * (len(shown) + 2 - len(origins))
        return Wordpieces(ids, [origins[at] for at in starts], [origins[at] for at in ends])

    def _sentences(
        self, texts: list[str], matcher: NameMatcher, leading_space: bool = True
    ) -> list[Sentence]:
        tokenized = self._tokenizer.tokenize(texts, leading_space)
        wholes = [unbroken(text) for text in texts]
        plain = [plain_spaces(whole) for whole, _ in wholes]
        stripped = [text.strip() for text in plain]
        recognised = self._cache.results(self._recognizer, self._recognizer.find, stripped)
        sentences = []
        for number, text in enumerate(plain):
            lead, (_, origins) = len(text) - len(text.lstrip()), wholes[number]
            found = [Mention(a + lead, b + lead, key) for a, b, key in recognised[number]]
            pieces = tokenized[number]
            mentions = [
                NodeMention(key, *pieces.over(origins[a], origins[b - 1] + 1), text[a:b])
                for a, b, key in merge_mentions(matcher.find(text), found)
                if a < b <= len(text)
            ]
            kept = tuple(m for m in mentions if m.first_token < m.end_token)
            sentences.append(Sentence(number, texts[number], pieces, kept))
        return sentences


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
