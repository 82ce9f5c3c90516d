"""Brings an index up to date with its files, in one step."""

import hashlib
import json
import os
import pickle
import secrets
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any

import tantivy
from filelock import FileLock, Timeout
from more_itertools import chunked
from tqdm import tqdm

from mhqa_plugin.corpus.documents import Listing, Unreadable, read_passages
from mhqa_plugin.corpus.documents.listing import INDEX_MARK, is_index
from mhqa_plugin.corpus.index.index import FORMAT_VERSION, MANIFEST, META, Entry, FileState, Index
from mhqa_plugin.corpus.index.segments import drafting, sweep
from mhqa_plugin.corpus.index.terms import anchor_key, names_of, normal
from mhqa_plugin.errors import InputError

LOCK = "writer.lock"
# Each update joins smaller segments, so that they do not pile up.
_SMALL_SEGMENT = 1000
_CHUNK, _SPOOL_BYTES = 1000, 50 * 10**6

_File = tuple[int, Iterator[tantivy.Document]]


@dataclass(frozen=True)
class Update:
    index: Index
    listing: Listing
    read: int
    dropped: int
    # The keys of the file contents that the index no longer holds.
    removed: set[str]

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


def _stamp(path: str, is_strict: bool) -> str:
    found = os.stat(path)
    times = f"{found.st_mtime_ns} {found.st_ctime_ns}"
    return f"{os.path.basename(path)!a} {found.st_size} {times} {found.st_ino}{'!' * is_strict}"


def _key(path: str, is_strict: bool) -> str:
    """Covers all that a file's passages depend on."""
    with open(path, "rb") as stream:
        digest = hashlib.file_digest(stream, "sha256")
    digest.update(os.fsencode(os.path.basename(path)) + b"/" * is_strict)
    return digest.hexdigest()[:20]


def _document(entry: Entry) -> tantivy.Document:
    document, key, passage = tantivy.Document(), entry.file_key, entry.passage
    document.add_text("id", entry.id)
    document.add_text("file", key)
    own = [heading for heading in passage.headings if heading in passage.subjects]
    anchors = [anchor_key(key, heading) for heading in own + [""] * entry.id.endswith(":0")]
    for name in (*names_of(passage), *anchors):
        document.add_text("names", name)
    above = dict.fromkeys([passage.title or "", *passage.headings])
    document.add_text("text", normal(" ".join([*above, passage.text])))
    document.add_bytes("stored", json.dumps([entry.id, vars(passage)], default=str).encode())
    return document


def _states(listing: Listing, old: dict[str, FileState]) -> dict[str, FileState]:
    """A file that is still to be read has -1 passages. A skipped one is tried again if touched."""
    by_stamp = {state.stamp: state for state in old.values()}
    by_key, states = {state.key: state for state in old.values() if state.passages}, {}
    for name, path in listing.files.items():
        is_strict = listing.is_strict(name)
        try:
            if (known := by_stamp.get(stamp := _stamp(path, is_strict))) is None:
                key = _key(path, is_strict)
                known = by_key.get(key, FileState(key, "", -1, ""))._replace(stamp=stamp)
        except OSError as error:
            listing.skipped[name] = f"it cannot be opened ({error.strerror})"
            continue
        states[name] = known
    return states


def _read(path: str, state: FileState, is_strict: bool, spool: Any, bar: tqdm) -> FileState:
    """Into the spool, since a file may fail or change when much of it has been read."""
    count, faults = 0, list[str]()
    try:
        for passages in chunked(read_passages(Path(path), faults.append, is_strict), _CHUNK):
            pickle.dump(passages, spool)
            if (count := count + len(passages)) > _CHUNK:
                bar.set_postfix_str(f"{count:,} passages of this file")
    except Unreadable as error:
        count, faults = 0, [str(error)]
        state = state._replace(stamp="") if error.may_pass else state
    try:
        is_unchanged = (_key(path, is_strict), _stamp(path, is_strict)) == state[:2]
    except OSError:
        is_unchanged = False
    if not is_unchanged:  # No content has this key, so the next update reads the file again.
        state = state._replace(key=secrets.token_hex(10), stamp="")
    return state._replace(passages=count, fault="; ".join(faults))


def _new_files(listing: Listing, states: dict[str, FileState], scratch: Path) -> Iterator[_File]:
    """Reads each file that is still to be read, and completes its state."""
    read: dict[str, FileState] = {}
    new = [name for name, state in states.items() if state.passages < 0]
    for name in (bar := tqdm(new, desc="indexing", unit="file", delay=1)):
        if twin := read.get(states[name].key):
            states[name] = twin._replace(stamp=states[name].stamp)
            continue
        with SpooledTemporaryFile(_SPOOL_BYTES, dir=str(scratch)) as spool:
            state = _read(listing.files[name], states[name], listing.is_strict(name), spool, bar)
            states[name] = read[state.key] = state
            spool.seek(0)
            passages = (p for _ in range(0, state.passages, _CHUNK) for p in pickle.load(spool))
            entries = (Entry(f"{state.key}:{number}", p) for number, p in enumerate(passages))
            if state.passages:
                yield state.passages, map(_document, entries)


def _rewrite(old: Index, listing: Listing, states: dict[str, FileState], may_empty: bool) -> None:
    sizes = {state.key: state.passages for state in states.values() if state.passages > 0}
    stale = old.segments_with({state.key for state in old.files.values()} - sizes.keys())
    stale |= {
        number
        for number, segment in enumerate(old.segments)
        if segment["deletes"] or segment["max_doc"] < _SMALL_SEGMENT
    }
    stale.add(old.manifest_segment)
    by_file = groupby(old.entries_in(stale), lambda entry: entry.file_key)
    survivors = ((sizes[key], map(_document, own)) for key, own in by_file if key in sizes)
    with drafting(old.folder) as draft:
        draft.write(chain(survivors, _new_files(listing, states, draft.folder)))
        if not (may_empty or any(state.passages for state in states.values())):
            faults = listing.skipped | {name: state.fault for name, state in states.items()}
            raise NothingToIndex(faults, len(listing.ignored))
        draft.write([(1, [tantivy.Document(id=MANIFEST, stored=json.dumps(states).encode())])])
        draft.publish([part for number, part in enumerate(old.segments) if number not in stale])


def apply_listing(listing: Listing, folder: Path, may_empty: bool) -> Update:
    """Reads what is new or changed, and drops the rest. The caller is the `sole_writer`."""
    if not (mark := folder / INDEX_MARK).exists() or not mark.stat().st_size:
        mark.write_text(json.dumps({"version": FORMAT_VERSION}))
    index = old = Index(folder)
    sweep(folder)
    states = _states(listing, old.files)
    read = sum(state.passages < 0 for state in states.values())
    if states != old.files or not old.size or any(segment["deletes"] for segment in old.segments):
        _rewrite(old, listing, states, may_empty)
        index = Index(folder)
    elif (folder / META).stat().st_mode != mark.stat().st_mode:
        shutil.copymode(mark, folder / META)  # tantivy's own writer made it private.
    keys = {state.key for state in states.values()}
    dropped = sum(name not in states and state.key not in keys for name, state in old.files.items())
    return Update(index, listing, read, dropped, {s.key for s in old.files.values()} - keys)


def remove_contents(folder: Path, keys: Collection[str]) -> bool:
    """Drops the files with these keys, and says whether there were any. As `apply_listing`."""
    old = Index(folder)
    states = {name: state for name, state in old.files.items() if state.key not in keys}
    if states != old.files:
        _rewrite(old, Listing(), states, may_empty=True)
    return states != old.files


def write_index(listing: Listing, folder: Path) -> Update:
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
                return apply_listing(listing, folder, may_empty=False)
            finally:
                if is_new and not (folder / META).exists():
                    (folder / INDEX_MARK).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"{folder} could not be written: {error.strerror}. The index is as it was."
        ) from error
