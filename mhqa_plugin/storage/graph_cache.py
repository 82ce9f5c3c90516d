"""Keeps ONNX models on disk, each in a folder with its checksums."""

import json
import logging
import os
import re
import shutil
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from mhqa_plugin.errors import megabytes_in
from mhqa_plugin.storage import cache
from mhqa_plugin.storage.atomic import new_folder
from mhqa_plugin.storage.checksums import crc32

logger = logging.getLogger(__name__)

DEFAULT_MEGABYTES = 3000
SHAPE = "shape.json"
_SUMS = "checksums.json"
_BLOCK = 2**25
_LONGEST_WRITE = 3600


def _checksums(folder: Path) -> dict[str, list[int]]:
    """CRC-32 on every core, since each start reads hundreds of megabytes for it."""
    with ThreadPoolExecutor() as pool:
        starts = {path: range(0, path.stat().st_size, _BLOCK) for path in folder.iterdir()}
        starts.pop(folder / _SUMS, None)
        return {p.name: [*pool.map(partial(crc32, p, length=_BLOCK), starts[p])] for p in starts}


def entry(key: str) -> Path:
    return cache.cache_root() / cache.GRAPHS / key


def entries() -> list[Path]:
    """With the drafts of processes that were killed."""
    paths = sorted((cache.cache_root() / cache.GRAPHS).glob("*"))
    return [path for path in paths if re.fullmatch(r"[0-9a-f]{24}|tmp\w{8}", path.name)]


def label_of(folder: Path) -> str:
    with suppress(OSError, ValueError, LookupError):
        shape = json.loads((folder / SHAPE).read_bytes())
        return f"{shape[0]}{', int8' if shape[-1] else ''}"
    return "unfinished"


def is_stored(folder: Path) -> bool:
    """A damaged one is removed."""
    with suppress(OSError):  # `storing` reports it, if there is anything to store.
        cache.private_cache()
    if not os.path.isdir(folder):
        return False
    with suppress(OSError, ValueError):
        if json.loads((folder / _SUMS).read_bytes()) == _checksums(folder):
            with suppress(OSError):
                (folder / _SUMS).touch()
            return True
    logger.warning("The cached ONNX model %s was damaged, and is made anew.", folder)
    shutil.rmtree(folder, ignore_errors=True)
    return False


def _trim(root: Path, left: int) -> None:
    """Drops those that were used longest ago. A model that is running keeps its open files."""
    with suppress(OSError):
        for draft in root.glob("*/draft"):  # Of a process that was killed.
            if draft.stat().st_mtime < time.time() - _LONGEST_WRITE:
                shutil.rmtree(draft.parent, ignore_errors=True)
        for sums in sorted(root.glob(f"*/{_SUMS}"), key=lambda path: -path.stat().st_mtime):
            if (left := left - sum(path.stat().st_size for path in sums.parent.iterdir())) < 0:
                shutil.rmtree(sums.parent, ignore_errors=True)


@contextmanager
def storing(folder: Path, write: Callable[[Path], None]) -> Iterator[Path]:
    """Yields what `write` made, and keeps it as `folder` if the cache can take it."""
    limit = megabytes_in("MHQA_GRAPHS_MB", DEFAULT_MEGABYTES)
    with ExitStack() as stack:
        try:
            (cache.private_cache() / cache.GRAPHS).mkdir(0o700, exist_ok=True)
            with new_folder(written := folder, scratch=folder.parent) as draft:
                write(draft)
                (draft / _SUMS).write_text(json.dumps(_checksums(draft)))
                cache.make_private(draft)
        except OSError as error:
            cache.warn_of_failure(folder.parent, error)
            write(written := Path(stack.enter_context(TemporaryDirectory())))
        yield written
    _trim(folder.parent, limit)
