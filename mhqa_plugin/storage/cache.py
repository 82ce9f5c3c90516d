"""The folder that holds all our caches. They have copies of the user's text, so it is private."""

import logging
import os
import stat
from contextlib import suppress
from pathlib import Path

from mhqa_plugin.storage import migrations

logger = logging.getLogger(__name__)

INDEXES, GRAPHS, PREPROCESSING = "indexes", "graphs", "preprocessing.sqlite"
# Public files that the user puts here by hand. We never change or delete them.
CHECKPOINTS = "checkpoints"
# In the header of an SQLite file of results.
APPLICATION_ID = int.from_bytes(b"mhqa")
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


def warn_of_failure(path: Path, error: Exception) -> None:
    logger.warning("Going on without the cache %s: %s. %s", path, error, HOW_TO_MOVE)


def size_of(path: Path) -> int:
    """Of a file or a tree, in bytes."""
    with suppress(FileNotFoundError):
        is_folder = stat.S_ISDIR((found := path.lstat()).st_mode)
        return sum(map(size_of, path.iterdir())) if is_folder else found.st_size
    return 0
