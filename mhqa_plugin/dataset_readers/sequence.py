"""Lays a question and its paragraphs out as one sequence of tokens, nodes and windows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from allennlp.data import Field
from allennlp.data.fields import MetadataField

from mhqa_plugin.dataset_readers.annotation import Document, Sentence
from mhqa_plugin.dataset_readers.fields import ArraysField
from mhqa_plugin.dataset_readers.tokenizer import OffsetTokenizer, Wordpieces
from mhqa_plugin.graphs import Graph, Node, NodeMention
from mhqa_plugin.records import Question
from mhqa_plugin.selection import Selection

# Tokens outside the vocabulary, which the encoder embeds by itself.
NO_MARKER, QUERY_OPENS, QUERY_CLOSES, CANDIDATE_OPENS, CANDIDATE_CLOSES = range(-1, 4)


class Block(NamedTuple):
    """One paragraph's positions in the sequence."""

    heading: range
    # Sentences, or several of them where the end between them is doubtful.
    runs: list[range]


def _parts(block: Block, room: int) -> Iterator[list[int]]:
    """The paragraph in as few parts as fit, each under its heading if that leaves room."""
    heading = list(block.heading) if len(block.heading) <= room // 2 else []
    runs = block.runs if heading else [block.heading, *block.runs]
    free = room - len(heading)
    # Parts of about one size, or the last could be a sentence with nothing around it.
    total = sum(map(len, runs))
    usual = total / max(-(-total // free), 1)
    part: list[int] = []
    for run in runs:
        for start in range(0, len(run), free):
            piece = run[start : start + free]
            if len(part) + len(piece) > free or len(part) >= usual:
                yield heading + part
                part = []
            part += piece
    yield heading + part


def deal(blocks: Sequence[Block], room: int, together: int | None = None) -> list[list[int]]:
    """Each window's positions, at most `room` of them. A paragraph that fits one stays whole.

    Blocks after the first `together` share no window.
    """
    windows: list[list[int]] = [[]]
    for place, block in enumerate(blocks):
        if together is not None and place >= together and windows[-1]:
            windows.append([])
        for part in _parts(block, room):
            if len(windows[-1]) + len(part) > room:
                windows.append([])
            windows[-1] += part
    return windows


class TokenSequence:
    """The sequence `opening question candidates middle context closing`.

    Each token occurs once here. The encoder reads it in windows, each with its own copy of what
    surrounds the context, and averages the copies. If `together` is given, only so many documents
    may share a window, and each later one has its own.
    """

    def __init__(
        self,
        tokenizer: OffsetTokenizer,
        asked: Sentence,
        documents: Sequence[Document],
        candidates: Sequence[list[int]] = (),
        title_entities: bool = True,
        together: int | None = None,
    ) -> None:
        # Not the tokenizer itself, since a sequence is sent between processes.
        self._model_name, self._context_type = tokenizer.model_name, tokenizer.context_type
        self._middle_length = len(tokenizer.middle)
        self._together = together
        self.token_ids: list[int] = []
        self.token_to_node: list[int] = []
        # A span lies within one run: a title, or sentences with only doubtful ends between them.
        self.token_to_run: list[int] = []
        self._blocks: list[Block] = []
        self._markers: dict[int, int] = {}
        self.nodes: list[Node] = []
        # For each node: its sentence, and the position of that sentence's first token.
        self.sentences: list[Sentence] = []
        self.first_tokens: list[int] = []
        self.node_to_paragraph: list[int] = []
        self.candidate_spans: list[range] = []
        # For the node that follows a title where answers may lie: its pieces and first position.
        self.titles: dict[int, tuple[Wordpieces, int]] = {}

        self._extend(tokenizer.opening, 0)
        if candidates:
            self._mark(QUERY_OPENS, 0)
        self._add_node(asked, -1, -1)
        if candidates:
            self._mark(QUERY_CLOSES, 0)
        self.question_length = len(self.token_ids)
        for ids in candidates:
            start = len(self.token_ids)
            self._mark(CANDIDATE_OPENS, -1)
            self._extend(ids, -1)
            self._mark(CANDIDATE_CLOSES, -1)
            self.candidate_spans.append(range(start, len(self.token_ids)))
        self._extend(tokenizer.middle, -1)
        context_start = len(self.token_ids)
        for place, document in enumerate(documents):
            self._add_document(document, place, title_entities)
        self.context = range(context_start, len(self.token_ids))
        self._extend(tokenizer.closing, -1)

    def _extend(self, ids: list[int], node: int) -> None:
        self.token_to_run += [len(self.token_ids)] * len(ids)
        self.token_ids += ids
        self.token_to_node += [node] * len(ids)

    def _mark(self, marker: int, node: int) -> None:
        self._markers[len(self.token_ids)] = marker
        self._extend([0], node)

    def _add_node(self, sentence: Sentence, paragraph: int, place: int, title: str = "") -> None:
        first = len(self.token_ids)
        self._extend(sentence.pieces.ids, len(self.nodes))
        mentions = tuple(
            NodeMention(key, first + start, first + end, text)
            for key, start, end, text in sentence.mentions
        )
        entities = frozenset(mention.key for mention in mentions)
        number = sentence.number if paragraph >= 0 else -1
        self.nodes.append(Node(paragraph, number, sentence.text, entities, mentions, title))
        self.sentences.append(sentence)
        self.first_tokens.append(first)
        self.node_to_paragraph.append(place)

    def _add_document(self, document: Document, place: int, title_entities: bool) -> None:
        opening, heading_start = len(self.nodes), len(self.token_ids)
        self._extend(document.heading, opening)
        key = document.title_key
        if document.title is not None:
            self.titles[opening] = document.title, heading_start
        block, previous = Block(range(heading_start, len(self.token_ids)), []), None
        for sentence in document.sentences:
            start = len(self.token_ids)
            self._add_node(sentence, document.paragraph, place, key)
            if sentence.continues and previous == sentence.number - 1:
                start = block.runs.pop().start
                self.token_to_run[self.first_tokens[-1] :] = [start] * len(sentence.pieces.ids)
            block.runs.append(range(start, len(self.token_ids)))
            previous = sentence.number
        self._blocks.append(block)
        node = self.nodes[opening]
        if title_entities and key and key not in node.entities:
            title = NodeMention(key, heading_start, self.first_tokens[opening], key)
            mentions = (title, *node.mentions) if document.heading else node.mentions
            self.nodes[opening] = node._replace(entities=node.entities | {key}, mentions=mentions)

    def windows(self, size: int) -> np.ndarray:
        """Positions in the sequence, padded with -1. Shape: (num_windows, window_length)

        Without candidates, windows hold whole sentences under their title. With them, the context
        is cut evenly; those that would take more than half of a window's free space are dealt into
        groups, and each group meets each slice.
        """
        before = range(self.question_length)
        middle = range(self.context.start - self._middle_length, self.context.start)
        after = range(self.context.stop, len(self.token_ids))
        free = size - len(before) - len(middle) - len(after)
        groups: list[list[int]] = [[]]
        for span in self.candidate_spans:
            if (
                len(self.token_ids) > size
                and groups[-1]
                and len(groups[-1]) + len(span) > free // 2
            ):
                groups.append([])
            groups[-1] += span
        rows = []
        for group in groups:
            count = max(-(-len(self.context) // (free - len(group))), 1)
            parts = (
                np.array_split(np.array(self.context, dtype=np.int64), count)
                if group or (count == 1 and self._together is None)
                else deal(self._blocks, free, self._together)
            )
            rows += [[*before, *group, *middle, *part, *after] for part in parts]
        windows = np.full((len(rows), max(map(len, rows))), -1, dtype=np.int64)
        for window, row in zip(windows, rows, strict=True):
            window[: len(row)] = row
        return windows

    def answerable(self) -> np.ndarray:
        """Whether an answer may start or end at each token."""
        mask = np.zeros(len(self.token_ids), dtype=bool)
        sentences = zip((s.pieces for s in self.sentences[1:]), self.first_tokens[1:], strict=True)
        for (_, starts, ends), first in (*sentences, *self.titles.values()):
            mask[first : first + len(starts)] = np.less(starts, ends)
        return mask

    def stretches(self) -> np.ndarray:
        """As `token_to_run`, but sentences that follow each other in a paragraph share a number."""
        numbers = np.array(self.token_to_run)
        for node in range(2, len(self.nodes)):
            before, own = self.nodes[node - 1 : node + 1]
            if (own.paragraph, own.sentence) == (before.paragraph, before.sentence + 1):
                first = self.first_tokens[node]
                numbers[first : first + len(self.sentences[node].pieces.ids)] = numbers[first - 1]
        return numbers

    def nodes_by_window(self, size: int) -> list[Node]:
        """The nodes, each knowing the window in which it starts."""
        homes = np.zeros(len(self.token_ids) + 1, dtype=int)
        for number, window in enumerate(self.windows(size)):
            homes[window] = number
        return [
            node._replace(window=int(homes[first])) if number else node
            for number, (node, first) in enumerate(zip(self.nodes, self.first_tokens, strict=True))
        ]

    def text_field(self, window_size: int, **extra: Any) -> ArraysField:
        positions = np.arange(len(self.token_ids))
        markers = np.full(len(positions), NO_MARKER)
        markers[list(self._markers)] = list(self._markers.values())
        windows = self.windows(window_size)
        return ArraysField(
            encoder=self._model_name,
            token_ids=np.array(self.token_ids),
            type_ids=(positions >= self.context.start) * self._context_type,
            markers=markers,
            prefix_mask=positions < self.context.start,
            windows=windows,
            window_counts=(len(windows),),
            window_lengths=tuple((windows >= 0).sum(axis=1).tolist()),
            token_to_node=np.array(self.token_to_node),
            node_to_paragraph=np.array(self.node_to_paragraph),
            num_paragraphs=max(self.node_to_paragraph[-1] + 1, 1),
            question_length=self.question_length,
            **extra,
        )


@dataclass
class Reading:
    """What a model needs to turn its scores back into text, and to score that."""

    question: Question
    selection: Selection
    passage: TokenSequence
    graph: Graph
    # Whether text of the question, or of the paragraphs read, was cut to fit.
    truncated: bool = False
    # From the `multi_hop` reader: whether the paragraphs are like an encyclopedia's.
    is_of_articles: bool = False

    def graph_fields(self) -> dict[str, Field]:
        graph = ArraysField(kind=self.graph.kind, depth=self.graph.depth, **self.graph.arrays)
        return {"graph": graph, "metadata": MetadataField(self)}

    def human_readable_repr(self) -> dict[str, str]:
        return {"id": self.question.id, "question": self.question.text}

    to_json = human_readable_repr
