"""A DataLoader with a length, compact examples, and an order that can be replayed."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from itertools import compress
from operator import itemgetter, not_
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import torch
from allennlp.common import Tqdm
from allennlp.common.checks import ConfigurationError
from allennlp.data import Batch, DataLoader, DatasetReader, Instance, Vocabulary
from allennlp.nn.util import move_to_device
from more_itertools import chunked, map_reduce

from mhqa_plugin.dataset_readers import QuestionReader
from mhqa_plugin.errors import InputError
from mhqa_plugin.modules.device import spare_cores
from mhqa_plugin.records import Question
from mhqa_plugin.records.derived import UNANSWERABLE, Deriver
from mhqa_plugin.scoring import score_question
from mhqa_plugin.scoring.selection import score_selection
from mhqa_plugin.storage.cache import PREPROCESSING, cache_root
from mhqa_plugin.storage.sources import Source
from mhqa_plugin.training.preparation import (
    Packed,
    Shares,
    Variants,
    check_names,
    derived_from,
    interleaved,
    pack,
    prepare_examples,
    prepared_once,
    unpack,
    weighted_places,
)
from mhqa_plugin.training.question_writer import QuestionWriter

# Batches are cut from pools of this many, each sorted by length.
_BATCHES_PER_POOL = 50


class Batcher(NamedTuple):
    """All that a worker needs to build a batch. In training, a `seed` shuffles the paragraphs."""

    reader: QuestionReader
    seed: str | None

    def instance(self, packed: Packed) -> Instance:
        example = unpack(packed.example)
        shuffler = Random(f"{self.seed} {example.question.id}") if self.seed else None
        return self.reader.instance(example, shuffler)

    def batch(self, examples: list[Packed]) -> dict[str, Any]:
        return Batch(list(map(self.instance, examples))).as_tensor_dict()


@DataLoader.register("mhqa")
class QuestionDataLoader(DataLoader):
    """Registered as `mhqa`. Checks every record at once, and prepares them on first use.

    It gives the evaluation view, unshuffled, until the `mhqa` trainer calls `start_training`. From
    then on, the order of questions and of their paragraphs follows from `seed`, the epoch and the
    question alone, so that a recovered run sees what an unbroken one would. `hold_out` keeps the
    first records out of training, so many or such a share, for a callback to fit settings on. With
    `cache`, named entities and learned selections are kept on disk for later runs.

    With `hold_out_rejoins`, the last epoch trains on the held-out records too.

    `data_path` may map names to data sets. `weights` then says how often an epoch takes each one's
    records, and `hold_out` may list whole ones. `derive` adds training records that are made from
    the others, some by `writer`; see docs/chains.md. With `corpus`, this run retrieves a record's
    paragraphs from there, and its archive does not, as it would with a retriever in the reader.
    `corpus` and each share of `derive` may be given by the data set's name. With `keep_order`,
    evaluation takes the records in their own order, and not by length.
    """

    def __init__(
        self,
        reader: DatasetReader,
        data_path: Any,
        batch_size: int = 8,
        seed: int = 13,
        hold_out: float | list[str] = 0,
        num_workers: int | None = None,
        cache: bool = True,
        weights: dict[str, float] | None = None,
        derive: Shares | None = None,
        writer: QuestionWriter | None = None,
        corpus: str | dict[str, str] | None = None,
        keep_order: bool = False,
        hold_out_rejoins: bool = False,
    ) -> None:
        if not isinstance(reader, QuestionReader):
            raise ConfigurationError(f"The mhqa data loader cannot use {type(reader).__name__}.")
        if batch_size < 1:
            raise ConfigurationError(f"batch_size must be at least 1, not {batch_size}.")
        self.reader = reader = reader.over(corpus) if isinstance(corpus, str) else reader
        self.batch_size = batch_size
        self.seed = seed
        self.epoch, self.is_last_epoch = 0, False
        self._hold_out, self._rejoins = hold_out, hold_out_rejoins
        self._keep_order = keep_order
        self._num_workers = num_workers
        # No one index could keep what several corpora give together, so that is not kept.
        self._cache, self._keeps_mixed = cache, not isinstance(corpus, Mapping)
        self._training = False
        self._rank, self._world_size = 0, 1
        self._device = torch.device("cpu")
        self._store: Path | None = None
        self._examples: list[Packed] | None = None
        self._held_out: list[tuple[str, bytes]] = []
        self._weights = weights or {}
        if any(weight < 0 for weight in self._weights.values()):
            raise ConfigurationError("None of data_loader.weights can be negative.")
        # The metrics that these records have labels for.
        self.metric_names: set[str] = set()
        self._sources = data_path if isinstance(data_path, Mapping) else {"": data_path}
        if not self._sources:
            raise ConfigurationError("The data path names no data set.")
        corpora = corpus if isinstance(corpus, Mapping) else {}
        parts = {
            name: self._read(reader.over(corpora[name]) if name in corpora else reader, source)
            for name, source in self._sources.items()
        }
        self._named = {"corpus": list(corpora), "weights": list(self._weights)}
        # Each with the name of its data set.
        self._questions = list(interleaved(parts))
        self._names: list[str] = []
        # So many of the questions, and of the examples, come before those that join later.
        self._num_early = self._num_early_examples = len(self._questions)
        self._variants = Variants([packed for _, packed in self._questions], writer, reader.cache)
        self._derivers = self._variants.derivers(derive or {}, list(self._sources))

    def _cached(self, reader: QuestionReader) -> AbstractContextManager[object]:
        """What was computed from a corpus is kept with its index, and goes when that does."""
        if not (self._cache and (self._keeps_mixed or reader.has_corpus)):
            return reader.cache.kept_in(None)
        own = reader.has_corpus and reader.retriever and reader.retriever.results_file()
        return reader.cache.kept_in(own or cache_root() / PREPROCESSING)

    def _read(self, reader: QuestionReader, source: Source) -> list[bytes]:
        packed, questions = [], reader.questions(source, "required")
        with self._cached(reader):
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
        is_held = self._is_held_out()
        if "" not in self._sources:
            check_names(self._named, list(self._sources))
        self._held_out = list(compress(self._questions, is_held))
        self._questions = self._with_variants(list(compress(self._questions, map(not_, is_held))))
        self._num_early = len(self._questions)
        if self._rejoins:
            self._questions += self._with_variants(self._held_out)
        self._training, self._examples = True, None

    @property
    def holds_out(self) -> bool:
        """Whether this epoch, and every one before it, is without the held-out records."""
        return not (self._rejoins and self.is_last_epoch)

    def _with_variants(self, records: list[tuple[str, bytes]]) -> list[tuple[str, bytes]]:
        return records + [
            (name, pack(question))
            for name, question in self._derived(records, self._derivers)
            if self.reader.teaches_no_answer or question.labels != UNANSWERABLE
        ]

    def _is_held_out(self) -> list[bool]:
        total, wanted = len(self._questions), self._hold_out
        if isinstance(wanted, list):
            check_names({"hold_out": wanted}, list(self._sources))
            is_held = [name in wanted for name, _ in self._questions]
            count = sum(is_held)
        else:
            count = int(wanted * (total if wanted < 1 else 1))
            is_held = [place < count for place in range(total)]
        if not 0 <= count < total:
            raise ConfigurationError(
                f"hold_out is {count}, which leaves none of the {total} records to train on."
            )
        return is_held

    def _derived(
        self, records: list[tuple[str, bytes]], derivers: Mapping[str, Deriver]
    ) -> list[tuple[str, Question]]:
        parts = map_reduce(records, itemgetter(0), itemgetter(1))
        with self._cached(self.reader):
            return [
                (name, question)
                for name, part in parts.items()
                if name in derivers
                for question in derived_from(part, derivers[name])
            ]

    def shard(self, rank: int, world_size: int) -> None:
        """In training all shards have one length. Otherwise each question is in exactly one."""
        self._rank, self._world_size = rank, world_size

    def set_target_device(self, device: torch.device) -> None:
        self._device = device
        self.reader.selector.to(device)

    def keep_examples_in(self, folder: Path) -> None:
        """Then a run's other processes, and the run if it is recovered, need not prepare them."""
        self._store = folder

    @property
    def _workers(self) -> int:
        spare = spare_cores(self._device, self._world_size)
        return spare if self._num_workers is None else self._num_workers

    def index_with(self, vocab: Vocabulary) -> None:
        """The encoder's tokenizer has indexed everything."""

    def __len__(self) -> int:
        count = -(-len(self._places(Random(0))) // self.batch_size)
        if self._training:
            return -(-count // self._world_size)
        return len(range(self._rank, count, self._world_size))

    def _prepared(self) -> list[Packed]:
        if self._examples is None:
            with self._cached(self.reader):
                names, questions = map(list, zip(*self._questions, strict=True))
                prepare = partial(
                    prepare_examples, self.reader, questions, self._training, self._workers
                )
                found = prepared_once(self._store, questions, self._training, prepare)
            usable = [bool(example.num_tokens) or not self._training for example in found]
            self._examples = list(compress(found, usable))
            self._names = list(compress(names, usable))
            self._num_early_examples = sum(usable[: self._num_early])
            if not self._examples:
                raise InputError("No record is fit to train on. A selector needs supporting facts.")
        return self._examples

    def _places(self, shuffler: Random) -> list[int]:
        """The examples of one epoch. Their number does not depend on the `shuffler`."""
        self._prepared()
        places = weighted_places(self._names, self._weights if self._training else {}, shuffler)
        if not places:
            raise ConfigurationError("data_loader.weights leave no record to train on.")
        if self.holds_out:  # Others take their places, since the schedule needs one length.
            early = max(self._num_early_examples, 1)
            return [place if place < early else shuffler.randrange(early) for place in places]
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

    @property
    def _batcher(self) -> Batcher:
        return Batcher(self.reader, f"{self.seed} {self.epoch}" if self._training else None)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        examples: Any = self._prepared()
        batches = torch.utils.data.DataLoader(
            examples,
            batch_sampler=self._batches(),
            collate_fn=self._batcher.batch,
            num_workers=self._workers,
            # Or it would draw from the generator that dropout uses.
            generator=torch.Generator(),
        )
        return (move_to_device(batch, self._device) for batch in batches)

    def iter_instances(self) -> Iterator[Instance]:
        return map(self._batcher.instance, self._prepared())

    def held_out_batches(self, derive: Shares | None = None) -> Iterator[dict[str, Any]]:
        """The records that `hold_out` kept from training, then their variants, as in evaluation."""
        derivers = self._variants.derivers(derive or {}, list(self._sources))
        questions = [unpack(packed) for _, packed in self._held_out]
        questions += [question for _, question in self._derived(self._held_out, derivers)]
        for block in chunked(questions, self.batch_size):
            batch = Batch([self.reader.instance(e) for e in self.reader.examples(block)])
            yield move_to_device(batch.as_tensor_dict(), self._device)
