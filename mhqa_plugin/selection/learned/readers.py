"""Readers that train a selector: each question comes with paragraphs, or chains, to score."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import unescape
from random import Random
from typing import Any

import numpy as np
from allennlp.common.checks import ConfigurationError
from allennlp.data import DatasetReader, Instance
from allennlp.data.fields import MetadataField

from mhqa_plugin.dataset_readers.annotation import (
    Annotator,
    Sentence,
    fit_to_budget,
    shortened_question,
    title_key,
)
from mhqa_plugin.dataset_readers.base import Example, QuestionReader, without_unread_text
from mhqa_plugin.dataset_readers.fields import ArraysField
from mhqa_plugin.graphs import RuleRecognizer
from mhqa_plugin.records import Question
from mhqa_plugin.records.datasets import DATASETS
from mhqa_plugin.selection import AllSelector, PairSelector, Selection
from mhqa_plugin.selection.pair_selector import ScoredPairs
from mhqa_plugin.selection.pool import narrowed_pool


@dataclass
class ScoringExample(Example):
    # Every option, each a tuple of paragraph indices, with its score before the network's.
    options: ScoredPairs
    # The network's input for the first few options: the question, then each one's text.
    asked: list[int]
    texts: list[list[int]]

    def to_json(self) -> dict[str, str]:
        return {"id": self.question.id}


class ScoringReader(QuestionReader):
    builds_graphs = False

    def __init__(
        self,
        model_name: str,
        dataset: str,
        max_tokens: int,
        skip_bad_records: bool = False,
        max_instances: int | None = None,
        serialization_dir: str | None = None,
    ) -> None:
        if dataset not in DATASETS or dataset == "wikihop":
            raise ConfigurationError(f"dataset must be hotpot, 2wiki or musique, not {dataset!r}.")
        super().__init__(
            model_name, AllSelector(), skip_bad_records, max_instances, serialization_dir
        )
        self.dataset = dataset
        self._max_tokens = max_tokens

    def _example(
        self, question: Question, options: ScoredPairs, asked: list[int], texts: list[list[int]]
    ) -> ScoringExample:
        compact, length = without_unread_text(question, ()), max(map(len, texts), default=0)
        if not (question.labels and question.labels.gold):
            length = 0  # There is nothing to learn from it.
        return ScoringExample(compact, Selection((), 0), length, options, asked, texts)

    def instance(self, example: Any, shuffler: Random | None = None) -> Instance:
        tokenizer, count = self.tokenizer, len(example.texts)
        prefix = [*tokenizer.opening, *example.asked, *tokenizer.middle]
        rows = [[*prefix, *text, *tokenizer.closing] for text in example.texts]
        token_ids = np.full((count, max(map(len, rows), default=0)), -1)
        for padded, row in zip(token_ids, rows, strict=True):
            padded[: len(row)] = row
        in_context = np.broadcast_to(np.arange(token_ids.shape[1]) >= len(prefix), token_ids.shape)
        labels = example.question.labels
        gold = set(labels.gold if labels else ())
        right = [gold.issuperset(chain) if gold else -1 for chain in example.options.chains[:count]]
        options = ArraysField(
            encoder=tokenizer.model_name,
            token_ids=token_ids,
            type_ids=in_context * tokenizer.context_type,
            prior=np.array(example.options.scores[:count], dtype=np.float32),
        )
        return Instance(
            {
                "options": options,
                "labels": ArraysField(right=np.array(right, dtype=np.int64)),
                "metadata": MetadataField(example),
            }
        )


@DatasetReader.register("paragraphs")
class ParagraphReader(ScoringReader):
    """Each (question, paragraph), for the papers' classifier. Registered as `paragraphs`.

    `max_distractors` trains on only that many wrong paragraphs of each question.
    """

    def __init__(
        self,
        model_name: str,
        dataset: str = "hotpot",
        max_tokens: int = 512,
        max_distractors: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(model_name, dataset, max_tokens, **kwargs)
        self._max_distractors = max_distractors

    def prepare(self, question: Question, selection: Selection, training: bool = False) -> Example:
        pool = [bag.index for bag in narrowed_pool(question)]
        if training and question.labels and self._max_distractors is not None:
            wrong = [index for index in pool if index not in question.labels.gold]
            Random(question.text).shuffle(wrong)
            pool = [*question.labels.gold, *wrong[: self._max_distractors]]
        (pieces,) = self.tokenizer.tokenize([question.text], leading_space=False)
        whole = Sentence(0, question.text, pieces, ())
        asked = shortened_question(whole, self._max_tokens // 2).pieces.ids
        room = self._max_tokens - len(asked) - self.tokenizer.num_special
        texts = [
            f"{unescape(paragraph.title)}: {paragraph.text}" if paragraph.title else paragraph.text
            for paragraph in (question.paragraphs[index] for index in pool)
        ]
        options = ScoredPairs([(index,) for index in pool], [0.0] * len(pool))
        ids = [pieces.ids[:room] for pieces in self.tokenizer.tokenize(texts)]
        return self._example(question, options, asked, ids)


@DatasetReader.register("chains")
class ChainReader(ScoringReader):
    """The fast scorer's best `num_chains` pairs, for the re-ranker. Registered as `chains`.

    Training skips the questions where the fast scorer's lead exceeds `training_margin`: there is
    little to learn from them, and the cascade will not ask about them.
    """

    def __init__(
        self,
        model_name: str,
        dataset: str = "hotpot",
        max_tokens: int = 256,
        num_chains: int = 3,
        training_margin: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(model_name, dataset, max_tokens, **kwargs)
        self.pair_selector = PairSelector(weights=dataset, serialization_dir=self.serialization_dir)
        self._annotator = Annotator(self.tokenizer, RuleRecognizer())
        self._num_chains = num_chains
        self._training_margin = training_margin

    def prepare(self, question: Question, selection: Selection, training: bool = False) -> Example:
        options = self.pair_selector.score_pairs(question.unlabelled())
        if training and question.labels:
            gold = set(question.labels.gold)
            right = next((i for i, c in enumerate(options.chains) if gold.issuperset(c)), 0)
            margin = self._training_margin
            if right == 0 and margin is not None and options.margin > margin:
                return self._example(question, ScoredPairs([], []), [], [])
            places = [*range(len(options.chains))][: self._num_chains]
            if right >= self._num_chains:
                places[-1] = right
            chains, scores = options
            options = ScoredPairs([chains[p] for p in places], [scores[p] for p in places])
        return self.prepare_chains(question, options)

    def prepare_chains(self, question: Question, options: ScoredPairs) -> ScoringExample:
        asked: list[int] = []
        texts = []
        for chain in options.chains[: self._num_chains]:
            asked, text = self._chain_tokens(question, chain)
            texts.append(text)
        return self._example(question, options, asked, texts)

    def _chain_tokens(
        self, question: Question, chain: Sequence[int]
    ) -> tuple[list[int], list[int]]:
        titles = [title_key(question.paragraphs[index].title) for index in chain]
        asked, documents = self._annotator.annotate(question, chain, titles, show_titles=True)
        asked = shortened_question(asked, self._max_tokens // 3)
        room = self._max_tokens - len(asked.pieces.ids) - self.tokenizer.num_special
        text = []
        for document in fit_to_budget(asked, documents, room, room):
            text += document.heading + [i for s in document.sentences for i in s.pieces.ids]
        return asked.pieces.ids, text
