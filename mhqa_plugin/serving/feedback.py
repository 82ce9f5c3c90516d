"""Keeps readers' verdicts as records that training and `evaluate` read as they are."""

import json
import os
import re
import string
import uuid
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from mhqa_plugin.errors import InputError, RecordError
from mhqa_plugin.records import parse_record
from mhqa_plugin.records.matching import find_answer
from mhqa_plugin.serving.schemas import Feedback
from mhqa_plugin.storage.cache import make_private

_APART = string.whitespace + string.punctuation
_KEYS = {"id", "question", "paragraphs", "answer", "is_impossible"}


def _placed(answer: str, paragraphs: list[dict[str, Any]], marked: int | None) -> str:
    """Gives the answer as it is spelled there, and its paragraph an `answer_start`."""
    by_priority = sorted(
        enumerate(paragraphs), key=lambda p: (p[0] != marked, not p[1].get("is_supporting"))
    )
    for part in ("text", "title"):
        for _, paragraph in by_priority:
            text = paragraph.get(part, "")
            spans = [match.span() for match in find_answer(answer, text)]
            words = [
                (a, b) for a, b in spans if not (text[a - 1 : a] + text[b : b + 1]).strip(_APART)
            ]
            for start, end in words or spans:
                paragraph |= {"answer_start": start} if part == "text" else {}
                return text[start:end]
    raise RecordError("These words stand in none of the passages.")


def as_record(feedback: Feedback) -> dict[str, Any]:
    record = {"id": uuid.uuid4().hex, **feedback.model_dump(exclude_none=True)}
    answer, marked = record.pop("answer").strip(), record.pop("paragraph", None)
    if not answer:
        record["is_impossible"] = True
    elif answer.lower() in ("yes", "no"):
        record["answer"] = answer.lower()
    else:
        record["answer"] = _placed(answer, record["paragraphs"], marked)
    if warnings := parse_record(record).warnings:
        raise RecordError(warnings[0])
    return record


class FeedbackFile:
    def __init__(self, path: Path) -> None:
        """Fails now, and not at the first verdict, if the file cannot take records."""
        self._path = path
        first = b""
        if path.exists():
            with path.open("rb") as stream:
                first = next(filter(bytes.strip, stream), b"")
        if path.suffix == ".gz" or (first and not _is_feedback(first)):
            raise InputError(f"{path} is not a plain file of feedback. Name another.")
        path.parent.mkdir(parents=True, exist_ok=True)
        self._open().close()
        make_private(path.resolve())

    def _open(self) -> BinaryIO:
        """The records quote the documents, so the file is private."""
        return open(self._path, "a+b", buffering=0, opener=partial(os.open, mode=0o600))

    def append(self, record: dict[str, Any]) -> None:
        """A whole line or nothing, also on a full disk."""
        with self._open() as stream:
            size = stream.seek(0, os.SEEK_END)
            stream.seek(max(size - 1, 0))
            line = b"\n" * (stream.read() not in (b"", b"\n")) + json.dumps(record).encode() + b"\n"
            if stream.write(line) != len(line):
                stream.truncate(size)
                raise OSError("the disk is full")


def _is_feedback(line: bytes) -> bool:
    """Other labelled records have other keys, or an id of another form."""
    with suppress(ValueError, LookupError, TypeError):
        record = json.loads(line)
        return bool(re.fullmatch("[0-9a-f]{32}", record["id"])) and _KEYS.issuperset(record)
    return False
