"""A DataLoader with a length, compact examples, and an order that can be replayed."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from operator import itemgetter
from random import Random
from typing import Any

import torch
from allennlp.common import Tqdm
from allennlp.common.checks import ConfigurationError
from allennlp.data import Batch, DataLoader, DatasetReader, Instance, Vocabulary
from allennlp.nn.util import move_to_device
from more_itertools import chunked, map_reduce

from mhqa_plugin.dataset_readers import QuestionReader
from mhqa_plugin.errors import InputError
from mhqa_plugin.records.derived import UNANSWERABLE
from mhqa_plugin.scoring import score_question
from mhqa_plugin.scoring.selection import score_selection
from mhqa_plugin.storage.cache import PREPROCESSING, cache_root
from mhqa_plugin.storage.sources import Source
from mhqa_plugin.training.preparation import (
    Packed,
    Variants,
    check_weights,
    derived_from,
    interleaved,
    pack,
    prepare_examples,
    unpack,
    weighted_places,
)
from mhqa_plugin.training.question_writer import QuestionWriter

# Batches are cut from pools of this many, each sorted by length.
_BATCHES_PER_POOL = 50


@DataLoader.register("mhqa")
class QuestionDataLoader(DataLoader):
    """Registered as `mhqa`. Checks every record at once, and prepares them on first use.

    It gives the evaluation view, unshuffled, until the `mhqa` trainer calls `start_training`. From
    then on, the order of questions and of their paragraphs follows from `seed`, the epoch and the
    question alone, so that a recovered run sees what an unbroken one would. `hold_out` keeps the
    first records out of training, so many or such a share, for a callback to fit settings on. With
    `cache`, named entities and learned selections are kept on disk for later runs.

    `data_path` may map names to data sets. `weights` then says how often an epoch takes each one's
    records. `derive` adds training records that are made from the others, some by `writer`; see
    docs/chains.md. With `corpus`, this run retrieves each record's paragraphs from there, and its
    archive does not, as it would with a retriever in the reader. With `keep_order`, evaluation
    takes the records in their own order, and not by length.
    """

    def __init__(
        self,
        reader: DatasetReader,
        data_path: Any,
        batch_size: int = 8,
        seed: int = 13,
        hold_out: float = 0,
        num_workers: int = 0,
        cache: bool = True,
        weights: dict[str, float] | None = None,
        derive: dict[str, float] | None = None,
        writer: QuestionWriter | None = None,
        corpus: str | None = None,
        keep_order: bool = False,
    ) -> None:
        if not isinstance(reader, QuestionReader):
            raise ConfigurationError(f"The mhqa data loader cannot use {type(reader).__name__}.")
        if batch_size < 1:
            raise ConfigurationError(f"batch_size must be at least 1, not {batch_size}.")
        self.reader = reader = reader if corpus is None else reader.over(corpus)
        self.batch_size = batch_size
        self.seed = seed
        self.epoch = 0
        self._hold_out = hold_out
        self._keep_order = keep_order
        self._num_workers = num_workers
        self._cache_file = None
        if cache:
            own = reader.has_corpus and reader.retriever and reader.retriever.results_file()
            self._cache_file = own or cache_root() / PREPROCESSING
        self._training = False
        self._rank, self._world_size = 0, 1
        self._device: torch.device | None = None
        self._examples: list[Packed] | None = None
        self._held_out: list[bytes] = []
        self._weights = weights or {}
        if any(weight < 0 for weight in self._weights.values()):
            raise ConfigurationError("None of data_loader.weights can be negative.")
        # The metrics that these records have labels for.
        self.metric_names: set[str] = set()
        self._sources = data_path if isinstance(data_path, Mapping) else {"": data_path}
        if not self._sources:
            raise ConfigurationError("The data path names no data set.")
        with reader.cache.kept_in(self._cache_file):
            parts = {name: self._read(source) for name, source in self._sources.items()}
        # Each with the name of its data set.
        self._questions = list(interleaved(parts))
        self._names: list[str] = []
        self._variants = Variants([packed for _, packed in self._questions], writer, reader.cache)
        self._deriver = self._variants.deriver(derive) if derive else None

    def _read(self, source: Source) -> list[bytes]:
        packed, questions = [], self.reader.questions(source, "required")
        for question in Tqdm.tqdm(questions, desc="reading", unit="record"):
            packed.append(pack(question))
            self.metric_names.update(
                score_question({}, question), score_selection(question, (), ())
            )
        if not packed:
            raise InputError(f"{source}: no record could be used.")
        return packed

    def start_training(self) -> None:
        if self._training:
            return
        count = int(self._hold_out * (len(self._questions) if self._hold_out < 1 else 1))
        if not 0 <= count < len(self._questions):
            raise ConfigurationError(
                f"hold_out is {count}, which leaves none of the {len(self._questions)} "
                "records to train on."
            )
        if "" not in self._sources:
            check_weights(self._weights, list(self._sources))
        self._held_out = [packed for _, packed in self._questions[:count]]
        self._questions = self._questions[count:]
        if self._deriver is not None:
            parts = map_reduce(self._questions, itemgetter(0), itemgetter(1))
            with self.reader.cache.kept_in(self._cache_file):
                for name, part in parts.items():
                    self._questions += [
                        (name, pack(question))
                        for question in derived_from(part, self._deriver)
                        if self.reader.teaches_no_answer or question.labels != UNANSWERABLE
                    ]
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
        count = -(-len(self._places(Random(0))) // self.batch_size)
        if self._training:
            return -(-count // self._world_size)
        return len(range(self._rank, count, self._world_size))

    def _prepared(self) -> list[Packed]:
        if self._examples is None:
            with self.reader.cache.kept_in(self._cache_file):
                names, questions = map(list, zip(*self._questions, strict=True))
                found = prepare_examples(self.reader, questions, self._training, self._num_workers)
            usable = [bool(example.num_tokens) or not self._training for example in found]
            self._examples = list(compress(found, usable))
            self._names = list(compress(names, usable))
            if not self._examples:
                raise InputError("No record is fit to train on. A selector needs supporting facts.")
        return self._examples

    def _places(self, shuffler: Random) -> list[int]:
        """The examples of one epoch. Their number does not depend on the `shuffler`."""
        self._prepared()
        places = weighted_places(self._names, self._weights if self._training else {}, shuffler)
        if not places:
            raise ConfigurationError("data_loader.weights leave no record to train on.")
        return places

    def _batches(self) -> list[list[int]]:
        examples, shuffler = self._prepared(), Random(f"{self.seed} {self.epoch}")
        order = self._places(shuffler)

        def by_length(places: Sequence[int]) -> list[list[int]]:
            ordered = sorted(places, key=lambda place: examples[place].num_tokens)
            return list(chunked(ordered, self.batch_size))

        if not self._training:
            batches = (
                list(chunked(order, self.batch_size)) if self._keep_order else by_length(order)
            )
            return batches[self._rank :: self._world_size]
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

    def held_out_batches(
        self, derive: Mapping[str, float] | None = None
    ) -> Iterator[dict[str, Any]]:
        """The records that `hold_out` kept from training, then their variants, as in evaluation."""
        questions = list(map(unpack, self._held_out))
        if derive:
            with self.reader.cache.kept_in(self._cache_file):
                questions += derived_from(self._held_out, self._variants.deriver(derive))
        for block in chunked(questions, self.batch_size):
            yield self._tensors([self.reader.instance(e) for e in self.reader.examples(block)])
