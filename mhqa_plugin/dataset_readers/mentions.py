"""A reader of WikiHop that asks its query as a question, and finds the candidates in the text."""

from collections import defaultdict
from dataclasses import replace
from random import Random
from typing import Any

import numpy as np
from allennlp.data import DatasetReader, Instance

from mhqa_plugin.dataset_readers.annotation import Document
from mhqa_plugin.dataset_readers.base import Example
from mhqa_plugin.dataset_readers.fields import ArraysField
from mhqa_plugin.dataset_readers.sequence import Reading, TokenSequence
from mhqa_plugin.dataset_readers.wikihop import ChoiceExample, WikiHopReader, answer_field
from mhqa_plugin.graphs import GraphBuilder, LinkGraphBuilder
from mhqa_plugin.graphs.names import NameMatcher
from mhqa_plugin.graphs.recognizer import entity_key
from mhqa_plugin.records import Question
from mhqa_plugin.records.wikihop import as_question, subject_of
from mhqa_plugin.selection import Selection
from mhqa_plugin.selection.selector import distinct_paragraphs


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
        mentions = _mentions(question, passage)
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


def _mentions(question: Question, passage: TokenSequence) -> np.ndarray:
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
