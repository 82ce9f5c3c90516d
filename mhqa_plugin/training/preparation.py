"""Prepares a file's examples once, in worker processes if asked, and keeps them packed."""

import pickle
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from allennlp.common import Tqdm
from more_itertools import chunked

from mhqa_plugin.dataset_readers import QuestionReader
from mhqa_plugin.dataset_readers.base import SELECTION_BLOCK
from mhqa_plugin.dataset_readers.workers import map_in_workers
from mhqa_plugin.selection import Selection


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
