"""Checked access to the fields of a record."""

import math
from collections.abc import Mapping
from typing import Any

from mhqa_plugin.errors import RecordError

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


def kind_of(value: Any) -> str:
    return _KINDS.get(type(value), type(value).__name__)


def first_present(record: Record, *keys: str) -> Any:
    """The value under the first of these spellings. Null and pandas' NaN count as absent."""
    values = (record.get(key) for key in keys)
    return next((value for value in values if value is not None and value == value), None)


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


def check_length(text: str, what: str, limit: int) -> None:
    if len(text) > limit:
        raise RecordError(f"{what} has {len(text):,} characters; the limit is {limit:,}.")
