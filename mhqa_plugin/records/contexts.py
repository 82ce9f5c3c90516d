"""Finds a record's paragraphs, wherever its layout keeps them, and those that it marks as gold."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from mhqa_plugin.corpus import fields, limits
from mhqa_plugin.records.layouts import PARAGRAPH_KEYS, NoLayout, missing
from mhqa_plugin.records.paragraphs import Warn, parse_paragraphs
from mhqa_plugin.records.question import Paragraph

_MRQA_MARK = re.compile(r"\[(?:PAR|DOC|TLE|SEP)\]")
_PASSAGE = r"[^\S\n]{0,9}Passage\s\d{1,6}:[^\S\n]{0,9}\n"
_LONGBENCH_HEAD = re.compile(rf"^{_PASSAGE}(?:(?!{_PASSAGE})(.{{0,300}})\n)?", re.MULTILINE)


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
        lack = missing(record, PARAGRAPH_KEYS[0])
        raise NoLayout(f"{lack} To retrieve the paragraphs, give --corpus.")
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
    if is_mrqa(text):
        cut = mrqa_paragraphs
    elif "question" not in record and is_longbench(text):
        cut = longbench_paragraphs
    else:
        title = record.get("title")
        titled = isinstance(title, str) and title.strip()
        return parse_paragraphs([{"title": title, "text": text}] if titled else text, warn)
    pieces = fields.as_list(list(cut(text)), "The context", limits.MAX_PARAGRAPHS)
    checked = parse_paragraphs([{"title": p.title, "text": p.text} for p in pieces], warn)
    return tuple(replace(p, offset=piece.offset) for p, piece in zip(checked, pieces, strict=True))


def _piece(context: str, title: str | None, start: int, end: int) -> Iterator[Paragraph]:
    text = context[start:end]
    if text.strip():
        title = (title or "").strip() or None
        yield Paragraph(title, text.strip(), offset=end - len(text.lstrip()))


def is_mrqa(context: str) -> bool:
    return bool(_MRQA_MARK.match(context.lstrip()))


def mrqa_paragraphs(context: str) -> Iterator[Paragraph]:
    """`[PAR] [TLE] title [SEP] text`, or `[DOC] [TLE] title [PAR] text [PAR] more text`."""
    marks, title = list(_MRQA_MARK.finditer(context)), None
    ends = [*(mark.start() for mark in marks[1:]), len(context)]
    for mark, end in zip(marks, ends, strict=True):
        if mark[0] == "[TLE]":
            title = context[mark.end() : end]
            continue
        title = None if mark[0] == "[DOC]" else title
        yield from _piece(context, title, mark.end(), end)


def is_longbench(context: str) -> bool:
    return bool(_LONGBENCH_HEAD.match(context.lstrip()))


def longbench_paragraphs(context: str) -> Iterator[Paragraph]:
    """`Passage 1:`, a line with the title, and the text."""
    heads = list(_LONGBENCH_HEAD.finditer(context))
    ends = [*(head.start() for head in heads[1:]), len(context)]
    for head, end in zip(heads, ends, strict=True):
        if head[1] and not context[head.end() : end].strip():  # Its one line is the text.
            yield from _piece(context, None, head.start(1), end)
        else:
            yield from _piece(context, head[1], head.end(), end)
