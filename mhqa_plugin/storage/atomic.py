"""Writes a file or a folder whole or not at all."""

import errno
import gzip
import json
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TextIO

_STREAMS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")


def is_stream(path: str | os.PathLike[str]) -> bool:
    """/dev/stdout looks like a plain file when it is redirected to one."""
    is_special = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    return is_special or os.fspath(path).startswith(_STREAMS)


@contextmanager
def draft_of(path: str | os.PathLike[str], like: Path | None = None) -> Iterator[Path]:
    """Yields a file to write, which takes the place of `path` if the block ends without an error.

    It has the permissions of `like`, or of the file that it replaces, or else the umask's.
    """
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        if target.exists() and not os.access(target, os.W_OK) and like is None:
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        draft.touch()
        if (like := like or target).exists():
            shutil.copymode(like, draft)
        yield draft
        with draft.open("ab") as stream:
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        if error.errno and str(error.filename or draft) == str(draft):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise
    finally:
        if draft.exists():
            draft.unlink()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[TextIO]:
    """Opens a draft of `path` for text, which is gzipped if the name ends in `.gz`."""
    if is_stream(path):
        with open(path, "a", encoding="utf-8") as device:
            yield device
        return
    opener: Any = gzip.open if Path(path).suffix == ".gz" else open
    with draft_of(path) as draft, opener(draft, "wt", encoding="utf-8", newline="\n") as stream:
        yield stream


@contextmanager
def new_folder(target: Path, scratch: Path) -> Iterator[Path]:
    """Yields a folder to fill, which then becomes `target`, unless another process was first."""
    with TemporaryDirectory(dir=scratch) as holder:
        (draft := Path(holder, "draft")).mkdir()
        yield draft
        try:
            draft.rename(target)
        except OSError:
            if not target.is_dir():
                raise


def write_json(value: Any, path: str | os.PathLike[str] | None = None, indent: Any = 2) -> None:
    """Without a `path`, to standard output."""
    with nullcontext(sys.stdout) if path is None else replacing(path) as stream:
        print(json.dumps(value, indent=indent), file=stream)
