"""The steps of a `Deriver` that need more than one record: a corpus, or a question writer."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from allennlp.common import Tqdm
from allennlp.common.checks import ConfigurationError
from more_itertools import chunked

from mhqa_plugin.corpus.index.corpora import update_index
from mhqa_plugin.records import Paragraph, Question
from mhqa_plugin.records.derived import Deriver, Step
from mhqa_plugin.retrieval import BreadthFirstRetriever, Retriever
from mhqa_plugin.retrieval.fitting import write_pooled
from mhqa_plugin.storage.result_cache import ResultCache
from mhqa_plugin.training.preparation import unpack
from mhqa_plugin.training.question_writer import QuestionWriter

_BLOCK = 512


class Variants:
    """Adds `retrieved`, which searches all the paragraphs of `records`, and `written`."""

    def __init__(
        self, records: list[bytes], writer: QuestionWriter | None, cache: ResultCache
    ) -> None:
        self._records = records
        self._steps: dict[str, Step] = {"retrieved": lambda old, _: self._retriever.fill(old)}
        if writer is not None:
            self._steps["written"] = partial(writer.write, cache=cache)

    @cached_property
    def _retriever(self) -> Retriever:
        self._folder = TemporaryDirectory()
        corpus, index = Path(self._folder.name, "corpus.jsonl"), Path(self._folder.name, "index")
        update_index([write_pooled(map(_split, map(unpack, self._records)), corpus)], index)
        return BreadthFirstRetriever(str(index))

    def deriver(self, shares: Mapping[str, float]) -> Deriver:
        if "written" not in self._steps and "written" in " ".join(shares).split():
            raise ConfigurationError('Deriving "written" records needs data_loader.writer.')
        return Deriver(shares, self._steps)


def _split(question: Question) -> Question:
    """Sentence labels carry over only to passages that all give their sentences."""
    paragraphs = (Paragraph.from_sentences(p.title, p.sentences) for p in question.paragraphs)
    return replace(question, paragraphs=tuple(paragraphs))


def derived_from(records: Iterable[bytes], deriver: Deriver) -> Iterator[Question]:
    for block in chunked(Tqdm.tqdm(records, desc="deriving", unit="record"), _BLOCK):
        yield from deriver.variants(list(map(unpack, block)))
