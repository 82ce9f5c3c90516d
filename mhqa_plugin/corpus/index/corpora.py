"""Opens a corpus: an index as it is, or folders and files through their index in the cache."""

import hashlib
import json
import logging
import os
import posixpath
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from mhqa_plugin.corpus.documents import Listing, list_files
from mhqa_plugin.corpus.documents.ignoring import DEFAULT_OPTIONS, IgnoreOptions
from mhqa_plugin.corpus.documents.listing import Sources, is_index, require_sources
from mhqa_plugin.corpus.index.embedding import Embedding
from mhqa_plugin.corpus.index.index import DamagedIndex, Index
from mhqa_plugin.corpus.index.indexing import (
    LOCK,
    Update,
    apply_listing,
    drop_outdated,
    sole_writer,
    write_index,
)
from mhqa_plugin.corpus.text import printable
from mhqa_plugin.errors import InputError
from mhqa_plugin.storage import cache as cache_folder
from mhqa_plugin.storage.atomic import write_json

logger = logging.getLogger(__name__)

_SOURCES = "sources.json"
_MOST_NAMED = 10


class CacheEntry(NamedTuple):
    """What the cache keeps of one corpus: its index, and the results of searching it."""

    folder: Path

    @classmethod
    def of(cls, sources: Sources) -> "CacheEntry":
        key = hashlib.sha256(b"\0".join(map(os.fsencode, _resolved(sources)))).hexdigest()[:20]
        return cls(cache_folder.cache_root() / cache_folder.INDEXES / key)

    @property
    def sources(self) -> list[str]:
        """Empty if it does not say."""
        with suppress(OSError, ValueError, TypeError):
            return list(map(str, json.loads((self.folder / _SOURCES).read_bytes())))
        return []

    @property
    def is_orphan(self) -> bool:
        return not (self.sources and all(map(os.path.exists, self.sources)))

    def overlaps(self, sources: Sources) -> bool:
        """One that does not say what it holds may hold anything."""
        pairs = ((Path(own), other) for own in self.sources for other in _resolved(sources))
        return not self.sources or any(a.is_relative_to(b) or b.is_relative_to(a) for a, b in pairs)

    def claim(self, sources: Sources) -> None:
        if self.sources != (paths := list(map(str, _resolved(sources)))):
            write_json(paths, self.folder / _SOURCES)

    def results_file(self, index: Index) -> Path:
        """Results quote the corpus, so those for any other state of it are deleted."""
        current = self.folder / f"results-{index.version[:16]}.sqlite"
        for path in self.folder.glob("results-*"):
            if not path.name.startswith(current.name):
                path.unlink(missing_ok=True)
        return current

    def delete(self, wait: bool = False) -> None:
        with sole_writer(self.folder, wait):
            self.clear()
        shutil.rmtree(self.folder, ignore_errors=True)

    def clear(self) -> None:
        for path in self.folder.iterdir():
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            elif path.name != LOCK:
                path.unlink()


@dataclass(frozen=True)
class Snapshot:
    """A corpus as it is now."""

    index: Index
    # Empty for a corpus that is an index.
    listing: Listing
    update: Update | None = None
    # Why the index is not up to date, if it is not.
    failure: str = ""


def _resolved(sources: Sources) -> list[Path]:
    return [Path(source).expanduser().resolve() for source in sources]


def cache_entries() -> Iterator[CacheEntry]:
    folders = sorted((cache_folder.cache_root() / cache_folder.INDEXES).glob("*"))
    return (CacheEntry(path) for path in folders if re.fullmatch("[0-9a-f]{20}", path.name))


def _adopt_orphan(entry: CacheEntry, listing: Listing) -> None:
    """A folder that was renamed or moved takes its index along, and so is not read again."""
    names, shared = set(map(posixpath.basename, listing.files)), {}
    for other in cache_entries():
        with suppress(InputError, OSError):
            if other.is_orphan:
                files = map(posixpath.basename, Index(other.folder).files)
                shared[other] = len(names.intersection(files))
    if any(shared.values()):
        best = max(shared, key=shared.__getitem__)
        with suppress(InputError, OSError), sole_writer(best.folder, wait=False):
            best.folder.rename(entry.folder)


def _tidy_others(own: CacheEntry, sources: Sources, is_changed: bool) -> None:
    """Text that has left the sources also leaves the other entries that hold them."""
    for other in cache_entries():
        with suppress(InputError, OSError):  # It is in use, and its own update will do this.
            if other != own and other.is_orphan:
                other.delete()
            elif other != own and is_changed and other.overlaps(sources) and is_index(other.folder):
                with sole_writer(other.folder, wait=False):
                    if drop_outdated(list_files(other.sources), Index(other.folder)):
                        other.results_file(Index(other.folder))


def _update_in_cache(sources: Sources, listing: Listing, embedding: Embedding | None) -> Update:
    (cache_folder.private_cache() / cache_folder.INDEXES).mkdir(0o700, exist_ok=True)
    if not (entry := CacheEntry.of(sources)).folder.exists():
        _adopt_orphan(entry, listing)
    entry.folder.mkdir(0o700, exist_ok=True)
    with sole_writer(entry.folder, wait=True):
        try:
            entry.claim(sources)
            update = apply_listing(listing, entry.folder, True, embedding)
        except DamagedIndex:
            logger.warning("The cached index %s was damaged, and is made anew.", entry.folder)
            entry.clear()
            entry.claim(sources)
            update = apply_listing(listing, entry.folder, True, embedding)
        entry.results_file(update.index)
    _tidy_others(entry, sources, update.is_changed)
    cache_folder.private_cache()
    return update


def snapshot(
    sources: Sources, options: IgnoreOptions = DEFAULT_OPTIONS, embedding: Embedding | None = None
) -> Snapshot:
    """A missing source counts as empty.

    If the cache cannot be written, its last good index is used, without the files that have gone.
    """
    if any(map(is_index, sources)):
        if len(sources) > 1:
            raise InputError("An index cannot be searched together with other sources.")
        if options.exclude or not options.ignore:
            raise InputError(f"{sources[0]} is an index. Give ignore options to `mhqa index`.")
        with suppress(OSError):
            cache_folder.make_private(cache_folder.cache_root().resolve())
        return Snapshot(Index(sources[0]), Listing())
    listing = list_files(sources, options)
    try:
        update = _update_in_cache(sources, listing, embedding)
        return Snapshot(update.index, listing, update)
    except OSError as error:
        failure = (
            f"The cache {cache_folder.cache_root()} could not be written: {error.strerror}. "
            f"{cache_folder.HOW_TO_MOVE}"
        )
        folder = CacheEntry.of(sources).folder
        if not (is_index(folder) and (index := Index(folder, only=listing.files)).size):
            raise InputError(failure) from error
        return Snapshot(index, listing, failure=failure)


def open_corpus(
    sources: Sources, options: IgnoreOptions = DEFAULT_OPTIONS, embedding: Embedding | None = None
) -> Index:
    """Refuses a missing source or an empty corpus, and warns of what was left out."""
    require_sources(sources)
    now = snapshot(sources, options, embedding)
    index, listing, update = now.index, now.listing, now.update
    if now.failure:
        logger.warning("%s Recent edits may not show.", now.failure)
    if update and (update.faults or listing.ignored):
        for name, fault in list(update.faults.items())[:_MOST_NAMED]:
            logger.warning("%s", printable(f"{name}: {fault}."))
        logger.warning("%s `allennlp mhqa passages` names them all.", update.summary())
    if not index.size:
        cause = "no file could be read" if update else "`allennlp mhqa index` has not finished"
        hint = " Some are ignored; see --no-ignore." if listing.ignored else ""
        raise InputError(f"{' '.join(map(str, sources))}: there are no passages, as {cause}.{hint}")
    return index


def results_file(sources: Sources, index: Index) -> Path:
    """Where to cache what is computed from a corpus, so that it goes when that changes."""
    entry = CacheEntry.of(sources)
    with suppress(OSError):  # The cache of results will report it.
        cache_folder.private_cache()
        entry.claim(sources)
    return entry.results_file(index)


def update_index(
    sources: Sources,
    folder: str | os.PathLike[str],
    options: IgnoreOptions = DEFAULT_OPTIONS,
    embedding: Embedding | None = None,
) -> Update:
    """Writes or updates an index outside the cache."""
    require_sources(sources)
    update = write_index(list_files(sources, options), Path(folder).expanduser(), embedding)
    with suppress(OSError):
        (entry := CacheEntry.of([folder])).results_file(update.index)
        _tidy_others(entry, sources, update.is_changed)
    return update
