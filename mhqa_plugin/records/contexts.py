"""Finds a record's paragraphs, wherever its layout keeps them, and those that it marks as gold."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from mhqa_plugin.corpus import fields, limits
from mhqa_plugin.records import joined_contexts
from mhqa_plugin.records.layouts import PARAGRAPH_KEYS
from mhqa_plugin.records.paragraphs import Warn, parse_paragraphs
from mhqa_plugin.records.question import Paragraph


class Context(NamedTuple):
    paragraphs: tuple[Paragraph, ...]
    # Each paragraph as the record gives it, if that is an object, or else nothing.
    objects: list[fields.Record]
    # The paragraphs that are gold by the key that they stand under.
    positives: tuple[int, ...] = ()


def paragraph_key(record: fields.Record) -> str | None:
    """The first of the keys for paragraphs that has any, or else the first that is there."""
    present = [key for key in PARAGRAPH_KEYS if fields.first_present(record, key) is not None]
    return max(present, key=lambda key: bool(record[key]), default=None)


def has_context(record: fields.Record) -> bool:
    return bool(paragraph_key(record) or _paragraphs_of_steps(record))


def context_of(record: fields.Record, warn: Warn) -> Context:
    key = paragraph_key(record)
    given = record[key] if key else _paragraphs_of_steps(record)
    if not (key or given):
        lack = fields.missing(record, PARAGRAPH_KEYS[0])
        raise fields.NoLayout(f"{lack} To retrieve the paragraphs, give --corpus.")
    if isinstance(given, str):
        return Context(_paragraphs_of_text(record, given, warn), [])
    positives: tuple[int, ...] = ()
    if key == "gold_paragraphs":
        positives = tuple(range(len(fields.as_list(given, f'"{key}"'))))
    elif key == "positive_ctxs":
        given, positives = _mixed(record)
    elif key == "contexts" and record.get("pinned_contexts"):
        given = [*_list_at(record, "pinned_contexts"), *_list_at(record, key)]
    paragraphs = parse_paragraphs(given, warn)
    return Context(paragraphs, _objects(given, len(paragraphs)), positives)


def _list_at(record: fields.Record, key: str) -> list[Any]:
    return fields.as_list(record.get(key) or [], f'"{key}"', limits.MAX_PARAGRAPHS)


def _mixed(record: fields.Record) -> tuple[list[Any], tuple[int, ...]]:
    """DPR's three lists as one, sorted by text, so that a paragraph's place gives no label away."""
    keys = ("positive_ctxs", "hard_negative_ctxs", "negative_ctxs")
    marked = [(item, key == keys[0]) for key in keys for item in _list_at(record, key)]
    marked.sort(key=lambda pair: str(pair[0].get("text") if isinstance(pair[0], dict) else pair[0]))
    return [item for item, _ in marked], tuple(n for n, (_, gold) in enumerate(marked) if gold)


def _objects(given: Any, count: int) -> list[fields.Record]:
    if isinstance(given, list | tuple):
        return [item if isinstance(item, Mapping) else {} for item in given]
    columns = {
        key: given[key]
        for key in ("idx", "is_supporting")
        if isinstance(given.get(key), list) and len(given[key]) == count
    }
    return [{key: column[place] for key, column in columns.items()} for place in range(count)]


def _paragraphs_of_steps(record: fields.Record) -> list[Any]:
    """FlashRAG's MuSiQue has only the gold paragraphs, each inside a step of the question."""
    steps = record.get("question_decomposition")
    found: list[Any] = []
    for step in steps[: limits.MAX_CANDIDATES] if isinstance(steps, list) else ():
        item = step.get("support_paragraph") if isinstance(step, Mapping) else None
        if isinstance(item, Mapping) and item not in found:
            found.append(item)
    # In the order of the steps, position would give the chain away.
    return sorted(found, key=lambda item: item["idx"] if type(item.get("idx")) is int else 0)


def _paragraphs_of_text(record: fields.Record, text: str, warn: Warn) -> tuple[Paragraph, ...]:
    if joined_contexts.is_mrqa(text):
        cut = joined_contexts.mrqa_paragraphs
    elif "question" not in record and joined_contexts.is_longbench(text):
        cut = joined_contexts.longbench_paragraphs
    else:
        title = record.get("title")
        titled = isinstance(title, str) and title.strip()
        return parse_paragraphs([{"title": title, "text": text}] if titled else text, warn)
    pieces = fields.as_list(list(cut(text)), "The context", limits.MAX_PARAGRAPHS)
    checked = parse_paragraphs([{"title": p.title, "text": p.text} for p in pieces], warn)
    return tuple(replace(p, offset=piece.offset) for p, piece in zip(checked, pieces, strict=True))
