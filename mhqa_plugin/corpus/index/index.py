"""An index on disk, and the few things that retrieval asks of it: ranked search and look-up."""

import json
import math
import os
import posixpath
import re
import struct
from bisect import bisect_left
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from functools import cached_property, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import tantivy
from more_itertools import map_reduce
from tantivy import Occur, Query

from mhqa_plugin.corpus.citation import Citation
from mhqa_plugin.corpus.documents import Passage
from mhqa_plugin.corpus.documents.listing import INDEX_MARK
from mhqa_plugin.corpus.index.scope import Scope
from mhqa_plugin.corpus.index.terms import anchor_key, name_key
from mhqa_plugin.corpus.index.vectors import Vectors
from mhqa_plugin.errors import InputError, first_line, megabytes_in
from mhqa_plugin.storage.checksums import crc32, sha256_of_json
from mhqa_plugin.storage.migrations import IndexUpgrade, check_version

FORMAT_VERSION = 2
# The id of the one entry that is no passage. It lists the files, so both change in one commit.
MANIFEST = "manifest"
# tantivy's list of segments, and one of its items.
META = "meta.json"
Segment = dict[str, Any]
DEFAULT_MEGABYTES = 100_000
# Of a file with many copies, so many are found by their own names.
_MOST_PATHS = 20
_SEGMENT_PARTS = ("idx", "pos", "term", "store", "fast", "fieldnorm")
_SUFFIX = re.compile(r"(?<=[^/])\.[A-Za-z]{2,8}$")
_PLAIN_NAME = re.compile(r"\w[\w.-]*")


class FileState(NamedTuple):
    # Of its passages. Copies share it, and it stays when they move.
    key: str
    # Size, times and inode. While they stay, the file is not opened.
    stamp: str
    passages: int
    # Why it was skipped, or what was left out of it.
    fault: str
    # Of its content and its format.
    digest: str = ""
    # The part of its name that is searched.
    path: str = ""
    # If it includes or refers to other files: their stamps and its own, by name.
    needs: Mapping[str, str] = {}
    # In seconds since 1970.
    read_at: int = 0


def paths_by_key(files: Mapping[str, FileState]) -> dict[str, list[str]]:
    paths = map_reduce(files.values(), lambda state: state.key, lambda state: state.path)
    return {key: own[:_MOST_PATHS] for key, own in paths.items()}


class Entry(NamedTuple):
    # Its file's key, a colon, and its number there.
    id: str
    passage: Passage

    @property
    def file_key(self) -> str:
        return self.id.partition(":")[0]

    @property
    def number(self) -> int:
        return int(self.id.partition(":")[2])


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for name in ("id", "file", "names"):
        builder.add_text_field(name, tokenizer_name="raw", index_option="basic")
    builder.add_text_field("text", tokenizer_name="terms", index_option="freq")
    builder.add_bytes_field("stored", stored=True)
    return builder.build()


SCHEMA = _schema()


class DamagedIndex(InputError):
    pass


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(
            f"{error.filename} cannot be read: {error.strerror}. Its owner can grant that with "
            f"`chmod -R a+rX {folder}`."
        ) from error
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise DamagedIndex(
            f"{folder}: the index cannot be opened ({first_line(error)}). Delete it, and index "
            "again."
        ) from error


@contextmanager
def _lockable(folder: Path) -> Iterator[Path]:
    """tantivy takes a lock even to read. If we may not, it gets links in a folder of our own."""
    lock = folder / ".tantivy-meta.lock"
    if os.access(lock if lock.exists() else folder, os.W_OK):
        yield folder
        return
    with TemporaryDirectory() as links:
        for path in folder.absolute().glob("[!.]*"):
            Path(links, path.name).symlink_to(path)
        yield Path(links)


def _open(folder: Path) -> tuple[tantivy.Searcher, list[Segment]]:
    version = int(json.loads((folder / INDEX_MARK).read_bytes())["version"])
    check_version(f"{folder}: this index", version, FORMAT_VERSION)
    if not (meta := folder / META).exists():
        return tantivy.Index(SCHEMA).searcher(), []
    while True:  # Until no writer has published meanwhile.
        listed = meta.read_bytes()
        try:
            verify(folder)
            with _lockable(folder) as place:
                engine = tantivy.Index(SCHEMA, str(place))
                engine.config_reader("manual")
                searcher = engine.searcher()
            if meta.read_bytes() == listed:
                return searcher, json.loads(listed)["segments"]
        except ValueError:
            if meta.read_bytes() == listed:
                raise


def _term(field: str, value: str) -> Query:
    return Query.term_query(SCHEMA, field, value, "freq" if field == "text" else "basic")


def _page_address(path: str) -> str:
    """A site links to `a/b.md` and to `a/b/index.md` as `a/b/`."""
    stem = _SUFFIX.sub("", posixpath.normpath(f"/{path}".replace("//", "/"))).lower()
    return stem.removesuffix("/index").removesuffix("/readme")


class Index:
    """The passages as they were when it was opened, whatever a writer does meanwhile.

    With `only`, it is as if it held no files but those. With no folder, it is empty.
    """

    def __init__(
        self, folder: str | os.PathLike[str] | None, only: Container[str] | None = None
    ) -> None:
        self.folder = Path(folder or "").expanduser()
        with _reading(self.folder):
            self._searcher, self.segments = (
                _open(self.folder) if folder else (tantivy.Index(SCHEMA).searcher(), [])
            )
            hits = self._searcher.search(_term("id", MANIFEST), 1, count=False).hits
            self.manifest_segment = hits[0][1].segment_ord if hits else -1
            listed = json.loads(self._searcher.doc(hits[0][1])["stored"][0]) if hits else {}
            self._upgrade = IndexUpgrade(listed)
            files = {name: FileState(*state) for name, state in self._upgrade.files.items()}
            sizes = {state.key: state.passages for state in files.values()}
            # tantivy's own list of segments has no checksum.
            if self._searcher.num_docs - len(hits) != sum(sizes.values()):
                raise ValueError("it has other passages than it lists")
        self.files = {name: state for name, state in files.items() if only is None or name in only}
        self._sources = {state.key: name for name, state in reversed(self.files.items())}
        self._hidden = list(sizes.keys() - self._sources.keys())
        # The number of passages, by their file's key.
        self.sizes = {key: sizes[key] for key in self._sources if sizes[key]}
        self.size = sum(self.sizes.values())
        self.num_files = sum(state.passages > 0 for state in self.files.values())
        # Of a `part` that is not whole files.
        self._ids: list[str] | None = None
        self._mask: np.ndarray | None = None
        self.part = lru_cache(16)(self._part)
        self.frequency = lru_cache(2**17)(self._frequency)

    @property
    def is_current(self) -> bool:
        """Whether its files were read as this release reads them."""
        return self._upgrade.is_current

    @cached_property
    def version(self) -> str:
        """Changes with the files' content and names."""
        keys = {name: [state.key, state.passages] for name, state in self.files.items()}
        return sha256_of_json(keys)

    def _part(self, scope: Scope) -> "Index":
        """The same index, with the same statistics, as if it held only what is in the scope."""
        if not any(scope):
            return self
        keys = {state.key for name, state in self.files.items() if scope.has_file(name)}
        keys &= self.sizes.keys()
        if scope.where:
            entries = (entry for key in keys for entry in self.entries_of(key))
            ids = {entry.id for entry in entries if scope.has_fields(entry.passage.fields)}
        else:
            ids = {f"{key}:{number}" for key in keys for number in range(self.sizes[key])}
        ids.intersection_update(ids if self._ids is None else self._ids)
        keys = {own.partition(":")[0] for own in ids}
        part = copy(self)
        part.files = {n: s for n, s in self.files.items() if s.key in keys and scope.has_file(n)}
        part._sources = {state.key: name for name, state in reversed(part.files.items())}
        part._hidden = [*self._hidden, *self.sizes.keys() - keys]
        part._ids = sorted(ids) if scope.where else self._ids
        part.version, part._paths = self.version, self._paths
        part._copies = map_reduce(part.files, lambda name: part.files[name].digest)
        part.vectors, part._mask = self.vectors, self.vectors.mask(ids)
        part.part = lru_cache(16)(part._part)
        return part

    def _frequency(self, term: str) -> int:
        return self._searcher.doc_freq("text", self._upgrade.term(term))

    def rarity(self, term: str) -> float:
        """Inverse document frequency, from 0 to 1."""
        size = max(self.size, 100)
        return max(1 - math.log(max(self.frequency(term), 1)) / math.log(size), 0.02)

    def name_count(self, name: str) -> int:
        """How many passages have this among their names."""
        return self._searcher.doc_freq("names", self._upgrade.term(name))

    def source_of(self, entry: Entry) -> str:
        return self._sources[entry.file_key]

    @cached_property
    def _paths(self) -> dict[str, list[str]]:
        return paths_by_key(self.files)

    def paths_of(self, file_key: str) -> list[str]:
        return self._paths[file_key]

    @cached_property
    def _copies(self) -> dict[str, list[str]]:
        return map_reduce(self.files, lambda name: self.files[name].digest)

    def citation(self, entry: Entry) -> Citation:
        source = self.source_of(entry)
        copies = [name for name in self._copies[self.files[source].digest] if name != source]
        return entry.passage.citation(source, copies)

    def _entry(self, address: tantivy.DocAddress) -> Entry:
        entry_id, values = json.loads(self._searcher.doc(address)["stored"][0])
        source = self._sources.get(entry_id.partition(":")[0], "")
        return Entry(entry_id, Passage(**self._upgrade.passage(values, source)))

    def _addresses_of(self, query: Query) -> list[tantivy.DocAddress]:
        count = self._searcher.search(query, 1).count  # type: ignore[attr-defined]
        return [address for _, address in self._searcher.search(query, count or 1, False).hits]

    def segments_with(self, keys: Iterable[str]) -> set[int]:
        """The numbers of the segments that hold passages of these files."""
        query = Query.term_set_query(SCHEMA, "file", list(keys))
        return {address.segment_ord for address in self._addresses_of(query)}

    def entries_in(self, segments: Container[int]) -> Iterator[Entry]:
        places = (
            (number, doc)
            for number, segment in enumerate(self.segments)
            if number in segments
            for doc in range(segment["max_doc"])
        )
        absent = {(a.segment_ord, a.doc) for a in self._addresses_of(_term("id", MANIFEST))}
        with _reading(self.folder):
            yield from (self._entry(tantivy.DocAddress(*p)) for p in places if p not in absent)

    def _entries(self, query: Query, limit: int) -> list[tuple[Entry, float]]:
        with _reading(self.folder):
            hits = self._searcher.search(query, limit, count=False).hits
            found = [(self._entry(address), score) for score, address in hits]
        return sorted(found, key=lambda pair: (-round(pair[1], 4), pair[0].id))

    def search(
        self, weights: Mapping[str, float], limit: int, required: Iterable[str] = (), name: str = ""
    ) -> list[tuple[Entry, float]]:
        """By BM25, among the passages that have all `required` terms and bear the `name`.

        Queries are built from terms, so no text is ever read as query syntax.
        """
        stored = self._upgrade.term
        clauses = [
            (Occur.Should, Query.boost_query(_term("text", stored(term)), weight))
            for term, weight in weights.items()
        ]
        clauses += [(Occur.Must, _term("text", stored(term))) for term in required]
        clauses += [(Occur.Must, _term("names", stored(name)))] if name else []
        if not clauses:
            return []
        query = Query.boolean_query(clauses)
        limits = (
            [(Occur.MustNot, Query.term_set_query(SCHEMA, "file", self._hidden))]
            if self._hidden
            else []
        )
        if self._ids is not None:
            ids = Query.term_set_query(SCHEMA, "id", self._ids)
            limits.append((Occur.Must, Query.const_score_query(ids, 0)))
        return self._entries(
            Query.boolean_query([(Occur.Must, query), *limits]) if limits else query, limit
        )

    def entries_of(self, file_key: str) -> list[Entry]:
        with _reading(self.folder):
            entries = map(self._entry, self._addresses_of(_term("file", file_key)))
            return sorted(entries, key=lambda entry: entry.number)

    @cached_property
    def vectors(self) -> Vectors:
        stored = Vectors.load(self.folder) if self.size else Vectors("", {})
        return Vectors(stored.model, {k: v for k, v in stored.files.items() if k in self.sizes})

    def nearest(self, vector: np.ndarray, limit: int) -> list[str]:
        return self.vectors.nearest(vector, limit, self._mask)

    def has(self, entry_id: str) -> bool:
        """Whether a passage of one of its files is in this part of the index."""
        if self._ids is None:
            return True
        place = bisect_left(self._ids, entry_id)
        return self._ids[place : place + 1] == [entry_id]

    def get(self, entry_id: str) -> Entry:
        return self._entries(_term("id", entry_id), 1)[0][0]

    @cached_property
    def _addresses(self) -> dict[str, str]:
        """Obsidian links to a page by its name alone, in whichever folder it lies."""
        keys = {_page_address(name): state.key for name, state in self.files.items()}
        return {posixpath.basename(address): key for address, key in reversed(keys.items())} | keys

    def target_of(self, entry: Entry, link: str) -> str:
        """A hyperlink's passage, as one of its names; a file's key alone stands for its start."""
        if "://" in link or link.startswith("mailto:"):
            return ""
        path, _, fragment = unquote(link).partition("#")
        source, path = self.source_of(entry), path.partition("?")[0]
        tries = (posixpath.join(posixpath.dirname(source), path), path) if path else (source,)
        keys = (self._addresses.get(_page_address(address)) for address in tries)
        is_page = entry.passage.record is None
        by_name = self._addresses.get(_page_address(path)[1:]) if is_page else None
        if (key := next(filter(None, keys), by_name)) is None:
            return name_key(link)  # Wikipedia's dump links by title.
        anchor = anchor_key(key, fragment)
        return anchor if self.name_count(anchor) else anchor_key(key, "")


def verify(folder: Path) -> None:
    """Raises a ValueError that says what is wrong. tantivy itself reports a missing file."""
    left = megabytes_in("MHQA_INDEX_MB", DEFAULT_MEGABYTES)
    for entry in os.scandir(folder):
        if entry.is_symlink() or not (entry.is_file() or entry.is_dir()):
            raise ValueError(f"{entry.name} is a link, or no plain file")
    # A writer deletes what this lists.
    managed = folder / ".managed.json"
    if managed.exists() and not all(map(_PLAIN_NAME.fullmatch, json.loads(managed.read_bytes()))):
        raise ValueError("it lists a file outside itself")
    meta = folder / "meta.json"
    for segment in json.loads(meta.read_bytes())["segments"] if meta.exists() else ():
        deletes = [f"{int(segment['deletes']['opstamp'])}.del"] if segment["deletes"] else []
        for part in (*_SEGMENT_PARTS, *deletes):
            path = folder / f"{int(segment['segment_id'].replace('-', ''), 16):032x}.{part}"
            try:
                found = path.stat()
                if (left := left - found.st_size) < 0:
                    raise ValueError("it is larger than MHQA_INDEX_MB allows")
                if not _is_intact(path, found.st_size, found.st_ctime_ns):
                    raise ValueError(f"{path.name} differs from its checksum")
            except FileNotFoundError:  # A writer may just have merged it away.
                continue


@lru_cache(1024)
def _is_intact(path: Path, size: int, _changed: int) -> bool:
    """tantivy ends a file with JSON that has its CRC-32, that JSON's length, and a magic number."""
    with path.open("rb") as stream:
        stream.seek(max(size - 8, 0))
        length, _ = struct.unpack("<II", stream.read().ljust(8))
        if length > min(size - 8, 1000):
            return False
        end = stream.seek(size - 8 - length)
        return json.loads(stream.read(length))["crc"] == crc32(path, 0, end)
