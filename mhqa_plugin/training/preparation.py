"""From a run's data sets to its examples: mixes them, derives more, and prepares each once."""

import hashlib
import pickle
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, TypeVar

from allennlp.common import Tqdm
from allennlp.common.checks import ConfigurationError
from filelock import FileLock
from more_itertools import chunked, interleave_evenly, map_reduce

from mhqa_plugin.corpus.index.corpora import update_index
from mhqa_plugin.dataset_readers import QuestionReader
from mhqa_plugin.dataset_readers.base import SELECTION_BLOCK
from mhqa_plugin.dataset_readers.workers import map_in_workers
from mhqa_plugin.records import Paragraph, Question
from mhqa_plugin.records.derived import Deriver, Step
from mhqa_plugin.retrieval import BreadthFirstRetriever, Retriever
from mhqa_plugin.retrieval.scorer import write_pooled
from mhqa_plugin.selection import Selection
from mhqa_plugin.storage.atomic import draft_of
from mhqa_plugin.storage.cache import ResultCache
from mhqa_plugin.storage.checksums import sha256_of_code
from mhqa_plugin.training.question_writer import QuestionWriter

Item = TypeVar("Item")
# For each kind of derived record, its share of every data set, or of each by name.
Shares = dict[str, dict[str, float] | float]
_BLOCK = 512


def pack(value: Any) -> bytes:
    """As Python objects, HotpotQA's training set would take ten times the memory."""
    return zlib.compress(pickle.dumps(value, pickle.HIGHEST_PROTOCOL), 1)


def unpack(packed: bytes) -> Any:
    return pickle.loads(zlib.decompress(packed))


class Packed(NamedTuple):
    num_tokens: int
    example: bytes


_Task = tuple[list[bytes], list[Selection] | None, bool]


def _prepare_block(reader: QuestionReader, task: _Task) -> list[Packed]:
    block, selections, training = task
    questions = list(map(unpack, block))
    pairs = zip(questions, selections or reader.select(questions, training), strict=True)
    examples = (reader.prepare(question, selection, training) for question, selection in pairs)
    return [Packed(example.num_tokens, pack(example)) for example in examples]


def prepare_examples(
    reader: QuestionReader, questions: list[bytes], training: bool, num_workers: int
) -> list[Packed]:
    def tasks() -> Iterator[_Task]:
        for block in chunked(questions, SELECTION_BLOCK):
            selections = None
            if reader.selector.needs_device:
                selections = reader.select(list(map(unpack, block)), training)
            yield block, selections, training

    def collect(blocks: Iterable[list[Packed]]) -> list[Packed]:
        examples = (example for block in blocks for example in block)
        return list(Tqdm.tqdm(examples, total=len(questions), desc="preparing", unit="question"))

    if num_workers == 0:
        return collect(_prepare_block(reader, task) for task in tasks())
    return collect(map_in_workers(_prepare_block, reader, tasks(), num_workers))


def prepared_once(
    folder: Path | None, questions: list[bytes], training: bool, prepare: Callable[[], list[Packed]]
) -> list[Packed]:
    """The first process prepares them and stores them in `folder`, and any other waits for that."""
    if folder is None:
        return prepare()
    digest = hashlib.sha256(f"{sha256_of_code()} {training}".encode())
    for question in questions:
        digest.update(question)
    folder.mkdir(0o700, parents=True, exist_ok=True)
    path = folder / digest.hexdigest()
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            examples = prepare()
            with draft_of(path) as draft, draft.open("wb") as stream:
                pickle.dump(examples, stream)
            return examples
    with path.open("rb") as stream:
        return pickle.load(stream)


def check_names(named: Mapping[str, Iterable[str]], names: Sequence[str]) -> None:
    """`named` gives, for each option of the data loader, the data sets that it names."""
    for option, own in named.items():
        if unknown := set(own) - set(names):
            raise ConfigurationError(
                f"data_loader.{option} names {min(unknown)!r}, and train_data_path has only "
                f"{', '.join(names)}."
            )


def interleaved(parts: Mapping[str, list[Item]]) -> Iterator[tuple[str, Item]]:
    """Each part keeps its order, and has its share of any prefix."""
    return interleave_evenly([[(name, item) for item in items] for name, items in parts.items()])


def weighted_places(
    names: Sequence[str], weights: Mapping[str, float], random: Random
) -> list[int]:
    """Places in `names`. A weight of 2.5 takes a whole data set twice, and half of it again."""
    places = []
    for name, own in map_reduce(range(len(names)), names.__getitem__).items():
        whole, rest = divmod(round(weights.get(name, 1) * len(own)), len(own))
        places += own * whole + (random.sample(own, rest) if rest else [])
    return places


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

    def derivers(self, shares: Shares, names: Sequence[str]) -> dict[str, Deriver]:
        """For each data set that has a share. Those with the same shares have the same deriver."""
        if "written" not in self._steps and "written" in " ".join(shares).split():
            raise ConfigurationError('Deriving "written" records needs data_loader.writer.')
        by_name = {
            kind: s if isinstance(s, dict) else dict.fromkeys(names, s)
            for kind, s in shares.items()
        }
        if "" not in names:
            check_names({"derive": chain(*by_name.values())}, names)
        own = {
            name: tuple((kind, given[name]) for kind, given in by_name.items() if name in given)
            for name in names
        }
        made = {pairs: Deriver(dict(pairs), self._steps) for pairs in own.values()}
        return {name: made[pairs] for name, pairs in own.items() if pairs}


def _split(question: Question) -> Question:
    """Sentence labels carry over only to passages that all give their sentences."""
    paragraphs = (Paragraph.from_sentences(p.title, p.sentences) for p in question.paragraphs)
    return replace(question, paragraphs=tuple(paragraphs))


def derived_from(records: Iterable[bytes], deriver: Deriver) -> Iterator[Question]:
    for block in chunked(Tqdm.tqdm(records, desc="deriving", unit="record"), _BLOCK):
        yield from deriver.variants(list(map(unpack, block)))
