"""Reads questions and their answers from a CSV file, as a spreadsheet saves it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mhqa_plugin.corpus.documents import Source, Unreadable
from mhqa_plugin.corpus.documents.formats.delimited import table_of
from mhqa_plugin.corpus.documents.source import MAX_MARKUP_BYTES
from mhqa_plugin.errors import InputError

SUFFIXES = (".csv", ".tsv")
# What a column's heading may be.
_COLUMNS = {
    "id": re.compile("id"),
    "question": re.compile("questions?|query"),
    "answers": re.compile(r"(?:(?:expected|right|correct|gold)[ _])?answers?(?:[ _]?\d+)?"),
    "evidence": re.compile(r"(?:evidence|quote)(?:[ _]?\d+)?"),
}


def _columns(headings: list[str]) -> dict[str, list[int]]:
    plain = [heading.strip(" :").casefold() for heading in headings]
    return {
        key: [place for place, heading in enumerate(plain) if pattern.fullmatch(heading)]
        for key, pattern in _COLUMNS.items()
    }


def table_records(name: str, path: Path) -> Iterator[dict[str, Any]]:
    """An empty answer means that there is none. A record's id is its line, unless it has one."""
    try:
        if path.stat().st_size > MAX_MARKUP_BYTES:
            raise Unreadable(f"it has more than {MAX_MARKUP_BYTES // 10**6} MB")
        rows = (row for row in table_of(Source(path, name)) if any(map(str.strip, row[1])))
        # A title may stand above the headings.
        headings = next((cells for _, cells in rows if _columns(cells)["question"]), [])
    except Unreadable as error:
        raise InputError(f"{name} cannot be read: {error}.") from error
    columns = _columns(headings)
    if not (columns["question"] and columns["answers"]):
        raise InputError(f'{name} needs a row of headings, with "question" and "answer".')
    for line, cells in rows:
        if any(map(str.strip, cells[len(headings) :])):
            raise InputError(
                f"{name}, line {line}: there are more cells than headings. Put quotes around a "
                "cell that holds the separator."
            )
        own = {
            key: [text for place in places if (text := "".join(cells[place : place + 1]).strip())]
            for key, places in columns.items()
        }
        yield own | {
            "id": next(iter(own["id"]), f"line {line}"),
            "question": next(iter(own["question"]), ""),
        }
