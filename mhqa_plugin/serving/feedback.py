"""Keeps readers' verdicts as records that training and `evaluate` read as they are."""

import hashlib
import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock

from mhqa_plugin.errors import InputError, RecordError
from mhqa_plugin.models.answer_text import whole_words
from mhqa_plugin.records import parse_record
from mhqa_plugin.records.matching import find_answer
from mhqa_plugin.serving.schemas import Feedback
from mhqa_plugin.storage.atomic import draft_of
from mhqa_plugin.storage.cache import make_private

Record = dict[str, Any]

_KEYS = {"id", "question", "paragraphs", "answer", "is_impossible"}


def id_of(question: str) -> str:
    """The same for a question however it is spaced or capitalised."""
    plain = " ".join(question.casefold().split()).rstrip("? ")
    return hashlib.sha256(plain.encode(errors="replace")).hexdigest()[:32]


def _marked(answer: str, paragraphs: list[Record], place: int | None, start: int) -> str:
    """The very words that were selected, widened to whole ones."""
    if place is None or not 0 <= place < len(paragraphs):
        raise RecordError('"start" needs "paragraph", the index of one of the paragraphs.')
    text = paragraphs[place]["text"]
    if not text.startswith(answer, start):
        raise RecordError("These words do not stand at that place of the passage.")
    first, stop = start + len(answer) - len(answer.lstrip()), start + len(answer.rstrip())
    first, stop = whole_words(text, first, stop)
    paragraphs[place]["answer_start"] = first
    return text[first:stop]


def _typed(answer: str, paragraphs: list[Record], place: int | None) -> str:
    """Gives the answer as it is spelled there, and its paragraph an `answer_start`."""
    by_priority = sorted(
        enumerate(paragraphs), key=lambda p: (p[0] != place, not p[1].get("is_supporting"))
    )
    for part in ("text", "title"):
        for _, paragraph in by_priority:
            text = paragraph.get(part, "")
            for match in find_answer(answer, text):
                if whole_words(text, *match.span()) == match.span():
                    paragraph |= {"answer_start": match.start()} if part == "text" else {}
                    return text[match.start() : match.end()]
    raise RecordError("These words stand in none of the passages. Type whole words, as they stand.")


def as_record(feedback: Feedback) -> Record:
    record = {"id": id_of(feedback.question), **feedback.model_dump(exclude_none=True)}
    answer, place, start = (record.pop(key, None) for key in ("answer", "paragraph", "start"))
    if not answer.strip():
        record["is_impossible"] = True
    elif answer.strip().lower() in ("yes", "no"):
        record["answer"] = answer.strip().lower()
    elif start is None:
        record["answer"] = _typed(answer.strip(), record["paragraphs"], place)
    else:
        record["answer"] = _marked(answer, record["paragraphs"], place, start)
    if warnings := parse_record(record).warnings:
        raise RecordError(warnings[0])
    return record


class FeedbackFile:
    """One record for each question. A change replaces the file whole, or not at all."""

    def __init__(self, path: Path) -> None:
        """Fails now, and not at the first verdict, if the file cannot take records."""
        self._path = path.resolve()
        first = next(iter(self._lines()), b"")
        if path.suffix == ".gz" or (first and not _is_feedback(first)):
            raise InputError(f"{path} is not a plain file of feedback. Name another.")
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._create()
        make_private(self._path)

    def _create(self) -> None:
        """The records quote the documents, so the file is private."""
        open(self._path, "ab", opener=partial(os.open, mode=0o600)).close()

    def _lines(self) -> list[bytes]:
        with suppress(FileNotFoundError):
            return [line for line in self._path.read_bytes().split(b"\n") if line.strip()]
        return []

    def _rewrite(self, is_dropped: Callable[[Record], bool], added: list[Record]) -> bool:
        """Says whether any was dropped. Another server may share the file."""
        with FileLock(self._path.with_name(f".{self._path.name}.lock"), timeout=10):
            self._create()
            lines = self._lines()
            kept = [line for line in lines if not is_dropped(_parsed(line))]
            if added or len(kept) < len(lines):
                new = [json.dumps(record).encode() for record in added]
                with draft_of(self._path) as draft:
                    draft.write_bytes(b"".join(line + b"\n" for line in kept + new))
        return len(kept) < len(lines)

    def id_for(self, question: str) -> str:
        """Of the record that it has for this question, or else empty."""
        records = map(_parsed, reversed(self._lines()))
        return next((str(old.get("id", "")) for old in records if _is_about(question, old)), "")

    def save(self, record: Record) -> None:
        self._rewrite(partial(_is_about, record["question"]), [record])

    def remove(self, record_id: str) -> bool:
        return self._rewrite(lambda old: old.get("id") == record_id, [])


def _is_about(question: str, record: Record) -> bool:
    return "question" in record and id_of(str(record["question"])) == id_of(question)


def _parsed(line: bytes) -> Record:
    """A line that someone has spoiled is kept as it is."""
    with suppress(ValueError, RecursionError):
        if isinstance(record := json.loads(line), dict):
            return record
    return {}


def _is_feedback(line: bytes) -> bool:
    """Other labelled records have other keys, or an id of another form."""
    record = _parsed(line)
    return bool(re.fullmatch("[0-9a-f]{32}", str(record.get("id")))) and _KEYS.issuperset(record)
