"""Finds an answer and its evidence among the tokens that are read."""

import re
from collections import defaultdict

import numpy as np

from mhqa_plugin.corpus import Question
from mhqa_plugin.corpus.text import plain_spaces
from mhqa_plugin.readers.fields import ArraysField
from mhqa_plugin.readers.sequence import TokenSequence

ANSWER_TYPES = ("span", "yes", "no")
UNKNOWN = -1


def answer_type(question: Question) -> int:
    if not (question.labels and question.labels.answers):
        return UNKNOWN
    answer = question.labels.answers[0].strip(" .").lower()
    return ANSWER_TYPES.index(answer) if answer in ("yes", "no") else 0


def find_answer(answer: str, text: str) -> list[re.Match[str]]:
    pattern = " +".join(map(re.escape, answer.split()))
    return list(re.finditer(pattern, plain_spaces(text), re.IGNORECASE))


def answer_spans(question: Question, passage: TokenSequence) -> list[tuple[int, int]]:
    """First and last token of the best occurrences: whole words, then in supporting sentences,
    then in gold paragraphs, then spelled as the answer is."""
    if question.labels is None or answer_type(question) != 0:
        return []
    tiers = defaultdict(list)
    for node, sentence, offset in list(
        zip(passage.nodes, passage.sentences, passage.first_tokens, strict=True)
    )[1:]:
        text = sentence.text
        for alias, answer in enumerate(question.labels.answers):
            for match in find_answer(answer, text):
                start, end = match.span()
                first, stop = sentence.tokens_over(start, end)
                if first >= stop or sentence.pieces.ends[stop - 1] < end:
                    continue
                tier = (
                    not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()),
                    bool(question.is_supporting(node.paragraph, node.sentence)),
                    node.paragraph in question.labels.gold,
                    alias == 0,
                    match[0] == answer,
                )
                tiers[tier].append((offset + first, offset + stop - 1))
    return tiers[max(tiers)] if tiers else []


def span_labels(question: Question, passage: TokenSequence) -> ArraysField:
    """Labels for the loss. Those that are unknown are there too, and the loss masks them."""
    starts, ends = np.zeros((2, len(passage.token_ids)), dtype=bool)
    for first, last in answer_spans(question, passage):
        starts[first] = ends[last] = True
    flags = [question.is_supporting(node.paragraph, node.sentence) for node in passage.nodes[1:]]
    return ArraysField(
        starts=starts,
        ends=ends,
        answer_type=np.array(answer_type(question)),
        support=np.array([UNKNOWN, *(UNKNOWN if flag is None else int(flag) for flag in flags)]),
    )
