"""A DataLoader with a length, compact examples, and an order that can be replayed."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

import torch
from allennlp.common import Tqdm
from allennlp.common.checks import ConfigurationError
from allennlp.common.file_utils import CACHE_ROOT
from allennlp.data import Batch, DataLoader, DatasetReader, Instance, Vocabulary
from allennlp.nn.util import move_to_device
from more_itertools import chunked

from mhqa_plugin.errors import InputError
from mhqa_plugin.readers import QuestionReader
from mhqa_plugin.scoring import score_question
from mhqa_plugin.scoring.selection import score_selection
from mhqa_plugin.training.preparation import Packed, pack, prepare_examples, unpack

# Batches are cut from pools of this many, each sorted by length.
_BATCHES_PER_POOL = 50
CACHE_FILE = CACHE_ROOT / "mhqa" / "preprocessing.sqlite"


@DataLoader.register("mhqa")
class QuestionDataLoader(DataLoader):
    """Registered as `mhqa`. Checks every record at once, and prepares them on first use.

    It gives the evaluation view, unshuffled, until the `mhqa` trainer calls `start_training`. From
    then on, the order of questions and of their paragraphs follows from `seed`, the epoch and the
    question alone, so that a recovered run sees what an unbroken one would. `hold_out` keeps the
    file's first records out of training, for a callback to fit settings on. With `cache`,
    named entities and learned selections are kept on disk for later runs.
    """

    def __init__(
        self,
        reader: DatasetReader,
        data_path: Any,
        batch_size: int = 8,
        seed: int = 13,
        hold_out: int = 0,
        num_workers: int = 0,
        cache: bool = True,
    ) -> None:
        if not isinstance(reader, QuestionReader):
            raise ConfigurationError(f"The mhqa data loader cannot use {type(reader).__name__}.")
        if batch_size < 1:
            raise ConfigurationError(f"batch_size must be at least 1, not {batch_size}.")
        self.reader = reader
        self.batch_size = batch_size
        self.seed = seed
        self.epoch = 0
        self._hold_out = hold_out
        self._num_workers = num_workers
        self._cache_file = CACHE_FILE if cache else None
        self._training = False
        self._rank, self._world_size = 0, 1
        self._device: torch.device | None = None
        self._examples: list[Packed] | None = None
        self._held_out: list[bytes] = []
        questions = reader.questions(data_path, labelled=True)
        self._questions: list[bytes] = []
        # The metrics that these records have labels for.
        self.metric_names: set[str] = set()
        for question in Tqdm.tqdm(questions, desc="reading", unit="record"):
            self._questions.append(pack(question))
            self.metric_names.update(
                score_question({}, question), score_selection(question, (), ())
            )
        if not self._questions:
            raise InputError(f"{data_path}: no record could be used.")

    def start_training(self) -> None:
        if self._training:
            return
        if self._hold_out >= len(self._questions):
            raise ConfigurationError(
                f"hold_out is {self._hold_out}, which leaves none of the {len(self._questions)} "
                "records to train on."
            )
        self._held_out = self._questions[: self._hold_out]
        self._questions = self._questions[self._hold_out :]
        self._training, self._examples = True, None

    def shard(self, rank: int, world_size: int) -> None:
        """In training all shards have one length. Otherwise each question is in exactly one."""
        self._rank, self._world_size = rank, world_size

    def set_target_device(self, device: torch.device) -> None:
        self._device = device
        self.reader.selector.to(device)

    def index_with(self, vocab: Vocabulary) -> None:
        """The encoder's tokenizer has indexed everything."""

    def __len__(self) -> int:
        count = -(-len(self._prepared()) // self.batch_size)
        if self._training:
            return -(-count // self._world_size)
        return len(range(self._rank, count, self._world_size))

    def _prepared(self) -> list[Packed]:
        if self._examples is None:
            with self.reader.cache.kept_in(self._cache_file):
                self._examples = prepare_examples(
                    self.reader, self._questions, self._training, self._num_workers
                )
            if self._training:
                self._examples = [example for example in self._examples if example.num_tokens]
            if not self._examples:
                raise InputError("No record is fit to train on. A selector needs supporting facts.")
        return self._examples

    def _batches(self) -> list[list[int]]:
        examples = self._prepared()
        order = list(range(len(examples)))

        def by_length(places: Sequence[int]) -> list[list[int]]:
            ordered = sorted(places, key=lambda place: examples[place].num_tokens)
            return list(chunked(ordered, self.batch_size))

        if not self._training:
            return by_length(order)[self._rank :: self._world_size]
        shuffler = Random(f"{self.seed} {self.epoch}")
        shuffler.shuffle(order)
        pools = chunked(order, self.batch_size * _BATCHES_PER_POOL)
        batches = [batch for pool in pools for batch in by_length(pool)]
        shuffler.shuffle(batches)
        # A process that would run out of batches repeats one, so that none is left waiting.
        places = range(self._rank, len(self) * self._world_size, self._world_size)
        return [batches[place % len(batches)] for place in places]

    def _instance(self, packed: Packed) -> Instance:
        example = unpack(packed.example)
        key = f"{self.seed} {self.epoch} {example.question.id}"
        return self.reader.instance(example, Random(key) if self._training else None)

    def _tensors(self, instances: list[Instance]) -> dict[str, Any]:
        batch = Batch(instances).as_tensor_dict()
        return batch if self._device is None else move_to_device(batch, self._device)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        examples = self._prepared()
        for batch in self._batches():
            yield self._tensors([self._instance(examples[place]) for place in batch])

    def iter_instances(self) -> Iterator[Instance]:
        yield from map(self._instance, self._prepared())

    def held_out_batches(self) -> Iterator[dict[str, Any]]:
        """The records that `hold_out` kept from training, in the evaluation view."""
        for block in chunked(map(unpack, self._held_out), self.batch_size):
            yield self._tensors([self.reader.instance(e) for e in self.reader.examples(block)])
