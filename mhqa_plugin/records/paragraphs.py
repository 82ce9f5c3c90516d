"""Finds a record's paragraphs wherever its layout keeps them, and parses each of their forms."""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from mhqa_plugin.corpus import fields, limits
from mhqa_plugin.corpus.text import STOP_WORDS
from mhqa_plugin.errors import RecordError
from mhqa_plugin.records.layouts import PARAGRAPH_KEYS, NoLayout, missing
from mhqa_plugin.records.question import Paragraph

Warn = Callable[[str], None]

_BODY_KEYS = ("sentences", "text", "paragraph_text", "content", "contents", "page_content")
# The last three are labels, which must not reach a prediction.
_NO_FIELDS = {*_BODY_KEYS, "title", "idx", "metadata"}
_NO_FIELDS |= {"is_supporting", "answer_start", "has_answer"}
_VERBS = {"is", "are", "was", "were", "has", "have", "had", "did", "does"}
_PARTICLES = {"de", "del", "der", "di", "du", "la", "le", "van", "von", "da", "et", "al", "vs", "v"}
_HALF_PAIR = re.compile("[\ud800-\udfff]")
_SHORT = re.compile(r"\w{1,3}\.")
_NAME = r"[^\s\u3000-\uffff]"
_PATH = re.compile(
    rf"(?:~|\.{{1,2}}|[A-Za-z]:)[/\\].*|{_NAME}*[/\\]{_NAME}*"
    rf"|{_NAME}+\.(?:md|txt|pdf|docx?|html?|jsonl?|csv|rst)"
)


class _Refusal(RecordError):
    """Leaving the paragraph out would hide a mistake in the whole record."""


def parse_paragraphs(context: Any, warn: Warn | None = None) -> tuple[Paragraph, ...]:
    """With `warn`, a bad paragraph among good ones is repaired, or emptied to keep its place."""
    items = fields.as_list(_listed(context), "The context", limits.MAX_PARAGRAPHS)
    if items and all(map(_is_path, items)):
        raise path_error(items[0])
    paragraphs, errors = [], []
    for place, item in enumerate(items, 1):
        try:
            paragraphs.append(_paragraph(item, f"Paragraph {place}", warn))
        except RecordError as error:
            errors.append(error)
            if warn is None or isinstance(error, _Refusal) or len(errors) == len(items):
                raise error if isinstance(error, _Refusal) else errors[0] from None
            warn(f"{error} It is left out.")
            paragraphs.append(Paragraph(None, ""))
    for place, paragraph in enumerate(paragraphs, 1):
        _check_size(paragraph, f"Paragraph {place}")
    return tuple(paragraphs)


def _check_size(paragraph: Paragraph, what: str) -> None:
    fields.check_length(paragraph.title or "", f"{what}'s title", limits.MAX_QUESTION_CHARACTERS)
    fields.check_length(paragraph.text, what, limits.MAX_PARAGRAPH_CHARACTERS)


def path_error(path: Any) -> RecordError:
    name = os.fspath(path)
    return RecordError(
        f"{name!r} is a path, and paragraphs are text. Read each file first, as in "
        "{path.name: path.read_text() for path in paths}, or give a file of records to "
        "`allennlp predict`."
    )


def _is_path(item: Any) -> bool:
    if isinstance(item, str):
        return len(item) < 256 and bool(_PATH.fullmatch(item))
    return isinstance(item, os.PathLike)


def _listed(context: Any) -> Any:
    if isinstance(context, str | os.PathLike):
        return [context]
    if not isinstance(context, Mapping):
        return context
    body_key = next((key for key in _BODY_KEYS if key in context), None)
    if body_key is None or "title" not in context:
        return [{"title": title, "text": body} for title, body in context.items()]
    if isinstance(context["title"], list):
        rows = fields.as_rows(context, ("title", body_key), "the context")
        return [{"title": title, "text": body} for title, body in rows]
    # A paragraph's own fields, such as "summary", have lower-case names.
    in_doubt = (key for key, value in context.items() if _reads_as_sentence(value))
    others = [str(key) for key in in_doubt if key not in ("title", body_key)]
    if others and (_reads_as_sentence(context["title"]) or not all(map(str.islower, others))):
        raise RecordError(
            f'The context has the keys "title" and "{body_key}", so it could be one paragraph or '
            'a map of titles to texts. Write a list: [{"title": ..., "text": ...}, ...].'
        )
    return [context]


def _reads_as_sentence(value: Any) -> bool:
    """`Mozart died in Vienna.` does. `Bank of America Corp.` and `Who Are You?` do not."""
    if not (isinstance(value, str) and value.rstrip(" \"'”’)").endswith((".", "!"))):
        return False
    parts = [part.strip(".,!\"'”’()") for part in value.split() if not _SHORT.fullmatch(part)]
    small = {part for part in parts if part.isalpha() and part.islower()}
    if "!" in value[-3:]:  # Titles exclaim too.
        return bool(small & _VERBS) or any(word.endswith("ed") for word in small)
    return len(parts) > 1 and bool(small & _VERBS or small - STOP_WORDS - _PARTICLES)


def _title_and_body(item: Any, what: str) -> tuple[Any, Any]:
    if isinstance(item, str):
        return None, item
    if isinstance(item, Mapping):
        body = fields.first_present(item, *_BODY_KEYS)
        if body is None:
            raise RecordError(f'{what} has no "text" or "sentences".')
        return item.get("title"), body
    if not isinstance(item, list | tuple) or not item:
        raise RecordError(
            f"{what} must be text, a [title, sentences] pair or an object with a title and a "
            f"text; it is {fields.kind_of(item)}. See docs/data.md for the accepted forms."
        )
    if len(item) != 2:
        raise _Refusal(
            f"{what} is a list of {len(item)}, where a [title, sentences] pair belongs. For a "
            "paragraph without a title, write [null, [sentences]]."
        )
    if isinstance(item[1], str) and _reads_as_sentence(item[0]):
        raise _Refusal(
            f"{what} has a sentence where its title belongs. Write [title, [sentences]], or use "
            "null as the title."
        )
    return item[0], item[1]


def _paragraph(item: Any, what: str, warn: Warn | None) -> Paragraph:
    def text(value: Any, part: str) -> str:
        if warn is not None and isinstance(value, str) and _HALF_PAIR.search(value):
            warn(f"{part} is not valid Unicode. Each bad character is read as U+FFFD.")
            return _HALF_PAIR.sub("\ufffd", value)
        return fields.as_text(value, part)

    title, body = _title_and_body(item, what)
    title = fields.first_present({"title": title}, "title")
    if title is not None:
        part = f"{what}'s title"
        title = text(title, part) if isinstance(title, str) else fields.as_label(title, part)
    if isinstance(body, list | tuple):
        if len(body) > (most := limits.MAX_PARAGRAPH_SENTENCES):
            raise _Refusal(f"{what} has {len(body):,} sentences; the limit is {most:,}.")
        if warn is not None and None in body and any(body):
            warn(f"{what} has null for a sentence. It is read as an empty one.")
            body = ["" if sentence is None else sentence for sentence in body]
        sentences = [text(sentence, f"{what}: each sentence") for sentence in body]
        return Paragraph.from_sentences(title, sentences, _fields(item))
    return Paragraph(title, text(body, f"{what}'s text"), fields=_fields(item))


def _fields(item: Any) -> dict[str, Any] | None:
    """An object's other keys, as JSON, with those of LangChain's `metadata`."""
    if not isinstance(item, Mapping):
        return None
    given = {**item, **inner} if isinstance(inner := item.get("metadata"), Mapping) else item
    own = {str(k): v for k, v in given.items() if k not in _NO_FIELDS and v is not None}
    text = own and json.dumps(own, default=str, skipkeys=True)
    return json.loads(text, parse_constant=lambda _: None) if text else None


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
