"""The cache: its folder, and the ONNX models and results of preprocessing that it keeps.

It has copies of the user's text, so it is private. Each corpus's index lies there too.
"""

import hashlib
import json
import logging
import operator
import os
import re
import shutil
import sqlite3
import stat
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from mhqa_plugin.errors import megabytes_in
from mhqa_plugin.storage import migrations
from mhqa_plugin.storage.atomic import new_folder
from mhqa_plugin.storage.checksums import crc32, sha256_of_code, sha256_of_json

logger = logging.getLogger(__name__)

Item = TypeVar("Item")

INDEXES, ONNX_MODELS, PREPROCESSING = "indexes", "graphs", "preprocessing.sqlite"
# Public files that the user puts here by hand. We never change or delete them.
CHECKPOINTS = "checkpoints"
# In the header of an SQLite file of results.
APPLICATION_ID = int.from_bytes(b"mhqa")
ONNX_MEGABYTES, RESULT_MEGABYTES = 3000, 1000
SHAPE, _SUMS = "shape.json", "checksums.json"
_BLOCK, _LONGEST_WRITE = 2**25, 3600
# So many bytes of a checksum precede each result.
_SUM = 8
HOW_TO_MOVE = "To keep the cache elsewhere, set ALLENNLP_CACHE_ROOT to a folder that you can write."


def cache_root() -> Path:
    """Inside AllenNLP's own, which is slow to ask for."""
    return Path(os.environ.get("ALLENNLP_CACHE_ROOT") or Path.home() / ".allennlp", "mhqa")


def make_private(path: Path) -> None:
    """Takes all rights from group and others, in a whole tree. Follows no link."""
    with suppress(FileNotFoundError):  # Another process may delete as we go.
        if not stat.S_ISLNK(mode := path.lstat().st_mode) and mode & 0o077:
            path.chmod(mode & 0o700)
        if stat.S_ISDIR(mode) and path.name != CHECKPOINTS:
            for child in path.iterdir():
                make_private(child)


def private_cache() -> Path:
    """Creates the folder, or makes what is there private. Raises OSError where it cannot."""
    cache_root().mkdir(0o700, parents=True, exist_ok=True)
    make_private(cache_root().resolve())
    migrations.drop_old_results(cache_root() / PREPROCESSING, APPLICATION_ID)
    return cache_root()


def _warn_of_failure(path: Path, error: Exception) -> None:
    logger.warning("Going on without the cache %s: %s. %s", path, error, HOW_TO_MOVE)


def size_of(path: Path) -> int:
    """Of a file or a tree, in bytes."""
    with suppress(FileNotFoundError):
        is_folder = stat.S_ISDIR((found := path.lstat()).st_mode)
        return sum(map(size_of, path.iterdir())) if is_folder else found.st_size
    return 0


def _block_checksums(folder: Path) -> dict[str, list[int]]:
    """CRC-32 on every core, since each start reads hundreds of megabytes for it."""
    with ThreadPoolExecutor() as pool:
        starts = {path: range(0, path.stat().st_size, _BLOCK) for path in folder.iterdir()}
        starts.pop(folder / _SUMS, None)
        return {p.name: [*pool.map(partial(crc32, p, length=_BLOCK), starts[p])] for p in starts}


def onnx_entry(key: str) -> Path:
    return cache_root() / ONNX_MODELS / key


def onnx_entries() -> list[Path]:
    """With the drafts of processes that were killed."""
    paths = sorted((cache_root() / ONNX_MODELS).glob("*"))
    return [path for path in paths if re.fullmatch(r"[0-9a-f]{24}|tmp\w{8}", path.name)]


def onnx_label(folder: Path) -> str:
    with suppress(OSError, ValueError, LookupError):
        shape = json.loads((folder / SHAPE).read_bytes())
        return f"{shape[0]}{', int8' if shape[-1] else ''}"
    return "unfinished"


def has_onnx(folder: Path) -> bool:
    """A damaged one is removed."""
    with suppress(OSError):  # `storing_onnx` reports it, if there is anything to store.
        private_cache()
    if not os.path.isdir(folder):
        return False
    with suppress(OSError, ValueError):
        if json.loads((folder / _SUMS).read_bytes()) == _block_checksums(folder):
            with suppress(OSError):
                (folder / _SUMS).touch()
            return True
    logger.warning("The cached ONNX model %s was damaged, and is made anew.", folder)
    shutil.rmtree(folder, ignore_errors=True)
    return False


def _trim_onnx(root: Path, left: int) -> None:
    """Drops those that were used longest ago. A model that is running keeps its open files."""
    with suppress(OSError):
        for draft in root.glob("*/draft"):  # Of a process that was killed.
            if draft.stat().st_mtime < time.time() - _LONGEST_WRITE:
                shutil.rmtree(draft.parent, ignore_errors=True)
        for sums in sorted(root.glob(f"*/{_SUMS}"), key=lambda path: -path.stat().st_mtime):
            if (left := left - sum(path.stat().st_size for path in sums.parent.iterdir())) < 0:
                shutil.rmtree(sums.parent, ignore_errors=True)


@contextmanager
def storing_onnx(folder: Path, write: Callable[[Path], None]) -> Iterator[Path]:
    """Yields what `write` made, and keeps it as `folder` if the cache can take it."""
    limit = megabytes_in("MHQA_GRAPHS_MB", ONNX_MEGABYTES)
    with ExitStack() as stack:
        try:
            (private_cache() / ONNX_MODELS).mkdir(0o700, exist_ok=True)
            with new_folder(written := folder, scratch=folder.parent) as draft:
                write(draft)
                (draft / _SUMS).write_text(json.dumps(_block_checksums(draft)))
                make_private(draft)
        except OSError as error:
            _warn_of_failure(folder.parent, error)
            write(written := Path(stack.enter_context(TemporaryDirectory())))
        yield written
    _trim_onnx(folder.parent, limit)


def _checksum(key: bytes, value: bytes) -> bytes:
    return hashlib.sha256(key + value).digest()[:_SUM]


def _is_intact(key: Any, value: Any) -> bool:
    are_bytes = isinstance(key, bytes) and isinstance(value, bytes)
    return are_bytes and value[:_SUM] == _checksum(key, value[_SUM:])


def _trim_results(database: sqlite3.Connection, limit: int) -> None:
    """Drops the oldest results, down to three quarters of the limit so that this is seldom done."""
    sizes = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    while (size := database.execute(sizes).fetchone()[0]) > limit:
        (count,) = database.execute("SELECT count(*) FROM results").fetchone()
        with database:
            database.execute(
                "DELETE FROM results WHERE rowid IN "
                "(SELECT rowid FROM results ORDER BY rowid LIMIT ?)",
                [count - int(count * 0.75 * limit / size)],
            )
        database.execute("VACUUM")
        if not count:
            return


class ResultCache:
    """Stores JSON, in one SQLite file that processes can share. It is off outside `kept_in`.

    A component takes part through a property `cache_key`, JSON for all that its results depend on.
    That is not inherited, since a subclass may have settings of its own. The file is held to
    $MHQA_CACHE_MB.
    """

    def __init__(self) -> None:
        self._path: Path | None = None
        self._limit, self._is_private = 0, False

    @contextmanager
    def kept_in(self, path: Path | None) -> Iterator[None]:
        self._limit = megabytes_in("MHQA_CACHE_MB", RESULT_MEGABYTES) if path else 0
        self._path, self._is_private = path if self._limit else None, False
        try:
            yield
        finally:
            self._path = None

    def results(
        self,
        component: Any,
        compute: Callable[[Sequence[Item]], Sequence[Any]],
        items: Sequence[Item],
        content: Callable[[Item], Any] = lambda item: item,
    ) -> Sequence[Any]:
        """`compute(items)`, run for the new ones alone. Tuples may come back as lists."""
        kind = type(component)
        if self._path is None or "cache_key" not in vars(kind):
            return compute(items)
        settings = [sha256_of_code(), kind.__module__, kind.__qualname__, component.cache_key]
        keys = [bytes.fromhex(sha256_of_json([settings, content(item)])) for item in items]
        rows = self._execute(
            "SELECT key, CAST(value AS BLOB) FROM results WHERE key = ?", zip(keys)
        )
        found = {key: value[_SUM:] for key, value in rows if _is_intact(key, value)}
        if len(found) < len(dict(rows)):
            logger.warning("The cache %s had damaged results, which are made anew.", self._path)
        if missing := {k: item for k, item in zip(keys, items, strict=True) if k not in found}:
            # A component may count in NumPy's or torch's integers.
            texts = (json.dumps(r, default=operator.index) for r in compute([*missing.values()]))
            new = dict(zip(missing, map(str.encode, texts), strict=True))
            summed = ((key, _checksum(key, value) + value) for key, value in new.items())
            self._execute("INSERT OR REPLACE INTO results VALUES (?, ?)", summed)
            found |= new
        return [json.loads(found[key]) for key in keys]

    def _execute(self, statement: str, rows: Iterable[tuple[Any, ...]]) -> list[Any]:
        """Connects each time, since a connection cannot cross a fork."""
        if self._path is None:
            return []
        try:
            if not self._is_private:
                self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
                self._path.touch(0o600)
                private_cache()
                self._is_private = True
            with closing(sqlite3.connect(self._path, timeout=60)) as database:
                database.execute("PRAGMA synchronous = OFF")
                if not database.execute("PRAGMA application_id").fetchone()[0]:
                    database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                database.execute(
                    "CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, value BLOB)"
                )
                with database:
                    results = [found for row in rows for found in database.execute(statement, row)]
                _trim_results(database, self._limit)
                return results
        except (OSError, UnicodeError, sqlite3.Error) as error:
            _warn_of_failure(self._path, error)
            self._path = None
            return []
