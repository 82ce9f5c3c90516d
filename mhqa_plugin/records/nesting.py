"""Unpacks what layouts nest: several questions in one value, and JSON inside a string."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import nullcontext, suppress
from typing import Any

from mhqa_plugin.corpus import fields
from mhqa_plugin.corpus.json_stream import TOO_DEEP, Undecoded, unique_keys
from mhqa_plugin.corpus.limits import MAX_NESTING, MAX_RECORD_CHARACTERS
from mhqa_plugin.errors import RecordError
from mhqa_plugin.records.contexts import paragraph_key
from mhqa_plugin.records.layouts import LABEL_KEYS, PARAGRAPH_KEYS, QUESTION_KEYS

_OTHER_LISTS = ("candidates", "negative_ctxs", "hard_negative_ctxs", "question_decomposition")
# A list of texts, lists or objects, or an object whose first value is a list or a phrase. Prose
# such as "[1] It..." or "[[Oslo]] is..." is neither.
_STRUCTURE = re.compile(
    r"""\s*(?:\[\s*\]\s*$|\[\s*(?:[\[{(]|array\(\[)\s*["']|\[\s*["'].*["']\s*\]\s*$"""
    r"""|\[\s*\[\s*(?:null|\d+)\s*,|\{\s*["'](?:title|text)["']\s*:"""
    r"""|\{\s*["'][^"\n]{1,200}["']\s*:\s*(?:\[|array\(|"[^"\s]*\s[^"]*[.!?]"))""",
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


def flattened(record: fields.Record, read_labels: bool = True) -> fields.Record:
    """With FlashRAG's `metadata` lifted, and JSON strings decoded, as tables hold them."""
    _check_nesting(record)
    metadata = record.get("metadata")
    if isinstance(metadata, str) and metadata.startswith("{"):
        with suppress(RecordError):
            metadata = _decoded(metadata, "metadata")
    flat = {**metadata, **record} if isinstance(metadata, Mapping) else dict(record)
    needed = {paragraph_key(flat), *(LABEL_KEYS if read_labels else ())} - {"answer", "evidence"}
    for key in (*PARAGRAPH_KEYS, *LABEL_KEYS, *_OTHER_LISTS):
        if isinstance(flat.get(key), str) and _STRUCTURE.match(flat[key]):
            with nullcontext() if key in needed else suppress(RecordError):
                flat[key] = _decoded(flat[key], key)
    return flat


def _decoded(text: str, key: str) -> Any:
    fields.check_length(text, f'"{key}"', MAX_RECORD_CHARACTERS)
    try:
        value = json.loads(text, object_pairs_hook=unique_keys)
    except RecursionError:
        raise RecordError(TOO_DEEP) from None
    except ValueError as error:
        raise RecordError(
            f'"{key}" is a list or an object written as text, and not valid JSON ({error}). '
            "Write it with json.dumps, not with str."
        ) from None
    _check_nesting({key: value})
    return value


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
