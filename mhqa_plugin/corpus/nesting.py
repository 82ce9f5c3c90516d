"""Unpacks what layouts nest: several questions in one value, and JSON inside a string."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from mhqa_plugin.corpus import fields
from mhqa_plugin.corpus.json_stream import TOO_DEEP, Undecoded, unique_keys
from mhqa_plugin.corpus.layouts import ANSWER_KEYS, PARAGRAPH_KEYS, QUESTION_KEYS
from mhqa_plugin.corpus.limits import MAX_NESTING, MAX_RECORD_CHARACTERS
from mhqa_plugin.errors import RecordError

_STRUCTURED_KEYS = (
    *PARAGRAPH_KEYS,
    *ANSWER_KEYS[1:],
    *("supporting_facts", "supporting_titles", "answer_aliases", "candidates", "metadata"),
    *("negative_ctxs", "hard_negative_ctxs", "detected_answers", "question_decomposition"),
)
# A list of texts, lists or objects, or an object that opens with a key of ours. Prose such as
# "[1] It..." or "[[Oslo]] is..." is neither.
_STRUCTURE = re.compile(
    r"""\s*(?:\[\s*\]\s*$|\[\s*[\[{]\s*["']|\[\s*["'].*["']\s*\]\s*$|\[\s*\[\s*(?:null|\d+)\s*,"""
    r"""|\{\s*["'](?:title|text|sentences|content|sent_id|answer_start)["']\s*:)""",
    re.DOTALL,
)


def single_records(value: Any, depth: int = 0) -> Iterator[Any]:
    """The value itself or, from SQuAD's and MRQA's nesting, a flat record for each question."""
    if not isinstance(value, Mapping) or value.keys() & QUESTION_KEYS or depth > 3:
        yield value
        return
    if value.keys() == {"header"}:  # MRQA's first line.
        return
    inner = next((k for k in ("qas", "data", "paragraphs") if isinstance(value.get(k), list)), None)
    items = value[inner] if inner else []
    if inner is None or (inner == "paragraphs" and not all(map(_has_questions, items[:1]))):
        yield value
        return
    shared = {key: value[key] for key in ("title", "context") if key in value}
    kind = Undecoded if isinstance(value, Undecoded) else dict
    for item in items:
        nested = kind({**shared, **item}) if isinstance(item, Mapping) else item
        yield from single_records(nested, depth + 1)


def _has_questions(paragraph: Any) -> bool:
    return isinstance(paragraph, Mapping) and "qas" in paragraph


def flattened(record: fields.Record) -> fields.Record:
    """With its JSON strings decoded, as tables hold them, and FlashRAG's `metadata` lifted."""
    record = {key: _decoded(key, value) for key, value in record.items()}
    _check_nesting(record)
    if isinstance(record.get("metadata"), Mapping):
        record = {key: _decoded(key, value) for key, value in record["metadata"].items()} | record
    return record


def _decoded(key: str, value: Any) -> Any:
    if not (isinstance(value, str) and key in _STRUCTURED_KEYS):
        return value
    is_structure = bool(_STRUCTURE.match(value))
    if not (is_structure or (key == "metadata" and value.startswith("{"))):
        return value
    fields.check_length(value, f'"{key}"', MAX_RECORD_CHARACTERS)
    try:
        return json.loads(value, object_pairs_hook=unique_keys)
    except RecursionError:
        raise RecordError(TOO_DEEP) from None
    except ValueError as error:
        if key == "metadata":
            return value
        raise RecordError(
            f'"{key}" is a list or an object written as text, and not valid JSON ({error}). '
            "Write it with json.dumps, not with str."
        ) from None


def _check_nesting(record: fields.Record) -> None:
    level: list[Any] = [record]
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, Mapping) else parent)
            if isinstance(child, list | dict | RecordError)
        ]
        if not level:
            return
        for child in level:
            if isinstance(child, RecordError):
                raise child
    raise RecordError(TOO_DEEP)
