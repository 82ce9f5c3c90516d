"""Selectors that run a trained archive, and travel inside the archive of the model they serve."""

import shutil
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import torch
from allennlp.common.checks import ConfigurationError
from allennlp.common.file_utils import cached_path
from allennlp.models import load_archive
from more_itertools import chunked

from mhqa_plugin.dataset_readers import Example
from mhqa_plugin.errors import InputError
from mhqa_plugin.prediction import RankingLine
from mhqa_plugin.records import Question
from mhqa_plugin.selection import ParagraphSelector, Selection
from mhqa_plugin.selection.learned.models import ChainReranker, ParagraphClassifier
from mhqa_plugin.selection.pair_selector import grow_selection
from mhqa_plugin.selection.pool import with_near_copies
from mhqa_plugin.storage.bundle import bundled
from mhqa_plugin.storage.checksums import sha256_of_files


class _Stage:
    """A selector's model and reader."""

    def __init__(self, path: Path) -> None:
        # Building a model draws random numbers, which belong to the run that it serves.
        with torch.random.fork_rng(devices=[]):
            archive = load_archive(path)
        self.key = sha256_of_files([path]), torch.__version__, version("transformers")
        self.model = archive.model.eval()
        self.reader = archive.validation_dataset_reader


class LearnedSelector(ParagraphSelector):
    needs_device = True
    model_class: type

    def __init__(self, archive: str, batch_size: int, serialization_dir: str | None) -> None:
        def write(folder: Path) -> None:
            try:
                source = Path(cached_path(archive))
                source = source / "model.tar.gz" if source.is_dir() else source
                shutil.copyfile(source, folder / "model.tar.gz")
            except FileNotFoundError:
                raise InputError(
                    f"The selector's archive {archive} does not exist. Train it first; "
                    "docs/selection.md has the command."
                ) from None

        with bundled(serialization_dir, "selector", archive, write) as folder:
            self._stage = _Stage(folder / "model.tar.gz")
        if not isinstance(self._stage.model, self.model_class):
            raise ConfigurationError(
                f"{archive} holds a {type(self._stage.model).__name__}, and this selector needs a "
                f"{self.model_class.__name__}."
            )
        self._batch_size = batch_size

    def to(self, device: torch.device) -> None:
        self._stage.model.to(device)

    def select(self, question: Question) -> Selection:
        return self.select_batch([question])[0]

    def _run(self, examples: Sequence[Example]) -> list[RankingLine]:
        model, reader = self._stage.model, self._stage.reader
        return [
            prediction
            for batch in chunked(examples, self._batch_size)
            for prediction in model.forward_on_instances([reader.instance(e) for e in batch])
        ]


@ParagraphSelector.register("classifier")
class ClassifierSelector(LearnedSelector):
    """The papers' selector, from a `paragraph_classifier` archive. Registered as `classifier`.

    Keeps the best `num_paragraphs` (BFR-Graph) or, with a `threshold`, those whose probability
    exceeds it (DFGN), and never fewer than `min_paragraphs`.
    """

    model_class = ParagraphClassifier

    def __init__(
        self,
        archive: str,
        num_paragraphs: int | None = None,
        threshold: float | None = None,
        min_paragraphs: int = 2,
        batch_size: int = 8,
        serialization_dir: str | None = None,
    ) -> None:
        if num_paragraphs is not None and threshold is not None:
            raise ConfigurationError("Give the classifier num_paragraphs or threshold, not both.")
        super().__init__(archive, batch_size, serialization_dir)
        self._threshold = threshold
        self._least = (num_paragraphs or 3) if threshold is None else min_paragraphs

    @property
    def cache_key(self) -> object:
        return self._stage.key, self._threshold, self._least

    def select_batch(self, questions: Sequence[Question]) -> list[Selection]:
        selections = []
        for prediction in self._run(self._stage.reader.examples(questions)):
            ranking, count = tuple(prediction["ranking"]), self._least
            if self._threshold is not None:
                count = max(count, sum(p > self._threshold for p in prediction["probabilities"]))
            count = min(count, len(ranking))
            selections.append(Selection(ranking, count, min(count, 2)))
        return list(map(with_near_copies, questions, selections))


@ParagraphSelector.register("cascade")
class CascadeSelector(LearnedSelector):
    """The fast scorer, then a `chain_reranker` archive where its lead is narrow.

    Registered as `cascade`. `margin` replaces the one that was fitted.
    """

    model_class = ChainReranker

    def __init__(
        self,
        archive: str,
        num_paragraphs: int = 2,
        margin: float | None = None,
        batch_size: int = 8,
        serialization_dir: str | None = None,
    ) -> None:
        super().__init__(archive, batch_size, serialization_dir)
        self._num_paragraphs = num_paragraphs
        if margin is not None:
            self._stage.model.margin.fill_(margin)
        self._margin = self._stage.model.margin.item()
        # How many questions the network has been asked about.
        self.num_reranked = 0

    @property
    def cache_key(self) -> object:
        return self._stage.key, self._num_paragraphs, self._margin

    def select_batch(self, questions: Sequence[Question]) -> list[Selection]:
        reader = self._stage.reader
        scored = [reader.pair_selector.score_pairs(question) for question in questions]
        selections = [grow_selection(pairs.chains, self._num_paragraphs) for pairs in scored]
        close = [place for place, pairs in enumerate(scored) if pairs.margin < self._margin]
        examples = [reader.prepare_chains(questions[place], scored[place]) for place in close]
        for place, prediction in zip(close, self._run(examples), strict=True):
            selections[place] = selections[place]._replace(ranking=tuple(prediction["ranking"]))
        self.num_reranked += len(close)
        return list(map(with_near_copies, questions, selections))
