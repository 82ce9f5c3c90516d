"""Finds an answer and its evidence among the tokens that are read."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from mhqa_plugin.dataset_readers.fields import ArraysField
from mhqa_plugin.dataset_readers.sequence import TokenSequence
from mhqa_plugin.dataset_readers.tokenizer import Wordpieces
from mhqa_plugin.records import Labels, Question
from mhqa_plugin.records.matching import find_answer, find_words

ANSWER_TYPES = ("span", "yes", "no")
UNKNOWN = -1
# An answer is long if it has more tokens than this, or runs over a sentence's end.
SHORT_ANSWER_TOKENS = 16
_MANY_WORDS = 4


class _Stretch(NamedTuple):
    """A title, or the sentences read of a paragraph. `pieces.ids` are positions in the sequence."""

    paragraph: int
    text: str
    pieces: Wordpieces
    is_title: bool


def answer_type(question: Question) -> int:
    if not (question.labels and question.labels.answers):
        return UNKNOWN
    answer = question.labels.answers[0].strip(" .").lower()
    return ANSWER_TYPES.index(answer) if answer in ("yes", "no") else 0


def _stretches(question: Question, passage: TokenSequence) -> Iterator[_Stretch]:
    numbers = range(1, len(passage.nodes))
    for index, nodes in groupby(numbers, lambda node: passage.nodes[node].paragraph):
        paragraph, whole = question.paragraphs[index], Wordpieces([], [], [])
        for node in nodes:
            if node in passage.titles:
                (ids, starts, ends), base = passage.titles[node]
                positions = list(range(base, base + len(ids)))
                yield _Stretch(
                    index, paragraph.title or "", Wordpieces(positions, starts, ends), True
                )
            sentence, base = passage.sentences[node], passage.first_tokens[node]
            offset = paragraph.sentence_spans[sentence.number][0]
            whole.ids.extend(range(base, base + len(sentence.pieces.ids)))
            whole.starts.extend(offset + start for start in sentence.pieces.starts)
            whole.ends.extend(offset + end for end in sentence.pieces.ends)
        yield _Stretch(index, paragraph.text, whole, False)


def _occurrences(labels: Labels, stretch: _Stretch) -> Iterator[tuple[int, int, bool, bool, bool]]:
    """Each one's range, and whether the file marks it, it is no alias, and it is spelled alike."""
    for paragraph, start, end in () if stretch.is_title else labels.places:
        if paragraph == stretch.paragraph:
            yield start, end, True, True, True
    for alias, answer in enumerate(labels.answers):
        for match in (matches := find_answer(answer, stretch.text)):
            yield *match.span(), False, alias == 0, match[0] == answer
        # A list or a run of steps is seldom copied with every mark.
        if not matches and len(answer.split()) >= _MANY_WORDS:
            yield from ((*at, False, alias == 0, False) for at in find_words(answer, stretch.text))


def answer_spans(
    question: Question, passage: TokenSequence, may_be_long: bool = False
) -> list[tuple[int, int]]:
    """First and last token of the best occurrences: those that the file marks, then whole words
    that a span can cover, then in supporting sentences, then in gold paragraphs, then spelled as
    the answer is. A title counts as part of its first sentence."""
    if question.labels is None or answer_type(question) != 0:
        return []
    tiers, runs = defaultdict(list), passage.stretches() if may_be_long else passage.token_to_run
    for stretch in _stretches(question, passage):
        text, (positions, starts, ends) = stretch.text, stretch.pieces
        for start, end, marked, *likeness in _occurrences(question.labels, stretch):
            first, stop = stretch.pieces.over(start, end)
            if first >= stop or starts[first] > start or ends[stop - 1] < end:
                continue
            first, last = positions[first], positions[stop - 1]
            node = passage.nodes[passage.token_to_node[first]]
            tier = (
                marked,
                runs[first] == runs[last],
                not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()),
                bool(question.is_supporting(node.paragraph, node.sentence)),
                node.paragraph in question.labels.gold,
                *likeness,
            )
            tiers[tier].append((first, last))
    return tiers[max(tiers)] if tiers else []


def span_labels(
    question: Question, passage: TokenSequence, may_be_long: bool = False
) -> ArraysField:
    """Labels for the loss. Those that are unknown are there too, and the loss masks them."""
    starts, ends = np.zeros((2, len(passage.token_ids)), dtype=bool)
    for first, last in answer_spans(question, passage, may_be_long):
        starts[first] = ends[last] = True
    gold, nodes = question.labels.gold if question.labels else (), passage.nodes[1:]
    flags = [question.is_supporting(node.paragraph, node.sentence) for node in nodes]
    in_doubt = [
        flag is None and node.paragraph in gold for flag, node in zip(flags, nodes, strict=True)
    ]
    return ArraysField(
        starts=starts,
        ends=ends,
        answer_type=np.array(answer_type(question)),
        support=np.array([UNKNOWN, *(UNKNOWN if flag is None else int(flag) for flag in flags)]),
        some_support=np.array([False, *in_doubt]),
    )


def chain_labels(question: Question, passage: TokenSequence) -> ArraysField:
    """`span_labels`, with which paragraphs are gold, and whether what is read gives the answer.

    Here a sentence's label says whether it is support, given that its paragraph is gold.
    """
    arrays: dict[str, Any] = span_labels(question, passage, may_be_long=True).values
    labels, places = question.labels or Labels(answers=()), [n.paragraph for n in passage.nodes]
    in_gold = np.isin(places, labels.gold)
    if labels.facts is None and not labels.quoted:
        arrays |= {"support": np.full(len(places), UNKNOWN), "some_support": in_gold}
    arrays["support"] = np.where(in_gold, arrays["support"], UNKNOWN)
    shown = list(dict.fromkeys(places[1:]))
    gold = [int(index in labels.gold) if labels.num_gold else UNKNOWN for index in shown]
    is_whole = gold.count(1) >= labels.num_gold > 0
    if question.labels is None:
        has_answer = UNKNOWN
    elif arrays["starts"].any():  # With a hop missing, it could be given only by luck.
        has_answer = 1 if is_whole or not labels.num_gold else UNKNOWN
    elif arrays["answer_type"] > 0 and not labels.num_gold:
        has_answer = 1
    else:
        has_answer = int(is_whole)
    return ArraysField(
        **arrays,
        gold=np.array(gold, dtype=int),
        has_answer=np.array(has_answer),
        is_long=np.array(_is_long(arrays["starts"], arrays["ends"], passage)),
    )


def _is_long(starts: np.ndarray, ends: np.ndarray, passage: TokenSequence) -> int:
    if not starts.any():
        return UNKNOWN
    first, last, runs = int(starts.argmax()), int(ends.argmax()), passage.token_to_run
    return int(last - first >= SHORT_ANSWER_TOKENS or runs[first] != runs[last])
