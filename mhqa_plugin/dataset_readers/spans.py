"""Readers of the data sets whose answer is a span of the text, yes or no."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np
from allennlp.common.checks import ConfigurationError
from allennlp.data import DatasetReader, Instance

from mhqa_plugin.corpus.limits import MAX_READ_SENTENCES
from mhqa_plugin.dataset_readers.annotation import (
    Annotator,
    Document,
    Sentence,
    fit_to_budget,
    shortened_question,
    title_key,
)
from mhqa_plugin.dataset_readers.base import Example, QuestionReader, without_unread_text
from mhqa_plugin.dataset_readers.sequence import Reading, TokenSequence
from mhqa_plugin.dataset_readers.span_labels import span_labels
from mhqa_plugin.graphs import EntityRecognizer, GraphBuilder, RuleRecognizer, SentenceGraphBuilder
from mhqa_plugin.graphs.cues import cue_arrays
from mhqa_plugin.records import Question
from mhqa_plugin.records.wording import without_background
from mhqa_plugin.retrieval import Retriever
from mhqa_plugin.selection import GoldSelector, PairSelector, ParagraphSelector, Selection
from mhqa_plugin.selection.pool import near_copies

TRAINING_CONTEXTS = ("gold", "gold_and_distractor", "selected")


@dataclass
class SpanExample(Example):
    asked: Sentence
    documents: list[Document]
    truncated: bool


def _without_repeats(question: Question, documents: list[Document]) -> list[Document]:
    """Of a near copy that is read beside its original, only the sentences that are its own."""
    copies = near_copies(question)
    texts = {d.paragraph: {sentence.text.strip() for sentence in d.sentences} for d in documents}
    kept = []
    for document in documents:
        read = texts.get(copies.get(document.paragraph, -1), set())
        if own := [s for s in document.sentences if s.text.strip() not in read]:
            kept.append(document._replace(sentences=own))
    return kept


@DatasetReader.register("hotpot")
class HotpotReader(QuestionReader):
    """Registered as `hotpot`. docs/configuration.md explains the options."""

    dataset = "hotpot"
    chain_length = 2

    def __init__(
        self,
        model_name: str,
        selector: ParagraphSelector | None = None,
        recognizer: EntityRecognizer | None = None,
        graph: GraphBuilder | None = None,
        training_context: str = "gold",
        max_tokens: int = 512,
        max_sentences: int | None = None,
        show_titles: bool = True,
        title_entities: bool = True,
        skip_bad_records: bool = False,
        max_instances: int | None = None,
        serialization_dir: str | None = None,
        cues: bool = False,
        max_windows: int = 64,
        title_answers: bool = False,
        retriever: Retriever | None = None,
    ) -> None:
        if training_context not in TRAINING_CONTEXTS:
            raise ConfigurationError(
                f"training_context must be one of {TRAINING_CONTEXTS}, not {training_context!r}."
            )
        if max_tokens < 32 or max_windows < 1 or (max_sentences is not None and max_sentences < 1):
            raise ConfigurationError(
                "max_tokens must be at least 32, and max_sentences and max_windows at least 1."
            )
        selector = selector or PairSelector(self.chain_length, self.dataset, serialization_dir)
        super().__init__(model_name, selector, skip_bad_records, max_instances, serialization_dir)
        self._annotator = Annotator(self.tokenizer, recognizer or RuleRecognizer(), self.cache)
        self._graph = graph or SentenceGraphBuilder()
        self._training_context = training_context
        self._max_tokens = max_tokens
        self._max_windows = max_windows
        self._max_sentences = max_sentences or MAX_READ_SENTENCES
        self._title_answers = title_answers
        self._show_titles = show_titles
        self._title_entities = title_entities
        self._cues = cues
        self.retriever = retriever

    def select(self, questions: Sequence[Question], training: bool = False) -> list[Selection]:
        if not training or self._training_context == "selected":
            selections = super().select(questions)
            if self.chain_length > 2 and not self.selector.uses_labels:
                # Selectors propose pairs, and here the evidence may go on past the pair.
                return [selection._replace(chain_length=0) for selection in selections]
            return selections
        selections = GoldSelector().select_batch(questions)
        wants_distractor = self._training_context == "gold_and_distractor"
        # A record without gold paragraphs trains on what the selector finds.
        open_places = [i for i, gold in enumerate(selections) if wants_distractor or not gold.read]
        found = super().select([questions[place] for place in open_places])
        for place, selection in zip(open_places, found, strict=True):
            if gold := selections[place].read:
                read = gold + tuple(index for index in selection.ranking if index not in gold)[:1]
                selection = Selection(read, len(read), len(gold))
            selections[place] = selection
        return selections

    def prepare(self, question: Question, selection: Selection, training: bool = False) -> Example:
        titles = [title_key(question.paragraphs[index].title) for index in selection.read]
        asked, documents = self._annotator.annotate(
            question,
            selection.read,
            titles if self._title_entities else (),
            self._show_titles,
            self._title_answers,
        )
        if not training:  # A repeated sentence may be the one that is labelled.
            documents = _without_repeats(question, documents)
        whole_question = len(asked.pieces.ids)
        asked = shortened_question(asked, self._max_tokens // 3)
        has_background = without_background(question.text) != question.text
        is_cut = has_background or whole_question > len(asked.pieces.ids)
        prefix = len(asked.pieces.ids) + self.tokenizer.num_special
        budget = self._max_windows * (self._max_tokens - prefix)
        kept = fit_to_budget(asked, documents, budget, self._max_sentences)
        return SpanExample(
            question=without_unread_text(question, selection.read),
            selection=selection,
            num_tokens=prefix + sum(document.num_tokens for document in kept),
            asked=asked,
            documents=kept,
            truncated=kept != documents or is_cut,
        )

    def instance(self, example: Any, shuffler: Random | None = None) -> Instance:
        documents = example.documents
        if shuffler is not None:
            documents = shuffler.sample(documents, len(documents))
        passage = TokenSequence(self.tokenizer, example.asked, documents, (), self._title_entities)
        graph = self._graph.build(passage.nodes_by_window(self._max_tokens))
        reading = Reading(example.question, example.selection, passage, graph, example.truncated)
        cues = cue_arrays(passage.nodes) if self._cues else {}
        runs, answerable = np.array(passage.token_to_run), passage.answerable()
        text = passage.text_field(
            self._max_tokens, answerable=answerable, token_to_run=runs, **cues
        )
        return Instance(
            {
                "text": text,
                "labels": span_labels(example.question, passage),
                **reading.graph_fields(),
            }
        )


@DatasetReader.register("2wiki")
class TwoWikiReader(HotpotReader):
    """2WikiMultihopQA. Registered as `2wiki`."""

    dataset = "2wiki"
    chain_length = 4


@DatasetReader.register("musique")
class MusiqueReader(HotpotReader):
    """MuSiQue. Each sentence of a supporting paragraph is support. Registered as `musique`."""

    dataset = "musique"
    chain_length = 4
