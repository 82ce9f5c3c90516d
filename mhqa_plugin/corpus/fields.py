"""Checked access to the fields of a record."""

import math
from collections.abc import Mapping
from itertools import zip_longest
from typing import Any

from mhqa_plugin.corpus import limits
from mhqa_plugin.errors import RecordError
from mhqa_plugin.records.layouts import ANSWER_KEYS, nearest_layout

Record = Mapping[str, Any]

_KINDS = {
    dict: "an object",
    list: "a list",
    str: "text",
    bool: "true or false",
    int: "a number",
    float: "a number",
    type(None): "null",
}


class NoLayout(RecordError):
    """A record lacks its question or its paragraphs, under every key that we know."""


def kind_of(value: Any) -> str:
    return _KINDS.get(type(value), type(value).__name__)


def first_present(record: Record, *keys: str) -> Any:
    """The value under the first of these spellings. Null and pandas' NaN count as absent."""
    values = (record.get(key) for key in keys)
    return next((value for value in values if value is not None and value == value), None)


def missing(record: Record, key: str) -> NoLayout:
    keys = [name for name in record if first_present(record, name) is not None]
    return NoLayout(f'"{key}" is missing. {nearest_layout(keys)}')


def required(record: Record, *keys: str) -> Any:
    value = first_present(record, *keys)
    if value is None:
        raise missing(record, keys[0])
    return value


def as_text(value: Any, what: str) -> str:
    if not isinstance(value, str):
        raise RecordError(f"{what} must be text, not {kind_of(value)}.")
    try:
        value.encode()
    except UnicodeEncodeError as error:
        raise RecordError(
            f"{what} is not valid Unicode at character {error.start}. Save the file as UTF-8."
        ) from None
    return value


def as_label(value: Any, what: str) -> str:
    """Text that people may type as a number: a year as an answer, an id, the title `1984`."""
    if type(value) is int or (type(value) is float and math.isfinite(value)):
        return str(value).removesuffix(".0")
    return as_text(value, what)


def as_list(value: Any, what: str, limit: int | None = None) -> list[Any]:
    if not isinstance(value, list | tuple):
        raise RecordError(f"{what} must be a list, not {kind_of(value)}.")
    if limit is not None and len(value) > limit:
        raise RecordError(f"{what} has {len(value):,} items; the limit is {limit:,}.")
    return list(value)


def as_index(value: Any, what: str) -> int:
    if isinstance(value, str) and value.isdecimal() and len(value) < 10:
        return int(value)
    if type(value) is int or (type(value) is float and value.is_integer()):
        return int(value)
    raise RecordError(f"{what} must be a whole number, not {str(value)[:40]!r}.")


def as_rows(columns: Record, keys: tuple[str, str], what: str) -> list[tuple[Any, Any]]:
    """Turn the hub's columnar form, {"title": [...], "sent_id": [...]}, into pairs."""
    left, right = (as_list(columns.get(key), f'"{key}" of {what}') for key in keys)
    if len(left) != len(right):
        raise RecordError(f'{what} has {len(left)} of "{keys[0]}" but {len(right)} of "{keys[1]}".')
    return list(zip(left, right, strict=True))


def question_text(record: Record, *keys: str) -> str:
    text = as_text(required(record, *keys), f'"{keys[0]}"')
    if not text.strip():
        raise RecordError(f'"{keys[0]}" is empty.')
    check_length(text, f'"{keys[0]}"', limits.MAX_QUESTION_CHARACTERS)
    return text


def check_length(text: str, what: str, limit: int) -> None:
    if len(text) > limit:
        raise RecordError(f"{what} has {len(text):,} characters; the limit is {limit:,}.")


def answers_of(record: Record) -> tuple[str, ...]:
    """The answer and its aliases; empty for a record without labels."""
    given = first_present(record, *ANSWER_KEYS, "detected_answers")
    answers = [text for item in _answer_items(given) for text in _texts_of(item)]
    answers += as_list(record.get("answer_aliases") or [], '"answer_aliases"')
    texts = (as_label(answer, '"answer"') for answer in answers if answer is not None)
    return tuple(dict.fromkeys(text for text in texts if text.strip()))


def marked_answers(record: Record) -> list[tuple[str, int]]:
    """Each answer that comes with a place, as its text and its start in the context."""
    context, marked = first_present(record, "context", "passage"), []
    for item in _answer_items(first_present(record, "detected_answers", "answers")):
        if not isinstance(item, Mapping):
            continue
        spans = item.get("char_spans") or []
        if isinstance(spans, Mapping):
            spans = as_rows(spans, ("start", "end"), '"char_spans"')
        for span in as_list(spans, '"char_spans"'):
            if not isinstance(span, list | tuple) or len(span) != 2:
                raise RecordError('Each of "char_spans" must be a [start, end] pair.')
            start, last = (as_index(place, 'A place in "char_spans"') for place in span)
            marked.append((context[start : last + 1], start))  # MRQA includes the end.
        if (given := first_present(item, "answer_start")) is not None and item.get("text"):
            marked.append((as_label(item["text"], '"answer"'), as_index(given, '"answer_start"')))
    return [(text, start) for text, start in marked if text.strip() and start >= 0]


def _answer_items(given: Any) -> list[Any]:
    """The hub keeps a list of objects as an object of lists."""
    if isinstance(given, Mapping) and isinstance(given.get("text"), list):
        columns = {key: column for key, column in given.items() if isinstance(column, list)}
        rows = zip_longest(*columns.values())
        return [dict(zip(columns, row, strict=True)) for row in rows]
    return list(given) if isinstance(given, list | tuple) else [given]


def _texts_of(item: Any) -> list[Any]:
    if not isinstance(item, Mapping) or not item.keys() & {"text", "spans"}:
        return [item]
    if "text" in item:
        return [item["text"]]
    # IRCoT keeps DROP's form: spans, or else a number, or else a date.
    date = item["date"] if isinstance(item.get("date"), Mapping) else {}
    written = " ".join(str(date[part]) for part in ("day", "month", "year") if date.get(part))
    return as_list(item["spans"] or [item.get("number") or written], '"spans"')
