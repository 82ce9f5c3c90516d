"""The costly part of reading, done once per question: tokens and entities of each sentence."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from html import unescape
from typing import NamedTuple

from mhqa_plugin.cache import ResultCache
from mhqa_plugin.corpus import Question
from mhqa_plugin.corpus.text import bare_title, plain_spaces
from mhqa_plugin.graphs import EntityRecognizer, Mention, NodeMention
from mhqa_plugin.graphs.names import NameMatcher, merge_mentions
from mhqa_plugin.graphs.recognizer import entity_key
from mhqa_plugin.readers.tokenizer import OffsetTokenizer, Pieces

MAX_TITLE_TOKENS = 32


class Sentence(NamedTuple):
    """Offsets and token ranges count from the start of the sentence."""

    number: int
    text: str
    pieces: Pieces
    mentions: tuple[NodeMention, ...]

    def clipped(self, length: int) -> "Sentence":
        return self._replace(
            pieces=Pieces(*(column[:length] for column in self.pieces)),
            mentions=tuple(mention for mention in self.mentions if mention.end_token <= length),
        )

    def tokens_over(self, start: int, end: int) -> tuple[int, int]:
        """The tokens that overlap a character range, the end excluded."""
        return bisect_right(self.pieces.ends, start), bisect_left(self.pieces.starts, end)


class Document(NamedTuple):
    """A paragraph that is read. Sentences without tokens are left out, and keep their numbers."""

    paragraph: int
    # Tokens that precede the first sentence: the title, or a separator.
    heading: list[int]
    title_key: str
    sentences: list[Sentence]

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
        self, question: Question, read: Sequence[int], names: Iterable[str], show_titles: bool
    ) -> tuple[Sentence, list[Document]]:
        """The question and the paragraphs in `read`. `names` are entities wherever they occur."""
        matcher = NameMatcher(names)
        (asked,) = self._sentences([question.text], matcher, leading_space=False)
        documents = []
        for index in read:
            paragraph = question.paragraphs[index]
            sentences = [s for s in self._sentences(paragraph.sentences, matcher) if s.pieces.ids]
            heading = []
            if show_titles and paragraph.title:
                (pieces,) = self._tokenizer.tokenize([f"{unescape(paragraph.title)}:"])
                heading = pieces.ids[:MAX_TITLE_TOKENS]
            if sentences:
                documents.append(Document(index, heading, title_key(paragraph.title), sentences))
        return asked, documents

    def _sentences(
        self, texts: list[str], matcher: NameMatcher, leading_space: bool = True
    ) -> list[Sentence]:
        plain = [plain_spaces(text) for text in texts]
        tokenized = self._tokenizer.tokenize(plain, leading_space)
        stripped = [text.strip() for text in plain]
        recognised = self._cache.results(self._recognizer, self._recognizer.find, stripped)
        sentences = []
        for number, text in enumerate(plain):
            lead = len(text) - len(text.lstrip())
            found = [Mention(a + lead, b + lead, key) for a, b, key in recognised[number]]
            sentence = Sentence(number, texts[number], tokenized[number], ())
            mentions = [
                NodeMention(key, *sentence.tokens_over(start, end), text[start:end])
                for start, end, key in merge_mentions(matcher.find(text), found)
            ]
            kept = tuple(m for m in mentions if m.first_token < m.end_token)
            sentences.append(sentence._replace(mentions=kept))
        return sentences
