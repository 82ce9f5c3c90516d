"""Brings an index up to date with its files, in one step."""

import json
import os
import pickle
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, groupby, repeat
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any

import tantivy
from filelock import FileLock, Timeout
from more_itertools import chunked
from tqdm import tqdm

from mhqa_plugin.corpus.documents import Listing, Source, Unreadable, read_passages
from mhqa_plugin.corpus.documents.listing import INDEX_MARK, is_index
from mhqa_plugin.corpus.index.embedding import Embedding, update_vectors
from mhqa_plugin.corpus.index.file_states import once_read, states_of, unchanged
from mhqa_plugin.corpus.index.index import (
    FORMAT_VERSION,
    MANIFEST,
    META,
    Entry,
    FileState,
    Index,
    paths_by_key,
)
from mhqa_plugin.corpus.index.segments import drafting, sweep
from mhqa_plugin.corpus.index.terms import anchor_key, context_of, names_of, searchable
from mhqa_plugin.errors import InputError
from mhqa_plugin.storage.atomic import write_json

LOCK = "writer.lock"
# Each update joins smaller segments, so that they do not pile up.
_SMALL_SEGMENT = 1000
_CHUNK, _SPOOL_BYTES = 1000, 50 * 10**6

_ENCODER = json.JSONEncoder(default=str)

_File = tuple[int, Iterator[tantivy.Document]]


@dataclass(frozen=True)
class Update:
    index: Index
    listing: Listing
    read: int
    dropped: int
    is_changed: bool

    @property
    def faults(self) -> dict[str, str]:
        """By file: why it was skipped, or what was left out of it."""
        return self.listing.skipped | {n: s.fault for n, s in self.index.files.items() if s.fault}

    @property
    def skipped(self) -> int:
        return len(self.listing.skipped) + len(self.index.files) - self.index.num_files

    def summary(self) -> str:
        ignored = f", {len(self.listing.ignored):,} ignored" if self.listing.ignored else ""
        return (
            f"{self.index.size:,} passages from {self.index.num_files:,} files: {self.read:,} "
            f"read, {self.dropped:,} dropped, {self.skipped:,} skipped{ignored}."
        )


class NothingToIndex(InputError):
    def __init__(self, faults: dict[str, str], ignored: int) -> None:
        hint = f" {ignored:,} files or folders are ignored; see --no-ignore." if ignored else ""
        super().__init__(f"There is no file that we can read, so nothing was written.{hint}")
        self.faults = faults


@contextmanager
def sole_writer(folder: Path, wait: bool) -> Iterator[None]:
    """The system releases the lock when its process dies."""
    try:
        with FileLock(folder / LOCK, timeout=-1 if wait else 0):
            yield
    except Timeout:
        raise InputError(f"{folder}: another process is writing this index. Try later.") from None


def _document(entry: Entry, paths: list[str]) -> tantivy.Document:
    document, key, passage = tantivy.Document(), entry.file_key, entry.passage
    document.add_text("id", entry.id)
    document.add_text("file", key)
    own = [heading for heading in passage.headings if heading in passage.subjects]
    anchors = [anchor_key(key, heading) for heading in own + [""] * entry.id.endswith(":0")]
    for name in (*names_of(passage), *anchors):
        document.add_text("names", name)
    document.add_text("text", searchable(f"{context_of(passage, paths)} {passage.text}"))
    values = {name: value for name, value in vars(passage).items() if value not in (None, ())}
    document.add_bytes("stored", _ENCODER.encode([entry.id, values]).encode())
    return document


def _read(source: Source, state: FileState, spool: Any, bar: tqdm) -> FileState:
    """Into the spool, since a file may fail or change when much of it has been read."""
    count, start = 0, time.time_ns()
    try:
        for passages in chunked(read_passages(source), _CHUNK):
            pickle.dump(passages, spool)
            if (count := count + len(passages)) > _CHUNK:
                bar.set_postfix_str(f"{count:,} passages of this file", refresh=False)
                bar.update(0)
        fault = source.warning
    except Unreadable as error:
        count, fault = 0, str(error)
        state = state._replace(stamp="") if error.may_pass else state
    return once_read(source, state._replace(passages=count, fault=fault), start)


def _new_files(listing: Listing, states: dict[str, FileState], scratch: Path) -> Iterator[_File]:
    """Reads each file that is still to be read, and completes its state."""
    read: dict[str, FileState] = {}
    new = [name for name, state in states.items() if state.passages < 0]
    paths = paths_by_key(states)
    for name in (bar := tqdm(new, desc="indexing", unit="file", delay=1, miniters=0)):
        given = states[name]
        if twin := read.get(given.key):
            states[name] = twin._replace(stamp=given.stamp, path=given.path)
            continue
        with SpooledTemporaryFile(_SPOOL_BYTES, dir=str(scratch)) as spool:
            state = _read(listing.source(name), given, spool, bar)
            states[name] = read[state.key] = state
            spool.seek(0)
            passages = (p for _ in range(0, state.passages, _CHUNK) for p in pickle.load(spool))
            entries = (Entry(f"{state.key}:{number}", p) for number, p in enumerate(passages))
            if state.passages:
                yield (
                    state.passages,
                    map(_document, entries, repeat(paths.get(state.key, [state.path]))),
                )


def _rewrite(old: Index, listing: Listing, states: dict[str, FileState], may_empty: bool) -> None:
    """A file that has moved is indexed again from its stored passages, under its new path."""
    sizes = {state.key: state.passages for state in states.values() if state.passages > 0}
    paths = paths_by_key(states)
    before = paths_by_key(old.files)
    stale = old.segments_with(
        key for key in before if key not in sizes or paths[key] != before[key]
    )
    stale |= {
        number
        for number, segment in enumerate(old.segments)
        if not old.is_current or segment["max_doc"] < _SMALL_SEGMENT
    }
    stale.add(old.manifest_segment)
    by_file = groupby(old.entries_in(stale) if sizes else (), lambda entry: entry.file_key)
    survivors = (
        (sizes[key], map(_document, own, repeat(paths[key])))
        for key, own in by_file
        if key in sizes
    )
    with drafting(old.folder) as draft:
        draft.write(chain(survivors, _new_files(listing, states, draft.folder)))
        if not (may_empty or any(state.passages for state in states.values())):
            faults = listing.skipped | {name: state.fault for name, state in states.items()}
            raise NothingToIndex(faults, len(listing.ignored))
        manifest = json.dumps({"files": states}).encode()
        draft.write([(1, [tantivy.Document(id=MANIFEST, stored=manifest)])])
        if not old.is_current:
            write_json({"version": FORMAT_VERSION}, old.folder / INDEX_MARK)
        draft.publish([part for number, part in enumerate(old.segments) if number not in stale])


def apply_listing(
    listing: Listing, folder: Path, may_empty: bool, embedding: Embedding | None = None
) -> Update:
    """Reads what is new or changed, and drops the rest. The caller is the `sole_writer`."""
    if not (mark := folder / INDEX_MARK).exists() or not mark.stat().st_size:
        mark.write_text(json.dumps({"version": FORMAT_VERSION}))
    index = old = Index(folder)
    sweep(folder)
    states = states_of(listing, old.files if old.is_current else {})
    read = sum(state.passages < 0 for state in states.values())
    if is_changed := states != old.files or not old.size:
        _rewrite(old, listing, states, may_empty)
        index = Index(folder)
    update_vectors(index, embedding)
    digests = {state.digest for state in states.values()}
    dropped = sum(name not in states and s.digest not in digests for name, s in old.files.items())
    return Update(index, listing, read, dropped, is_changed)


def drop_outdated(listing: Listing, old: Index) -> bool:
    """Drops the files that have changed or gone, reads none, and says whether there were any.

    The caller is the `sole_writer`.
    """
    states = unchanged(listing, old.files) if old.is_current else {}
    if states != old.files:
        _rewrite(old, Listing(), states, may_empty=True)
        update_vectors(Index(old.folder), None)
    return states != old.files


def write_index(listing: Listing, folder: Path, embedding: Embedding | None = None) -> Update:
    """For an index that the user places. A run that fails changes nothing."""
    is_new = not is_index(folder)
    is_free = not folder.exists() or (folder.is_dir() and set(os.listdir(folder)) <= {LOCK})
    if is_new and not is_free:
        raise InputError(f"{folder} exists and is not an index. Name a new folder.")
    if not listing.files:
        raise NothingToIndex(listing.skipped, len(listing.ignored))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with sole_writer(folder, wait=False):
            try:
                return apply_listing(listing, folder, False, embedding)
            finally:
                if is_new and not (folder / META).exists():
                    (folder / INDEX_MARK).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"{folder} could not be written: {error.strerror}. The index is as it was."
        ) from error
