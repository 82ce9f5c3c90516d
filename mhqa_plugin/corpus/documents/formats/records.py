"""Files with a passage in each record: JSON, parquet, TSV, and HotpotQA's dump of Wikipedia."""

import bz2
import csv
import gzip
import html
import io
import json
import re
import tarfile
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

from more_itertools import constrained_batches, spy

from mhqa_plugin.corpus import fields
from mhqa_plugin.corpus.documents.formats.text import unwrapped
from mhqa_plugin.corpus.documents.passage import (
    MAX_PACKING_RATIO,
    MAX_TITLE_CHARACTERS,
    MAX_UNPACKED_BYTES,
    Document,
    Passage,
    Unreadable,
    cut,
)
from mhqa_plugin.corpus.files import file_values
from mhqa_plugin.corpus.json_stream import json_values
from mhqa_plugin.corpus.limits import (
    MAX_PARAGRAPH_CHARACTERS,
    MAX_PARAGRAPH_SENTENCES,
    MAX_RECORD_CHARACTERS,
)
from mhqa_plugin.errors import RecordError

_TEXT_KEYS = ("text", "sentences", "paragraph_text", "contents", "content", "page_content", "body")
_DUMP_KEYS = ("charoffset", "text_with_links", "charoffset_with_links")
_ANCHOR = re.compile(r'<a href="([^"]*)">([^<]*)</a>')
# A record's plain text stays one passage up to this length.
_LONGEST = 4000
# A file that opens with so many records, and no passage, is given up.
_TRIED = 100
_UNPACKERS: dict[str, Callable[[IO[bytes]], Any]] = {".gz": gzip.open, ".bz2": bz2.open}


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


def _rows(text: IO[str]) -> Iterator[dict[str, str] | RecordError]:
    """A line is a row. DPR's cells are quoted as in CSV; in other files a quote is just text."""
    csv.field_size_limit(MAX_RECORD_CHARACTERS)
    names: list[str] = []
    for line in filter(str.strip, iter(partial(text.readline, MAX_RECORD_CHARACTERS), "")):
        try:
            (cells,) = csv.reader([line], delimiter="\t", strict=True)
        except csv.Error:
            cells = line.rstrip("\n").split("\t")
        if names and any(cells[len(names) :]):
            yield RecordError("it has more cells than the header")
        elif names:
            yield {name: cell for name, cell in zip(names, cells, strict=False) if name or cell}
        names = names or [cell.strip().lower() for cell in cells]


def _records(name: str, stream: IO[bytes], size: int) -> Iterator[Any]:
    if unpack := _UNPACKERS.get(suffix := Path(name).suffix):
        name, stream = name.removesuffix(suffix), unpack(stream)
    buffered = io.BufferedReader(_Metered(stream, size), 2**16)
    if name.endswith(".tar"):
        with tarfile.open(fileobj=buffered, mode="r|") as members:
            for member in members:
                is_part = member.isfile() and re.search(r"(?:^|/)wiki_\d+(?:\.bz2)?$", member.name)
                if is_part and (inner := members.extractfile(member)):
                    yield from _records(member.name, inner, member.size)
        return
    # Undecodable bytes survive as surrogates, and fail only their own record.
    encoding = json.detect_encoding(buffered.peek(4)[:4])
    text = io.TextIOWrapper(buffered, encoding, "surrogateescape")
    if name.endswith(".tsv"):
        yield from _rows(text)
    else:
        yield from json_values(text, "it")


def _length(field: tuple[str, Any]) -> int:
    return len(str(field))


def _short(own: dict[str, Any]) -> list[tuple[str, Any]]:
    """Each passage of a record repeats its fields, so it takes only the shortest."""
    return sorted((field for field in own.items() if _length(field) <= _LONGEST), key=_length)


def _passages(record: Any, number: int) -> Iterator[Passage]:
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
    title = None if title in (None, "") else fields.as_label(title, "The title")
    title = title and title[:MAX_TITLE_CHARACTERS]
    linked = own.get("text_with_links")
    linked = "".join(map(str, linked if isinstance(linked, list) else [linked]))
    links = [(html.unescape(words), unquote(target)) for target, words in _ANCHOR.findall(linked)]
    own = {str(name): value for name, value in own.items() if name not in ("title", *_DUMP_KEYS)}
    ends = None
    if isinstance(body, list):
        fields.as_list(body, f'"{key}"', MAX_PARAGRAPH_SENTENCES)
        sentences = [fields.as_text(sentence, "A sentence") for sentence in body]
        body, ends = "".join(sentences), tuple(accumulate(map(len, sentences)))
    if len(fields.as_text(body, f'"{key}"')) > (MAX_PARAGRAPH_CHARACTERS if ends else _LONGEST):
        own = dict(next(constrained_batches(_short(own), _LONGEST, get_len=_length), ()))
        blocks = list(unwrapped(body, [number] * (body.count("\n") + 1)))
        yield from cut(Document(blocks, title or "", "line", own))
    elif body.strip():
        subjects = [title] if title else []
        yield Passage(body, title, (), "line", [(0, number)], links, subjects, ends, own)


def is_passage_record(record: Any) -> bool:
    """An object with some words as its text, and so no setting, token or list of names."""
    body = fields.first_present(record, *_TEXT_KEYS) if isinstance(record, Mapping) else None
    parts = body if isinstance(body, list) else [body]
    return any(isinstance(part, str) and len(part.split(maxsplit=1)) > 1 for part in parts)


def _only_passages(records: Iterator[Any]) -> Iterator[Any]:
    head, all_records = spy(records, _TRIED)
    if not any(map(is_passage_record, head)):
        raise Unreadable("it holds no passages, which are objects with some words as their text")
    for record in all_records:
        yield (
            record if isinstance(record, Mapping | RecordError) else RecordError("it is no object")
        )


def read_records(path: Path, warn: Callable[[str], None], is_strict: bool) -> Iterator[Passage]:
    """A passage's `line` is its record's number. Bad records are left out, with one warning."""
    faults, count, first = 0, 0, ""
    records: Iterator[Any]
    with path.open("rb") as stream:
        if path.suffix.lower() == ".parquet":
            records = file_values("it", str(path))
        else:
            records = _records(path.name.lower(), stream, path.stat().st_size)
        for count, record in enumerate(_only_passages(records) if is_strict else records, 1):
            try:
                yield from _passages(record, count)
            except RecordError as error:
                faults, first = faults + 1, first or f"record {count}: {str(error).rstrip('.')}"
            if faults == count == _TRIED:
                break
    if faults == count > 0:
        raise Unreadable(f"it holds no passages ({first})")
    if faults:
        warn(f"{faults} of {count} records were left out ({first})")
