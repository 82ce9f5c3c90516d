"""Keeps the results of costly preprocessing on disk, by the content and settings they came from."""

import hashlib
import json
import logging
import operator
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from mhqa_plugin.errors import megabytes_in
from mhqa_plugin.storage.cache import APPLICATION_ID, private_cache, warn_of_failure
from mhqa_plugin.storage.checksums import sha256_of_code, sha256_of_json

logger = logging.getLogger(__name__)

Item = TypeVar("Item")

DEFAULT_MEGABYTES = 1000
# So many bytes of a checksum precede each value.
_SUM = 8


def _checksum(key: bytes, value: bytes) -> bytes:
    return hashlib.sha256(key + value).digest()[:_SUM]


def _is_intact(key: Any, value: Any) -> bool:
    are_bytes = isinstance(key, bytes) and isinstance(value, bytes)
    return are_bytes and value[:_SUM] == _checksum(key, value[_SUM:])


def _as_json(result: Any) -> bytes:
    """A component may count in NumPy's or torch's integers."""
    return json.dumps(result, default=operator.index).encode()


def _trim(database: sqlite3.Connection, limit: int) -> None:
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
        self._limit = megabytes_in("MHQA_CACHE_MB", DEFAULT_MEGABYTES) if path else 0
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
            new = dict(zip(missing, map(_as_json, compute([*missing.values()])), strict=True))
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
                _trim(database, self._limit)
                return results
        except (OSError, UnicodeError, sqlite3.Error) as error:
            warn_of_failure(self._path, error)
            self._path = None
            return []
