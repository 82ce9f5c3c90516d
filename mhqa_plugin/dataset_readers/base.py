"""What all our readers share: files, selection, and the split into costly and cheap work."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import astuple, dataclass, replace
from itertools import islice
from random import Random
from typing import Any, Literal, Self

from allennlp.data import DatasetReader, Instance
from more_itertools import chunked

from mhqa_plugin.corpus.index.scope import Scope
from mhqa_plugin.dataset_readers.tokenizer import OffsetTokenizer
from mhqa_plugin.errors import InputError, RecordError
from mhqa_plugin.records import Question, read_entries
from mhqa_plugin.records.reading import Entry, InMemory, require_labels, without_errors
from mhqa_plugin.retrieval import Retriever
from mhqa_plugin.retrieval.retriever import Corpus, retriever_over
from mhqa_plugin.selection import ParagraphSelector, Selection
from mhqa_plugin.storage.cache import ResultCache
from mhqa_plugin.storage.sources import Source

SELECTION_BLOCK = 32
# Labels that are unread are not even parsed, so bad ones do no harm.
LabelUse = Literal["unread", "optional", "required"]


@dataclass
class Example:
    """A question after the costly work, compact enough to keep for a whole run."""

    question: Question
    selection: Selection
    # Batches are made of examples of about one length. Training leaves out those of length 0.
    num_tokens: int


class QuestionReader(DatasetReader):
    """Makes one Instance per question, in three steps: `select`, `prepare` and `instance`.

    `read` gives what evaluation and prediction see, where no label shapes the input. Only the
    `mhqa` trainer, through the `mhqa` data loader, asks for the training view. So one reader serves
    both, and a config without `validation_dataset_reader` leaks nothing.
    """

    dataset: str
    # False for the readers that train a selector.
    builds_graphs = True
    teaches_no_answer = False
    # Whether it takes records with candidates as well as those without.
    takes_all = False
    retriever: Retriever | None = None

    def __init__(
        self,
        model_name: str,
        selector: ParagraphSelector,
        skip_bad_records: bool = False,
        max_instances: int | None = None,
        serialization_dir: str | None = None,
    ) -> None:
        manual = {"manual_distributed_sharding": True, "manual_multiprocess_sharding": True}
        super().__init__(max_instances, serialization_dir=serialization_dir, **manual)
        self.tokenizer = OffsetTokenizer(model_name, self.serialization_dir)
        self.selector = selector
        self.cache = ResultCache()
        self._skip_bad_records = skip_bad_records

    def check(self, question: Question) -> None:
        """Raise a RecordError if this reader cannot take the question."""
        if self.selector.uses_labels and not (question.labels and question.labels.num_gold):
            raise RecordError('The "gold" selector needs an answer and its supporting facts.')

    def over(self, corpus: Corpus | None, retriever: str | None = None, **options: Any) -> Self:
        """A copy that searches `corpus`. See `retriever_over` for what it keeps of its own."""
        if self.dataset == "wikihop":
            raise InputError(
                "This model chooses among a record's candidates, and cannot search a corpus."
            )
        return self.searching(retriever_over(corpus, self.retriever, retriever, **options))

    def searching(self, retriever: Retriever | None) -> Self:
        reader = copy(self)
        reader.retriever = retriever
        return reader

    def limited_to(self, scope: Scope) -> Self:
        """A copy that searches only part of its corpus."""
        if not any(scope):
            return self
        if not (self.retriever and self.has_corpus):
            raise InputError("`within` and `where` are for a corpus, and not for given paragraphs.")
        return self.searching(self.retriever.limited_to(scope))

    @property
    def has_corpus(self) -> bool:
        """A saved model's retriever has none until it is given one."""
        return bool(self.retriever and self.retriever.sources)

    def entries(
        self, source: Source | InMemory, labels: LabelUse = "unread", part: slice = slice(None)
    ) -> Iterator[Entry]:
        """The one way from records to questions: parses, checks and, over a corpus, retrieves.

        A bad record gives a RecordError in its place. `part` says which records are wanted.
        """

        def check(question: Question) -> None:
            if labels == "required":
                require_labels(question)
            self.check(question)

        reads_labels = labels != "unread" or self.selector.uses_labels
        dataset = None if self.takes_all else self.dataset
        entries = read_entries(source, dataset, reads_labels, check, not self.has_corpus)
        for block in chunked(islice(entries, part.start, part.stop, part.step), SELECTION_BLOCK):
            questions = [entry for entry in block if isinstance(entry, Question)]
            if self.retriever and self.has_corpus:
                questions = self.retriever.fill(questions, self.cache)
            yield from (questions.pop(0) if isinstance(e, Question) else e for e in block)

    def questions(self, source: Source, labels: LabelUse = "optional") -> Iterator[Question]:
        """Of files, as far as `skip_bad_records` and `max_instances` allow."""
        entries = self.entries(source, labels)
        return islice(without_errors(entries, self._skip_bad_records), self.max_instances)

    def parse(self, records: Iterable[Any]) -> list[Question]:
        """Of records in memory, which must all be good."""
        return list(without_errors(self.entries(InMemory(list(records)))))

    def select(self, questions: Sequence[Question], training: bool = False) -> list[Selection]:
        if not self.selector.uses_labels:
            questions = [question.unlabelled() for question in questions]
        if questions and all(question.retrieved is not None for question in questions):
            return self.selector.select_retrieved(questions)
        found = self.cache.results(
            self.selector,
            self.selector.select_batch,
            questions,
            content=lambda question: astuple(replace(question, id="")),
        )
        return [Selection._make(tuple(v) if isinstance(v, list) else v for v in s) for s in found]

    def prepare(self, question: Question, selection: Selection, training: bool = False) -> Example:
        raise NotImplementedError

    def instance(self, example: Any, shuffler: Random | None = None) -> Instance:
        """With a `shuffler`, the order of paragraphs and candidates is drawn from it."""
        raise NotImplementedError

    def examples(self, questions: Sequence[Question], training: bool = False) -> list[Example]:
        selections = self.select(questions, training)
        return [self.prepare(q, s, training) for q, s in zip(questions, selections, strict=True)]

    def text_to_instance(self, question: Question) -> Instance:
        self.check(question)
        return self.instance(self.examples([question])[0])

    def _read(self, file_path: Source) -> Iterator[Instance]:
        for block in chunked(self.shard_iterable(self.questions(file_path)), SELECTION_BLOCK):
            yield from map(self.instance, self.examples(block))


def without_unread_text(question: Question, read: Sequence[int]) -> Question:
    paragraphs = tuple(
        paragraph if index in read else replace(paragraph, text="", given_ends=(), offset=None)
        for index, paragraph in enumerate(question.paragraphs)
    )
    return replace(question, paragraphs=paragraphs)
