"""Keeps readers' verdicts as records that training and `evaluate` read as they are."""

import json
import os
import uuid
from pathlib import Path
from typing import Any

from mhqa_plugin.corpus import parse_record
from mhqa_plugin.corpus.matching import find_answer
from mhqa_plugin.errors import InputError, RecordError
from mhqa_plugin.serving.schemas import Feedback


def as_record(feedback: Feedback) -> dict[str, Any]:
    record = {"id": uuid.uuid4().hex, **feedback.model_dump(exclude_none=True)}
    if not (answer := record.pop("answer").strip()):
        record["is_impossible"] = True
    else:
        texts = (text for p in feedback.paragraphs for text in (p.text, p.title or ""))
        found = (
            text[slice(*match.span())] for text in texts for match in find_answer(answer, text)
        )
        record["answer"] = answer.lower() if answer.lower() in ("yes", "no") else next(found, None)
        if record["answer"] is None:
            raise RecordError("These words stand in none of the passages.")
    if warnings := parse_record(record).warnings:
        raise RecordError(warnings[0])
    return record


class FeedbackFile:
    def __init__(self, path: Path) -> None:
        """Fails now, and not at the first verdict, if the file cannot take records."""
        self._path = path
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as stream:
            stream.seek(0)
            first = stream.readline()
        if path.suffix == ".gz" or not _is_record(first):
            raise InputError(
                f"{path} is not a plain file of JSON lines. Name another for feedback."
            )

    def append(self, record: dict[str, Any]) -> None:
        """A whole line or nothing, also on a full disk."""
        with self._path.open("a+b", buffering=0) as stream:
            size = stream.seek(0, os.SEEK_END)
            stream.seek(max(size - 1, 0))
            line = b"\n" * (stream.read() not in (b"", b"\n")) + json.dumps(record).encode() + b"\n"
            if stream.write(line) != len(line):
                stream.truncate(size)
                raise OSError("the disk is full")


def _is_record(line: bytes) -> bool:
    try:
        return not line.strip() or isinstance(json.loads(line), dict)
    except ValueError:
        return False
