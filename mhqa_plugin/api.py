"""Answers questions from Python: `load().answer(question, paragraphs)`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from allennlp.common.plugins import import_plugins
from allennlp.models.archival import Archive
from allennlp.predictors import Predictor

import mhqa_plugin.selection.learned  # noqa: F401  (a quick command scans for no classes)
from mhqa_plugin.asking.answer import Answer, Excerpt, as_answer
from mhqa_plugin.asking.asker import Asker
from mhqa_plugin.errors import InputError
from mhqa_plugin.models.answering import AnsweringModel
from mhqa_plugin.modules.device import chosen_device
from mhqa_plugin.predictors import QuestionPredictor
from mhqa_plugin.records.paragraphs import path_error
from mhqa_plugin.retrieval.retriever import Corpus
from mhqa_plugin.storage.loading import LoadOptions, StoredModel
from mhqa_plugin.storage.location import DEFAULT

__all__ = ["Answer", "Answerer", "Asker", "Excerpt", "load"]

Paragraphs = Mapping[str, str | Sequence[str]] | Sequence[Any] | str


class Answerer:
    """A loaded model. Bad input raises `mhqa_plugin.errors.InputError`, a ValueError."""

    def __init__(self, predictor: QuestionPredictor) -> None:
        self.predictor = predictor

    def answer(
        self, question: str, paragraphs: Paragraphs, candidates: Sequence[str] | None = None
    ) -> Answer:
        """`paragraphs` is a title-to-text map, a list of texts, or any form in docs/data.md."""
        if isinstance(paragraphs, str) and os.path.exists(paragraphs):
            raise path_error(paragraphs)
        return self.answer_batch([(question, paragraphs, candidates)])[0]

    def answer_batch(self, records: Iterable[Mapping[str, Any] | tuple[Any, ...]]) -> list[Answer]:
        """Each record is a dict as in a data file, or a tuple of `answer`'s arguments."""
        keys = ("question", "paragraphs", "candidates")
        given = (dict(zip(keys, r, strict=False)) if isinstance(r, tuple) else r for r in records)
        questions = self.predictor.reader.searching(None).parse(given)
        return list(map(as_answer, questions, self.predictor.predict_questions(questions)))

    def over(self, corpus: Corpus, retriever: str | None = None, **options: Any) -> Asker:
        """`corpus` is an index, or folders and files. `options` are the retriever's.

        The retriever is by default the model's own, or else `hybrid`.
        """
        return Asker(self.predictor, self.predictor.reader.over(corpus, retriever, **options))


def predictor_of(archive: Archive) -> QuestionPredictor:
    if not isinstance(archive.model, AnsweringModel):
        kind = type(archive.model).__name__
        raise InputError(f"The archive holds a {kind}, which is not a multi-hop answering model.")
    return Predictor.from_archive(archive)


def load(
    archive: str | os.PathLike[str] = DEFAULT,
    cuda_device: int | None = -1,
    overrides: str | dict[str, Any] = "",
    int8: bool = False,
    always_answer: bool = False,
    prune: bool = True,
    min_confidence: float | None = None,
) -> Answerer:
    """Load a ready model, a `model.tar.gz`, a run or saved folder, or `hf://OWNER/REPO`.

    `int8` is faster on a CPU. With `always_answer`, the best guess takes the place of "none".
    A `cuda_device` of None takes a GPU if there is one that works. Without `prune`, a ready
    model reads every sentence of the paragraphs that it selects. Below `min_confidence`, the answer
    is "none", whatever thresholds the model's config has.
    """
    import_plugins()
    device = chosen_device(cuda_device, prefers_cpu=int8)
    options = LoadOptions(
        device,
        overrides,
        int8=int8,
        always_answer=always_answer,
        min_confidence=min_confidence,
        prune=prune,
    )
    return Answerer(predictor_of(StoredModel.locate(archive).load(options)))
