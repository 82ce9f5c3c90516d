"""The readers of WikiHop and MedHop, whose answer is one of the candidates."""

from collections import defaultdict
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import numpy as np
from allennlp.common.checks import ConfigurationError
from allennlp.data import DatasetReader, Instance

from mhqa_plugin.corpus.limits import MAX_CHOICE_SENTENCES
from mhqa_plugin.dataset_readers.annotation import Annotator, Document, Sentence
from mhqa_plugin.dataset_readers.base import Example, QuestionReader
from mhqa_plugin.dataset_readers.fields import ArraysField
from mhqa_plugin.dataset_readers.sequence import Reading, TokenSequence
from mhqa_plugin.errors import RecordError
from mhqa_plugin.graphs import (
    EntityRecognizer,
    GraphBuilder,
    LinkGraphBuilder,
    NodeMention,
    RuleRecognizer,
    SentenceGraphBuilder,
)
from mhqa_plugin.graphs.recognizer import NameMatcher, entity_key
from mhqa_plugin.records import Question
from mhqa_plugin.records.wikihop import as_question, subject_of
from mhqa_plugin.selection import AllSelector, Selection
from mhqa_plugin.selection.selector import distinct_paragraphs


@dataclass
class ChoiceExample(Example):
    asked: Sentence
    documents: list[Document]
    candidate_ids: list[list[int]]


def answer_field(question: Question) -> ArraysField:
    answer = question.candidates.index(question.labels.answers[0]) if question.labels else -1
    return ArraysField(answer=np.array(answer))


@DatasetReader.register("wikihop")
class WikiHopReader(QuestionReader):
    """Registered as `wikihop`. Reads every document, in windows of `max_tokens`."""

    dataset = "wikihop"

    def __init__(
        self,
        model_name: str,
        recognizer: EntityRecognizer | None = None,
        graph: GraphBuilder | None = None,
        max_tokens: int = 512,
        skip_bad_records: bool = False,
        max_instances: int | None = None,
        serialization_dir: str | None = None,
    ) -> None:
        if max_tokens < 32:
            raise ConfigurationError(f"max_tokens must be at least 32, not {max_tokens}.")
        super().__init__(
            model_name, AllSelector(), skip_bad_records, max_instances, serialization_dir
        )
        self._annotator = Annotator(self.tokenizer, recognizer or RuleRecognizer(), self.cache)
        self._graph = graph or SentenceGraphBuilder(link_lone_question=True)
        self._max_tokens = max_tokens

    def check(self, question: Question) -> None:
        # Splitting is slow, and a split sentence has at least one character.
        if sum(len(p.given_ends or p.text) for p in question.paragraphs) > MAX_CHOICE_SENTENCES:
            count = sum(len(paragraph.sentence_spans) for paragraph in question.paragraphs)
            if count > MAX_CHOICE_SENTENCES:
                raise RecordError(
                    f"Its documents have {count:,} sentences; the limit is "
                    f"{MAX_CHOICE_SENTENCES:,}."
                )

    def prepare(self, question: Question, selection: Selection, training: bool = False) -> Example:
        subject = subject_of(question.text).strip()
        keys = {entity_key(candidate) for candidate in question.candidates}
        asked, documents = self._annotator.annotate(
            question, selection.read, [entity_key(subject), *keys], show_titles=True
        )
        asked = asked.clipped(self._max_tokens // 4)
        # With candidates among the query's entities, each of their mentions would be one hop away.
        mentions = [mention for mention in asked.mentions if mention.key not in keys]
        if key := entity_key(subject):
            mentions.append(NodeMention(key, 0, len(asked.pieces.ids), subject))
        separator = self.tokenizer.closing[-1:]
        documents = [d._replace(heading=separator + d.heading) for d in documents]
        return ChoiceExample(
            question=question,
            selection=selection,
            num_tokens=len(asked.pieces.ids) + sum(document.num_tokens for document in documents),
            asked=asked._replace(mentions=tuple(mentions)),
            documents=documents,
            candidate_ids=[
                pieces.ids[: self._max_tokens // 8]
                for pieces in self.tokenizer.tokenize(question.candidates)
            ],
        )

    def instance(self, example: Any, shuffler: Random | None = None) -> Instance:
        question, documents = example.question, example.documents
        order = list(range(len(question.candidates)))
        if shuffler is not None:
            shuffler.shuffle(order)
            documents = shuffler.sample(documents, len(documents))
        shown = [example.candidate_ids[index] for index in order]
        passage = TokenSequence(self.tokenizer, example.asked, documents, shown)
        # Candidates keep the record's order here, wherever their tokens went.
        markers = np.array([span.start for span in passage.candidate_spans])[np.argsort(order)]
        owners = np.full(len(passage.token_ids), -1)
        for index, span in zip(order, passage.candidate_spans, strict=True):
            owners[span.start + 1 : span.stop - 1] = index
        keys = [entity_key(candidate) for candidate in question.candidates]
        mentioned = np.array([[key in node.entities for node in passage.nodes] for key in keys])
        mentioned[:, 0] = False
        graph = self._graph.build(passage.nodes)
        return Instance(
            {
                "text": passage.text_field(self._max_tokens),
                "candidates": ArraysField(markers=markers, owners=owners, mentioned=mentioned),
                "labels": answer_field(question),
                **Reading(question, example.selection, passage, graph).graph_fields(),
            }
        )


@DatasetReader.register("wikihop_mentions")
class MentionReader(WikiHopReader):
    """Registered as `wikihop_mentions`, for `mention_choice`. Takes `wikihop`'s options.

    Each document has a window of its own, so their order does not matter. Copies are read once.
    """

    def __init__(self, model_name: str, graph: GraphBuilder | None = None, **kwargs: Any) -> None:
        super().__init__(model_name, graph=graph or LinkGraphBuilder(), **kwargs)

    def prepare(self, question: Question, selection: Selection, training: bool = False) -> Example:
        asked, documents = self._annotator.annotate(
            replace(question, text=as_question(question)),
            distinct_paragraphs(question),
            [entity_key(subject_of(question.text))],
            show_titles=True,
        )
        asked = asked.clipped(self._max_tokens // 4)
        num_tokens = sum(len(asked.pieces.ids) + document.num_tokens for document in documents)
        titled = list(map(_with_subject, documents))
        return ChoiceExample(question, selection, max(num_tokens, 1), asked, titled, [])

    def instance(self, example: Any, shuffler: Random | None = None) -> Instance:
        question = example.question
        passage = TokenSequence(self.tokenizer, example.asked, example.documents, together=0)
        mentions = candidate_mentions(question, passage)
        mentioned = np.zeros((len(question.candidates), len(passage.nodes)), dtype=bool)
        mentioned[mentions[:, 0], np.array(passage.token_to_node)[mentions[:, 1]]] = True
        markers = np.zeros(len(question.candidates), dtype=int)
        graph = self._graph.build(passage.nodes)
        return Instance(
            {
                "text": passage.text_field(self._max_tokens, answerable=passage.answerable()),
                "candidates": ArraysField(markers=markers, mentions=mentions, mentioned=mentioned),
                "labels": answer_field(question),
                **Reading(question, example.selection, passage, graph).graph_fields(),
            }
        )


def _with_subject(document: Document) -> Document:
    """WikiHop's documents have no titles, but each opens by naming its subject."""
    mentions = document.sentences[0].mentions
    return document._replace(title_key=document.title_key or (mentions[0].key if mentions else ""))


def candidate_mentions(question: Question, passage: TokenSequence) -> np.ndarray:
    """Each one's candidate, first token and last token. Shape: (num_mentions, 3)"""
    owners = defaultdict(list)
    for index, candidate in enumerate(question.candidates):
        owners[entity_key(candidate)].append(index)
    matcher, rows = NameMatcher(owners), []
    for sentence, base in zip(passage.sentences[1:], passage.first_tokens[1:], strict=True):
        for start, end, key in matcher.find(sentence.text):
            first, stop = sentence.tokens_over(start, end)
            rows += [
                (index, base + first, base + stop - 1) for index in owners[key] if first < stop
            ]
    return np.array(rows, dtype=np.int64).reshape(-1, 3)
