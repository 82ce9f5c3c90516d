"""The one form that every data set and file layout is parsed into."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from mhqa_plugin.corpus.citation import Retrieved
from mhqa_plugin.corpus.sentences import sentence_ends
from mhqa_plugin.records.wording import without_background

# A paragraph's title or, where it has none, its index in the record.
Name = str | int
Fact = tuple[Name, int]
# A paragraph's index, and a range of its characters.
Place = tuple[int, int, int]


@dataclass(frozen=True)
class Paragraph:
    """Text exactly as given. Sentences that were given as a list are joined with nothing."""

    title: str | None
    text: str
    given_ends: tuple[int, ...] | None = None
    # MuSiQue's `idx`, by which its metric names a paragraph.
    number: int | None = None
    # Where the text starts in the record's `context`, if it was cut out of that.
    offset: int | None = None
    # Its further keys, such as `url`, if it was given as an object.
    fields: dict[str, Any] | None = field(default=None, compare=False)

    @classmethod
    def from_sentences(
        cls, title: str | None, sentences: list[str], fields: dict[str, Any] | None = None
    ) -> "Paragraph":
        ends = tuple(accumulate(map(len, sentences)))
        return cls(title, "".join(sentences), ends, fields=fields)

    @cached_property
    def sentence_spans(self) -> tuple[tuple[int, int], ...]:
        """Character ranges. Plain text is split on first use, so only if it is read."""
        ends = sentence_ends(self.text) if self.given_ends is None else self.given_ends
        return tuple(pairwise((0, *ends)))

    @property
    def sentences(self) -> list[str]:
        return [self.text[start:end] for start, end in self.sentence_spans]


class Step(NamedTuple):
    """One hop of a question. A step that was given as a triple also has its first two parts."""

    question: str
    answer: str
    subject: str = ""
    relation: str = ""


@dataclass(frozen=True)
class Labels:
    # The answer, then its aliases. None at all for an unanswerable question.
    answers: tuple[str, ...]
    # Supporting sentences as the file lists them, even those that the context lacks.
    facts: tuple[Fact, ...] | None = None
    # Indices of the gold paragraphs that the context has, and how many there should be.
    gold: tuple[int, ...] = ()
    num_gold: int = 0
    # Where the file says that the answer stands.
    places: tuple[Place, ...] = ()
    # Whether the file flags whole paragraphs as support, so that support is scored by paragraph.
    by_paragraph: bool = False
    # The hops, where the file lists them. Only derived training records use them.
    steps: tuple[Step, ...] = field(default=(), compare=False)
    # The gold paragraphs' titles, where the file names them so. A corpus is matched against these.
    titles: tuple[str, ...] = field(default=(), compare=False)
    # Quotations of the evidence, each with its file's name or else "". A corpus is matched too.
    quotes: tuple[tuple[str, str], ...] = field(default=(), compare=False)
    # Where those that the paragraphs have stand, in the same order.
    quoted: tuple[Place, ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    paragraphs: tuple[Paragraph, ...]
    dataset: str = "hotpot"
    candidates: tuple[str, ...] = ()
    labels: Labels | None = None
    # The data set's own category, such as "bridge". Only analysis reads it.
    type: str | None = None
    # What was repaired or left out in reading it.
    warnings: tuple[str, ...] = field(default=(), compare=False)

    # Over a corpus, where each paragraph came from.
    retrieved: tuple[Retrieved, ...] | None = field(default=None, compare=False)
    # The question as the retriever would have it read, if that differs.
    reworded: str | None = field(default=None, compare=False)
    # The asker's own threshold for "no answer", in place of the model's.
    min_confidence: float | None = field(default=None, compare=False)

    @cached_property
    def wording(self) -> str:
        """What a selector and a model read as the question."""
        return self.reworded or without_background(self.text)

    @property
    def has_sources(self) -> bool:
        """Whether its evidence can be cited."""
        return self.retrieved is not None or any(p.fields for p in self.paragraphs)

    def is_outdated(self, index: int) -> bool:
        return bool(self.retrieved and self.retrieved[index].get("outdated"))

    def unlabelled(self) -> "Question":
        return replace(self, labels=None, type=None)

    def name_of(self, index: int) -> Name:
        title = self.paragraphs[index].title
        return index if title is None else title

    def number_of(self, index: int) -> int:
        number = self.paragraphs[index].number
        return index if number is None else number

    def is_supporting(self, paragraph: int, sentence: int) -> bool | None:
        """Whether the labels make this sentence evidence; None where they cannot tell."""
        if self.labels is None:
            return None
        if self.labels.facts is not None:
            return (self.name_of(paragraph), sentence) in self.labels.facts
        if self.labels.quoted:
            first, stop = self.paragraphs[paragraph].sentence_spans[sentence]
            own = (place[1:] for place in self.labels.quoted if place[0] == paragraph)
            return any(start < stop and first < end for start, end in own)
        if not self.labels.num_gold:
            return None
        if paragraph not in self.labels.gold:
            return False
        return True if self.dataset == "musique" else None
