"""The keys under which data sets and tools keep the parts of a record."""

import difflib
from collections.abc import Iterable
from typing import Any, NamedTuple

from mhqa_plugin.corpus import fields, limits
from mhqa_plugin.errors import RecordError


class Layout(NamedTuple):
    name: str
    id: str
    question: str
    paragraphs: str
    answers: str
    # Further keys that are typical of it.
    others: tuple[str, ...] = ()


# A record may mix these. Where it has several keys for one part, the first listed counts.
LAYOUTS = (
    Layout("HotpotQA", "_id", "question", "context", "answer", ("supporting_facts", "level")),
    Layout("plain", "id", "question", "paragraphs", "answer"),
    Layout("plain", "id", "question", "documents", "answer"),
    Layout("FlashRAG", "id", "question", "context", "golden_answers", ("metadata",)),
    Layout("SQuAD", "id", "question", "context", "answers", ("title", "is_impossible", "qas")),
    Layout("MRQA", "qid", "question", "context", "answers", ("detected_answers", "qas")),
    Layout("DPR", "id", "question", "ctxs", "answers"),
    Layout("DPR training", "id", "question", "positive_ctxs", "answers", ("negative_ctxs",)),
    Layout("IRCoT", "question_id", "question_text", "contexts", "answers_objects"),
    Layout("AllenNLP", "id", "question", "passage", "answers"),
    Layout("plain", "id", "question", "passages", "answer"),
    Layout("plain", "id", "question", "gold_paragraphs", "answer"),
    Layout("WikiHop", "id", "query", "supports", "answer", ("candidates",)),
    Layout("LongBench", "_id", "input", "context", "answers", ("length", "all_classes")),
)


def _keys(part: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(getattr(layout, part) for layout in LAYOUTS))


ID_KEYS, QUESTION_KEYS, PARAGRAPH_KEYS, ANSWER_KEYS = map(_keys, Layout._fields[1:5])
# Prediction reads none of these. Flags on paragraphs count only beside one of them.
LABEL_KEYS = (
    *ANSWER_KEYS,
    *("answer_aliases", "detected_answers", "is_impossible", "answerable"),
    *("supporting_facts", "supporting_titles", "evidence"),
)
_MOST_LISTED = 20


def nearest_layout(keys: Iterable[object]) -> str:
    """For a record that fits none: the keys that it has, and those of the layout most like it."""
    found = [str(key)[:40] for key in keys][:_MOST_LISTED]

    def likeness(wanted: str) -> float:
        ratios = (difflib.SequenceMatcher(None, wanted, key.lower()).ratio() for key in found)
        return max((ratio for ratio in ratios if ratio > 0.6), default=0.0)

    def fit(layout: Layout) -> float:
        return sum(map(likeness, (*layout[1:5], *(set(layout.others) & set(found)))))

    best = max(LAYOUTS, key=fit)
    listed = ", ".join(f'"{key}"' for key in found) or "none"
    return (
        f'The keys found are {listed}. The nearest layout is {best.name}, with "{best.question}", '
        f'"{best.paragraphs}" and "{best.answers}"; see docs/data.md for the others.'
    )


class NoLayout(RecordError):
    """A record lacks its question or its paragraphs, under every key that we know."""


def missing(record: fields.Record, key: str) -> NoLayout:
    keys = [name for name in record if fields.first_present(record, name) is not None]
    return NoLayout(f'"{key}" is missing. {nearest_layout(keys)}')


def required(record: fields.Record, *keys: str) -> Any:
    value = fields.first_present(record, *keys)
    if value is None:
        raise missing(record, keys[0])
    return value


def question_text(record: fields.Record, *keys: str) -> str:
    text = fields.as_text(required(record, *keys), f'"{keys[0]}"')
    if not text.strip():
        raise RecordError(f'"{keys[0]}" is empty.')
    fields.check_length(text, f'"{keys[0]}"', limits.MAX_QUESTION_CHARACTERS)
    return text
