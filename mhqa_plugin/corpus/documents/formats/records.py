"""Files with a passage in each record: JSON, parquet, TSV, and HotpotQA's dump of Wikipedia."""

import bz2
import gzip
import html
import io
import json
import re
import tarfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import accumulate, takewhile
from pathlib import Path
from typing import IO, Any, NamedTuple
from urllib.parse import unquote

from more_itertools import constrained_batches, spy

from mhqa_plugin.corpus import fields
from mhqa_plugin.corpus.documents.blocks import Document
from mhqa_plugin.corpus.documents.cutting import cut
from mhqa_plugin.corpus.documents.formats.delimited import rows_of
from mhqa_plugin.corpus.documents.formats.text import unwrapped
from mhqa_plugin.corpus.documents.passage import MAX_TITLE_CHARACTERS, Passage
from mhqa_plugin.corpus.documents.source import Source, Unreadable, decoded
from mhqa_plugin.corpus.files import file_values
from mhqa_plugin.corpus.json_stream import located_values
from mhqa_plugin.corpus.limits import (
    MAX_PARAGRAPH_CHARACTERS,
    MAX_PARAGRAPH_SENTENCES,
    MAX_RECORD_CHARACTERS,
)
from mhqa_plugin.corpus.text import whole_characters
from mhqa_plugin.errors import RecordError

_TEXT_KEYS = ("text", "sentences", "paragraph_text", "contents", "content", "page_content", "body")
_DUMP_KEYS = ("charoffset", "text_with_links", "charoffset_with_links")
_ANCHOR = re.compile(r'<a href="([^"]*)">([^<]*)</a>')
# A record's plain text stays one passage up to this length.
_LONGEST = 4000
# A file that opens with so many records, and no passage, is given up.
_TRIED = 100
_UNPACKERS: dict[str, Callable[[IO[bytes]], Any]] = {".gz": gzip.open, ".bz2": bz2.open}
_TEXT_VALUE = re.compile(rf'"(?:{"|".join(_TEXT_KEYS)})"\s*:\s*\[?\s*')
_UNDECODED = re.compile("[\udc80-\udcff]")
# A file is streamed, and may be of any size. Unpacked, it may pass this size only while it stays
# within this many times its own.
MAX_UNPACKED_BYTES, MAX_PACKING_RATIO = 200 * 10**6, 100


class _Record(NamedTuple):
    value: Any
    # Where its text starts, and how many lines of the file a line break in that text takes.
    line: int | None = None
    step: int = 0


class _Metered(io.RawIOBase):
    def __init__(self, stream: IO[bytes], packed_size: int) -> None:
        self._stream = stream
        self._left = max(MAX_UNPACKED_BYTES, MAX_PACKING_RATIO * packed_size)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        buffer[: len(data)], self._left = data, self._left - len(data)
        if self._left < 0:
            raise Unreadable(f"it unpacks to more than {MAX_PACKING_RATIO} times its size")
        return len(data)


def _lines(text: IO[str]) -> Iterator[str]:
    """Excel saves a TSV file in Windows-1252."""
    for line in iter(partial(text.readline, MAX_RECORD_CHARACTERS), ""):
        yield decoded(line.encode(errors="surrogateescape")) if _UNDECODED.search(line) else line


def _rows(text: IO[str]) -> Iterator[_Record]:
    names: list[str] = []
    for line, cells in rows_of(_lines(text), "\t"):
        if not any(map(str.strip, cells)):
            continue
        if names and any(cells[len(names) :]):
            yield _Record(RecordError("it has more cells than the header"))
        elif names:
            row = {name: cell for name, cell in zip(names, cells, strict=False) if name or cell}
            before = takewhile(lambda name: name not in _TEXT_KEYS, row)
            yield _Record(row, line + sum(row[name].count("\n") for name in before), step=1)
        names = names or [cell.strip().lower() for cell in cells]


def _json(text: Any) -> Iterator[_Record]:
    for value, line, source in located_values(text, "it"):
        key = _TEXT_VALUE.search(source) if "\n" in source else None
        yield _Record(value, line + source.count("\n", 0, key.end() if key else 0))


def _records(name: str, stream: IO[bytes], size: int) -> Iterator[_Record]:
    if unpack := _UNPACKERS.get(suffix := Path(name).suffix):
        name, stream = name.removesuffix(suffix), unpack(stream)
    buffered = io.BufferedReader(_Metered(stream, size), 2**16)
    if name.endswith(".tar"):
        with tarfile.open(fileobj=buffered, mode="r|") as members:
            for member in members:
                is_part = member.isfile() and re.search(r"(?:^|/)wiki_\d+(?:\.bz2)?$", member.name)
                if is_part and (inner := members.extractfile(member)):
                    yield from (_Record(r.value) for r in _records(member.name, inner, member.size))
        return
    # Undecodable bytes survive as surrogates, and fail only their own record.
    encoding = json.detect_encoding(buffered.peek(4)[:4])
    text = io.TextIOWrapper(buffered, encoding, "surrogateescape")
    yield from _rows(text) if name.endswith(".tsv") else _json(text)


def _length(field: tuple[str, Any]) -> int:
    return len(str(field))


def _short(own: dict[str, Any]) -> list[tuple[str, Any]]:
    """Each passage of a record repeats its fields, so it takes only the shortest."""
    return sorted((field for field in own.items() if _length(field) <= _LONGEST), key=_length)


def _text(value: Any, what: str) -> str:
    """Bytes that are not UTF-8 fail the record. Half of an emoji does not."""
    may_be_cut = isinstance(value, str) and not (value.isascii() or _UNDECODED.search(value))
    return fields.as_text(whole_characters(value) if may_be_cut else value, what)


def _passages(given: _Record, number: int) -> Iterator[Passage]:
    record, line = given.value, given.line
    if isinstance(record, RecordError):
        raise record
    own = dict(record) if isinstance(record, Mapping) else {"text": record}
    if (key := next((key for key in _TEXT_KEYS if own.get(key) is not None), None)) is None:
        keys = ", ".join(f'"{key}"'[:40] for key in list(own)[:10])
        raise RecordError(f'"text" is missing; the keys found are {keys or "none"}')
    body, title = own.pop(key), fields.first_present(own, "title")
    if key == "contents" and title is None and isinstance(body, str) and body.startswith('"'):
        first, _, rest = body.partition("\n")  # As Pyserini and FlashRAG keep a title.
        title, body = (first.strip('"'), rest) if rest and first.endswith('"') else (None, body)
    title = _text(title, "The title") if isinstance(title, str) else title
    title = None if title in (None, "") else fields.as_label(title, "The title")
    title = title and title[:MAX_TITLE_CHARACTERS]
    linked = own.get("text_with_links")
    linked = "".join(map(str, linked if isinstance(linked, list) else [linked]))
    links = [(html.unescape(words), unquote(target)) for target, words in _ANCHOR.findall(linked)]
    own = {str(name): value for name, value in own.items() if name not in ("title", *_DUMP_KEYS)}
    ends = None
    if isinstance(body, list):
        fields.as_list(body, f'"{key}"', MAX_PARAGRAPH_SENTENCES)
        sentences = [_text(sentence, "A sentence") for sentence in body]
        body, ends = "".join(sentences), tuple(accumulate(map(len, sentences)))
    body = _text(body, f'"{key}"')
    if len(body) > (MAX_PARAGRAPH_CHARACTERS if ends else _LONGEST):
        own = dict(next(constrained_batches(_short(own), _LONGEST, get_len=_length), ()))
        lines = [line and line + n * given.step for n in range(body.count("\n") + 1)]
        passages = cut(Document(unwrapped(body, lines), title or "", "line", own))
        yield from (replace(passage, record=number) for passage in passages)
    elif body.strip():
        subjects = [title] if title else []
        starts = [0, *(m.end() for m in re.finditer(r"\n(?!\Z)", body))] if given.step else [0]
        places = [(start, line + n) for n, start in enumerate(starts)] if line else []
        yield Passage(body, title, (), "line", places, links, subjects, ends, own, record=number)


def is_passage_record(record: Any) -> bool:
    """An object with some words as its text, and so no setting, token or list of names."""
    body = fields.first_present(record, *_TEXT_KEYS) if isinstance(record, Mapping) else None
    parts = body if isinstance(body, list) else [body]
    return any(isinstance(part, str) and len(part.split(maxsplit=1)) > 1 for part in parts)


def holds_passages(path: Path) -> bool:
    """Whether it is TSV with a column of text. Any other is an ordinary table."""
    if path.suffix.lower() != ".tsv":
        return False
    with path.open("rb") as stream:
        header = decoded(stream.read(2**16)).lstrip().partition("\n")[0]
    return any(name.strip(' "').lower() in _TEXT_KEYS for name in header.split("\t"))


def _only_passages(records: Iterator[_Record]) -> Iterator[_Record]:
    head, all_records = spy(records, _TRIED)
    if not any(is_passage_record(record.value) for record in head):
        raise Unreadable("it holds no passages, which are objects with some words as their text")
    for record in all_records:
        is_object = isinstance(record.value, Mapping | RecordError)
        yield record if is_object else _Record(RecordError("it is no object"))


def read_records(source: Source) -> Iterator[Passage]:
    """Bad records are left out, with one warning."""
    path, faults, count, first = source.path, 0, 0, ""
    records: Iterator[_Record]
    with path.open("rb") as stream:
        if path.suffix.lower() == ".parquet":
            records = map(_Record, file_values("it", str(path)))
        else:
            records = _records(path.name.lower(), stream, path.stat().st_size)
        for count, record in enumerate(_only_passages(records) if source.is_strict else records, 1):
            try:
                yield from _passages(record, count)
            except RecordError as error:
                faults, first = faults + 1, first or f"record {count}: {str(error).rstrip('.')}"
            if faults == count == _TRIED:
                break
    if faults == count > 0:
        raise Unreadable(f"it holds no passages ({first})")
    if faults:
        source.warnings.append(f"{faults} of {count} records were left out ({first})")
