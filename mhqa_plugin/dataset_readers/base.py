"""What all our readers share: files, selection, and the split into costly and cheap work."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from itertools import chain, islice
from random import Random
from typing import Any

from allennlp.data import DatasetReader, Instance
from more_itertools import chunked

from mhqa_plugin.dataset_readers.tokenizer import OffsetTokenizer
from mhqa_plugin.errors import RecordError
from mhqa_plugin.records import Paragraph, Question, read_questions
from mhqa_plugin.records.reading import require_labels
from mhqa_plugin.retrieval import Retriever
from mhqa_plugin.selection import ParagraphSelector, Selection
from mhqa_plugin.selection.selector import WeighedSelection
from mhqa_plugin.storage.result_cache import ResultCache
from mhqa_plugin.storage.sources import Source

SELECTION_BLOCK = 32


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
    retriever: Retriever | None = None

    def __init__(
        self,
        model_name: str,
        selector: ParagraphSelector,
        skip_bad_records: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            manual_distributed_sharding=True, manual_multiprocess_sharding=True, **kwargs
        )
        self.tokenizer = OffsetTokenizer(model_name, self.serialization_dir)
        self.selector = selector
        self.cache = ResultCache()
        self._skip_bad_records = skip_bad_records

    def check(self, question: Question) -> None:
        """Raise a RecordError if this reader cannot take the question."""
        if self.selector.uses_labels and not (question.labels and question.labels.num_gold):
            raise RecordError('The "gold" selector needs an answer and its supporting facts.')

    def questions(self, source: Source, labelled: bool = False) -> Iterator[Question]:
        def check(question: Question) -> None:
            if labelled:
                require_labels(question)
            self.check(question)

        questions = read_questions(
            source, self.dataset, self._skip_bad_records, check, self.retriever is None
        )
        blocks = chunked(islice(questions, self.max_instances), SELECTION_BLOCK)
        return chain.from_iterable(map(self.with_passages, blocks))

    def with_passages(self, questions: list[Question]) -> list[Question]:
        """With a retriever, its passages take the place of the questions' own paragraphs."""
        return questions if self.retriever is None else self.retriever.fill(questions, self.cache)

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
        return [
            item if isinstance(item, WeighedSelection) else Selection(tuple(item[0]), *item[1:])
            for item in found
        ]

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
        paragraph if index in read else Paragraph(paragraph.title, "", (), paragraph.number)
        for index, paragraph in enumerate(question.paragraphs)
    )
    return replace(question, paragraphs=paragraphs)
