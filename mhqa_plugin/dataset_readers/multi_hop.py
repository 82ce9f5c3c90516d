"""The reader for a model that weighs a chain of paragraphs against its distractors."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import Any

import numpy as np
from allennlp.common.checks import ConfigurationError
from allennlp.data import DatasetReader, Instance

from mhqa_plugin.dataset_readers.base import Example
from mhqa_plugin.dataset_readers.pruning import (
    SentenceScorer,
    are_articles,
    likely_evidence,
    pruned,
    without_unlikely,
)
from mhqa_plugin.dataset_readers.sequence import Reading, TokenSequence
from mhqa_plugin.dataset_readers.span_labels import chain_labels
from mhqa_plugin.dataset_readers.spans import HotpotReader, SpanExample
from mhqa_plugin.graphs import GraphBuilder, LinkGraphBuilder
from mhqa_plugin.graphs.cues import cue_arrays
from mhqa_plugin.records import Question
from mhqa_plugin.records.wikihop import as_question
from mhqa_plugin.selection import BeamSelector, ParagraphSelector, Selection
from mhqa_plugin.selection.selector import UNKNOWN_FIT, distinct_paragraphs

_PROBABILITY_OF_MISSED = 0.2
# Text with more characters than this for each of `whole_tokens` is long, and is not tokenized.
_CHARACTERS_A_TOKEN = 12


@DatasetReader.register("multi_hop")
class MultiHopReader(HotpotReader):
    """Registered as `multi_hop`, as its model is. Takes `hotpot`'s options, and any span data.

    The selector's chain shares a window, unless `chain_together` is false, and each other paragraph
    has its own. Their order is the selector's, in training too. docs/chains.md explains the rest.
    """

    teaches_no_answer = True
    takes_all = True

    def __init__(
        self,
        model_name: str,
        selector: ParagraphSelector | None = None,
        graph: GraphBuilder | None = None,
        training_context: str = "selected",
        title_answers: bool = True,
        chain_together: bool = True,
        serialization_dir: str | None = None,
        keep_sentences: int = 0,
        training_keep_sentences: list[int] | None = None,
        pair_fit: bool = True,
        option_cues: bool = False,
        keep_chance: float = 0.0,
        keep_evidence: float = 0.0,
        whole_tokens: int = 0,
        prune_documents: bool = True,
        **kwargs: Any,
    ) -> None:
        if min([keep_sentences, *(training_keep_sentences or ())]) < 0:
            raise ConfigurationError("A number of sentences to keep cannot be negative; 0 is all.")
        super().__init__(
            model_name,
            selector or BeamSelector(serialization_dir=serialization_dir),
            graph=graph or LinkGraphBuilder(),
            training_context=training_context,
            title_answers=title_answers,
            serialization_dir=serialization_dir,
            **kwargs,
        )
        self._chain_together = chain_together
        self._keep_sentences = keep_sentences
        self._training_keep_sentences = training_keep_sentences or [keep_sentences]
        self._keep_chance = keep_chance
        self._keep_evidence = keep_evidence
        self._whole_tokens = whole_tokens
        self._prune_documents = prune_documents
        self._scorer = SentenceScorer(serialization_dir) if keep_evidence else None
        self._pair_fit = pair_fit
        self._option_cues = option_cues

    def select(self, questions: Sequence[Question], training: bool = False) -> list[Selection]:
        return super().select(list(map(_in_words, questions)), training)

    def prepare(self, question: Question, selection: Selection, training: bool = False) -> Example:
        if question.candidates:
            return super().prepare(
                _in_words(question), _all_documents(question, selection), training
            )
        if whole := self._of_short_text(question, selection):
            return super().prepare(question, whole, training)
        in_sections = any(passage["heading"] for passage in question.retrieved or ())
        if self._keep_sentences and not training and (self._prune_documents or not in_sections):
            selection = without_unlikely(selection, self._keep_chance)
        places = question.labels.places if training and question.labels else ()
        if places:  # Unread, an answer that someone has pointed out would teach "no answer".
            return super().prepare(question, _also_reading(selection, places[0][0]), training)
        example, most = super().prepare(question, selection, training), self._keep_sentences
        if training:
            most = Random(f"pruning {question.id}").choice(self._training_keep_sentences)
        assert isinstance(example, SpanExample)
        is_short = sum(d.num_tokens for d in example.documents) <= self._whole_tokens
        asked, documents = example.asked, example.documents
        is_spared = not (self._prune_documents or are_articles(question, documents))
        if not most or is_spared or (is_short and not training):
            return example
        probs = selection.probability_by_paragraph()
        is_usual = training or are_articles(question, documents)
        if is_usual and self._scorer and not training:
            nodes = TokenSequence(self.tokenizer, asked, documents, (), self._title_entities).nodes
            kept = likely_evidence(documents, self._scorer(nodes, probs), self._keep_evidence)
        else:  # Other text seldom opens with what matters, so it keeps more.
            kept = pruned(asked, documents, probs, most if is_usual else 2 * most)
        saved = sum(d.num_tokens for d in example.documents) - sum(d.num_tokens for d in kept)
        truncated = example.truncated or (saved > 0 and not training)
        return replace(
            example, documents=kept, num_tokens=example.num_tokens - saved, truncated=truncated
        )

    def _of_short_text(self, question: Question, selection: Selection) -> Selection | None:
        """All the given paragraphs, in one window, if they are short."""
        texts = [paragraph.text for paragraph in question.paragraphs]
        is_open = question.retrieved is not None or self.selector.uses_labels
        if is_open or sum(map(len, texts)) > _CHARACTERS_A_TOKEN * self._whole_tokens:
            return None
        if sum(len(pieces.ids) for pieces in self.tokenizer.tokenize(texts)) > self._whole_tokens:
            return None
        probs = selection.probability_by_paragraph()
        read = tuple(dict.fromkeys([*selection.ranking, *distinct_paragraphs(question)]))
        least = max(self._keep_chance, _PROBABILITY_OF_MISSED)
        if all(probs.get(index, 0) >= least for index in read):
            return selection
        raised = tuple(max(probs.get(index, 0), least) for index in read)
        return Selection(read, len(read), len(read), raised, selection.fit)

    def instance(self, example: Any, shuffler: Random | None = None) -> Instance:
        selection, documents = example.selection, example.documents
        chain = selection.chain or selection.read
        together = sum(d.paragraph in chain for d in documents) if self._chain_together else 0
        passage = TokenSequence(
            self.tokenizer, example.asked, documents, (), self._title_entities, together
        )
        graph = self._graph.build(passage.nodes_by_window(self._max_tokens))
        is_chosen = len(documents) < len(example.question.paragraphs)
        of_articles = is_chosen and are_articles(example.question, documents)
        reading = Reading(
            example.question, selection, passage, graph, example.truncated, of_articles
        )
        text = passage.text_field(
            self._max_tokens,
            answerable=passage.answerable(),
            token_to_run=np.array(passage.token_to_run),
            token_to_stretch=passage.stretches(),
            **self._selection_arrays(selection, [document.paragraph for document in documents]),
            outdated=np.array([example.question.is_outdated(d.paragraph) for d in documents], bool),
            **(cue_arrays(passage.nodes, self._option_cues) if self._cues else {}),
        )
        labels = chain_labels(example.question, passage)
        return Instance({"text": text, "labels": labels, **reading.graph_fields()})

    def _selection_arrays(self, selection: Selection, shown: list[int]) -> dict[str, np.ndarray]:
        probs, (pair_score, coverage) = selection.probability_by_paragraph(), selection.fit
        fit = pair_score if self._pair_fit else UNKNOWN_FIT[0], coverage
        return {
            "chances": np.array([probs[index] for index in shown], dtype=np.float32),
            "chain_fit": np.array(fit, dtype=np.float32),
        }


def _in_words(question: Question) -> Question:
    return replace(question, reworded=as_question(question)) if question.candidates else question


def _all_documents(question: Question, selection: Selection) -> Selection:
    """Any document may mention the right candidate, so the selector only orders them."""
    probs = selection.probability_by_paragraph()
    read = tuple(dict.fromkeys([*selection.ranking, *distinct_paragraphs(question)]))
    raised = tuple(max(probs.get(index, 0), _PROBABILITY_OF_MISSED) for index in read)
    return Selection(read, len(read), selection.chain_length, raised, selection.fit)


def _also_reading(selection: Selection, index: int) -> Selection:
    if index in selection.read:
        return selection
    ranking = tuple(dict.fromkeys([*selection.read, index, *selection.ranking]))
    probs = (*selection.probability_by_paragraph().values(), _PROBABILITY_OF_MISSED)
    return selection._replace(ranking=ranking, num_read=selection.num_read + 1, probabilities=probs)
