"""Writes an index as tantivy's segments, and publishes them by replacing its list of them.

tantivy's own writer only marks a document as deleted, and keeps its text until a merge that
Python cannot ask for. So we never delete in a segment: one that loses a passage is written anew.
"""

import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import tantivy
from more_itertools import peekable

from mhqa_plugin.corpus.documents.listing import INDEX_MARK
from mhqa_plugin.corpus.index.index import META, SCHEMA, Segment
from mhqa_plugin.corpus.index.terms import ANALYZER
from mhqa_plugin.storage.atomic import draft_of

_HEAP_BYTES = 400 * 10**6
# A segment takes whole files, up to so many passages or this share of those before it, whichever is
# more. Small segments make an edit cheap, and few make a search so.
_SEGMENT_SIZE, _SEGMENT_SHARE = 5000, 0.5
_DRAFT = ".draft-"
_SEGMENT_FILE = re.compile(r"([0-9a-f]{32})\.(?:idx|pos|term|store|fast|fieldnorm|\d+\.del)")
# What a killed run leaves, and the list of files that only tantivy's own writer needs.
_LEFT_OVER = re.compile(r"\.managed\.json|\.tmp\w{6}|\.\w+\.part|[0-9a-f]{32}\.store\.temp")


class Draft:
    """New segments, in a folder inside the index. No reader sees them before `publish`."""

    def __init__(self, index: Path, folder: Path) -> None:
        self._index, self.folder = index, folder
        self._meta: dict[str, Any] = {}
        self._segments: list[Segment] = []

    def write(self, files: Iterable[tuple[int, Iterable[tantivy.Document]]]) -> None:
        """Takes the number of each file's passages, and those as documents."""
        waiting = peekable(files)

        def one_segment(room: float) -> Iterator[tantivy.Document]:
            while True:
                count, documents = next(waiting)
                yield from documents
                if not waiting or waiting.peek()[0] > (room := room - count):
                    return

        while waiting:
            written = sum(segment["max_doc"] for segment in self._segments)
            self._write_segment(one_segment(max(_SEGMENT_SIZE, _SEGMENT_SHARE * written)))

    def _write_segment(self, documents: Iterator[tantivy.Document]) -> None:
        """As an index of its own, so that tantivy merges it with no other."""
        folder = Path(mkdtemp(dir=self.folder))
        with _as_os_error():
            engine = tantivy.Index(SCHEMA, str(folder))
            engine.register_tokenizer("terms", ANALYZER)
            engine.config_reader("manual")
            writer = engine.writer(_HEAP_BYTES, num_threads=1)
        for document in documents:
            try:
                writer.add_document(document)
            except ValueError:  # The writer's thread has failed, and the commit will say why.
                with _as_os_error():
                    writer.commit()
                raise
        with _as_os_error():
            writer.commit()
            writer.wait_merging_threads()
        self._meta = json.loads((folder / META).read_bytes())
        self._segments += self._meta["segments"]

    def publish(self, kept: list[Segment]) -> None:
        for path in list(self.folder.glob("*/*")):
            if _SEGMENT_FILE.fullmatch(path.name):
                shutil.copymode(self._index / INDEX_MARK, path)
                path.replace(self._index / path.name)
        with draft_of(self._index / META, like=self._index / INDEX_MARK) as meta:
            meta.write_text(json.dumps(self._meta | {"segments": [*kept, *self._segments]}))


@contextmanager
def _as_os_error() -> Iterator[None]:
    """tantivy reports a full disk as a ValueError, with the system's number in its text."""
    try:
        yield
    except ValueError as error:
        number = re.search(r"(?:os error |code: )(\d+)", str(error))
        cause = (int(number[1]), os.strerror(int(number[1]))) if number else (0, str(error))
        raise OSError(*cause) from error


@contextmanager
def drafting(index: Path) -> Iterator[Draft]:
    """For the holder of the index's lock. Only what is published outlasts the block."""
    try:
        with TemporaryDirectory(prefix=_DRAFT, dir=index) as folder:
            yield Draft(index, Path(folder))
    finally:
        sweep(index)


def sweep(index: Path) -> None:
    """Deletes the files of segments that are not listed, and what a killed run left."""
    meta = index / META
    segments = json.loads(meta.read_bytes())["segments"] if meta.exists() else ()
    listed = {segment["segment_id"].replace("-", "") for segment in segments}
    for path in index.iterdir():
        own = _SEGMENT_FILE.fullmatch(path.name)
        if path.name.startswith(_DRAFT):
            shutil.rmtree(path)
        elif (own and own[1] not in listed) or _LEFT_OVER.fullmatch(path.name):
            with suppress(PermissionError):  # Windows keeps it while a reader has it open.
                path.unlink()
