"""Finds a record's paragraphs, wherever its layout keeps them, and those that it marks as gold."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from mhqa_plugin.corpus import fields, joined_contexts, limits
from mhqa_plugin.corpus.layouts import PARAGRAPH_KEYS
from mhqa_plugin.corpus.paragraphs import Warn, parse_paragraphs
from mhqa_plugin.corpus.question import Paragraph


class Context(NamedTuple):
    paragraphs: tuple[Paragraph, ...]
    # Each paragraph as the record gives it, if that is an object, or else nothing.
    objects: list[fields.Record]
    # How many of the first paragraphs are gold by the key that they stand under.
    num_positive: int = 0


def context_of(record: fields.Record, warn: Warn) -> Context:
    key = next((k for k in PARAGRAPH_KEYS if fields.first_present(record, k) is not None), None)
    given = record[key] if key else _paragraphs_of_steps(record)
    if isinstance(given, str):
        return Context(_paragraphs_of_text(record, given, warn), [])
    num_positive = 0
    if key in ("positive_ctxs", "gold_paragraphs"):
        given = fields.as_list(given, f'"{key}"')
        num_positive = len(given)
        for other in ("hard_negative_ctxs", "negative_ctxs"):
            given += fields.as_list(record.get(other) or [], f'"{other}"')
    paragraphs = parse_paragraphs(given, warn)
    return Context(paragraphs, _objects(given, len(paragraphs)), num_positive)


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
    if not found:
        raise fields.missing(record, PARAGRAPH_KEYS[0])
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
