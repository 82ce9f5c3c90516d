"""Cuts apart the paragraphs that MRQA and LongBench join into one text."""

import re
from collections.abc import Iterator

from mhqa_plugin.records.question import Paragraph

_MRQA_MARK = re.compile(r"\[(?:PAR|DOC|TLE|SEP)\]")
_PASSAGE = r"[^\S\n]{0,9}Passage\s\d{1,6}:[^\S\n]{0,9}\n"
_LONGBENCH_HEAD = re.compile(rf"^{_PASSAGE}(?:(?!{_PASSAGE})(.{{0,300}})\n)?", re.MULTILINE)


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
