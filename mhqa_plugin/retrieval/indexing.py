"""Brings an index up to date with its files, in one commit."""

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import tantivy
from filelock import FileLock, Timeout
from tqdm import tqdm

from mhqa_plugin.corpus.text import printable
from mhqa_plugin.documents import Listing, Passage, Unreadable, list_files, read_passages
from mhqa_plugin.documents.listing import INDEX_MARK
from mhqa_plugin.errors import InputError
from mhqa_plugin.retrieval.index import (
    FORMAT_VERSION,
    MANIFEST,
    DamagedIndex,
    FileState,
    Index,
    is_index,
    open_engine,
)
from mhqa_plugin.retrieval.terms import anchor_key, names_of, normal

logger = logging.getLogger(__name__)

Sources = Sequence[str | os.PathLike[str]]
_HEAP_BYTES = 400 * 10**6
_MOST_NAMED = 10


class Update(NamedTuple):
    files: int
    passages: int
    read: int
    dropped: int
    # By file: why it was skipped, or what was left out of it.
    faults: dict[str, str]
    skipped: int

    def summary(self) -> str:
        return (
            f"{self.passages:,} passages from {self.files:,} files: {self.read:,} read, "
            f"{self.dropped:,} dropped, {self.skipped:,} skipped."
        )


@contextmanager
def _sole_writer(folder: Path, wait: bool) -> Iterator[None]:
    """The system releases the lock when its process dies."""
    lock = folder / "writer.lock"
    is_free = not folder.exists() or (folder.is_dir() and set(folder.iterdir()) <= {lock})
    if not (is_index(folder) or is_free):
        raise InputError(f"{folder} exists and is not an index. Name a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(lock, timeout=-1 if wait else 0):
            if not (mark := folder / INDEX_MARK).exists() or not mark.stat().st_size:
                mark.write_text(json.dumps({"version": FORMAT_VERSION}))
            yield
    except Timeout:
        raise InputError(f"{folder}: another process is writing this index. Try later.") from None


def _stamp(path: Path) -> str:
    found = path.stat()
    return f"{path.name!a} {found.st_size} {found.st_mtime_ns} {found.st_ctime_ns} {found.st_ino}"


def _key(path: Path) -> str:
    with path.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256")
    digest.update(os.fsencode(path.name))
    return digest.hexdigest()[:20]


def _document(key: str, number: int, passage: Passage) -> tantivy.Document:
    document, entry_id = tantivy.Document(), f"{key}:{number}"
    document.add_text("id", entry_id)
    document.add_text("file", key)
    own = [heading for heading in passage.headings if heading in passage.subjects]
    anchors = [anchor_key(key, heading) for heading in own + ([] if number else [""])]
    for name in (*names_of(passage), *anchors):
        document.add_text("names", name)
    above = dict.fromkeys([passage.title or "", *passage.headings])
    document.add_text("text", normal(" ".join([*above, passage.text])))
    document.add_bytes("stored", json.dumps([entry_id, vars(passage)], default=str).encode())
    return document


def _add(writer: tantivy.IndexWriter, path: Path, state: FileState, bar: tqdm) -> FileState:
    count, faults = 0, list[str]()
    try:
        for passage in read_passages(path, faults.append):
            writer.add_document(_document(state.key, count, passage))
            count += 1
            if count % 1000 == 0:
                bar.set_postfix_str(f"{count:,} passages of this file")
    except Unreadable as error:
        writer.delete_documents_by_term("file", state.key)
        count, faults = 0, [str(error)]
        state = state._replace(stamp="") if error.may_pass else state
    return state._replace(passages=count, fault="; ".join(faults))


def _states(listing: Listing, old: dict[str, FileState]) -> dict[str, FileState]:
    """A file that is still to be read has -1 passages. A skipped one is tried again if touched."""
    by_stamp = {state.stamp: state for state in old.values()}
    by_key, states = {state.key: state for state in old.values() if state.passages}, {}
    for name, path in listing.files.items():
        try:
            stamp = _stamp(path)
            key = by_stamp[stamp].key if stamp in by_stamp else _key(path)
        except OSError as error:
            listing.skipped[name] = f"it cannot be opened ({error.strerror})"
            continue
        known = by_stamp.get(stamp) or by_key.get(key) or FileState(key, "", -1, "")
        states[name] = known._replace(stamp=stamp)
    return states


def _write(folder: Path, listing: Listing, states: dict[str, FileState], gone: set[str]) -> None:
    writer = open_engine(folder).writer(_HEAP_BYTES, num_threads=1)
    try:
        for key in gone:
            writer.delete_documents_by_term("file", key)
        read: dict[str, FileState] = {}
        new = [name for name, state in states.items() if state.passages < 0]
        for name in (bar := tqdm(new, desc="indexing", unit="file", delay=1)):
            state = states[name]
            if state.key not in read:
                read[state.key] = _add(writer, listing.files[name], state, bar)
            states[name] = read[state.key]._replace(stamp=read[state.key].stamp and state.stamp)
        writer.delete_documents_by_term("id", MANIFEST)
        writer.add_document(tantivy.Document(id=MANIFEST, stored=json.dumps(states).encode()))
        writer.commit()
    except ValueError as error:  # As tantivy reports a full disk.
        raise InputError(
            f"{folder}: the index is as it was, since writing failed: {error}"
        ) from None
    finally:
        writer.wait_merging_threads()


def update_index(sources: Sources, folder: str | os.PathLike[str], wait: bool = False) -> Update:
    """Reads what is new or changed, and drops the rest. With `wait`, another writer goes first."""
    folder, listing = Path(folder).expanduser(), list_files(sources)
    if not listing.files and not is_index(folder):
        raise InputError(f"{' '.join(map(str, sources))}: there is no file that we can read.")
    with _sole_writer(folder, wait):
        old = Index(folder).files
        states = _states(listing, old)
        read = sum(state.passages < 0 for state in states.values())
        keys = {state.key for state in states.values()}
        if states != old:
            _write(folder, listing, states, {state.key for state in old.values()} - keys)
    files = sum(state.passages > 0 for state in states.values())
    return Update(
        files,
        passages=sum({state.key: state.passages for state in states.values()}.values()),
        read=read,
        dropped=sum(name not in states and state.key not in keys for name, state in old.items()),
        faults=listing.skipped | {name: s.fault for name, s in states.items() if s.fault},
        skipped=len(listing.skipped) + len(states) - files,
    )


def current_index(sources: Sources, cache: Path) -> tuple[Index, Update | None]:
    """An index as it is, or else the sources' own index under `cache`, brought up to date."""
    if any(map(is_index, sources)):
        if len(sources) > 1:
            raise InputError("An index cannot be searched together with other sources.")
        return Index(sources[0]), None
    paths = (os.fsencode(Path(source).expanduser().resolve()) for source in sources)
    folder = cache / hashlib.sha256(b"\0".join(paths)).hexdigest()[:20]
    try:
        update = update_index(sources, folder, wait=True)
    except DamagedIndex:
        logger.warning("The cached index %s was damaged, and is made anew.", folder)
        shutil.rmtree(folder)
        update = update_index(sources, folder, wait=True)
    return Index(folder), update


def open_corpus(sources: Sources, cache: Path) -> Index:
    """As `current_index`, but it warns of skipped files, and refuses an empty corpus."""
    index, update = current_index(sources, cache)
    if update and update.faults:
        for name, fault in list(update.faults.items())[:_MOST_NAMED]:
            logger.warning("%s", printable(f"{name}: {fault}."))
        logger.warning("%s `allennlp mhqa passages` names them all.", update.summary())
    if not index.size:
        raise InputError(
            f"{' '.join(map(str, sources))}: there are no passages. Either no file could be read, "
            "or the first run of `allennlp mhqa index` has not finished."
        )
    return index
