"""Reads the records of one local file, and writes output files without risk to the old ones."""

import gzip
import io
import json
import os
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TextIO

from mhqa_plugin.corpus.json_stream import json_values
from mhqa_plugin.corpus.sources import STANDARD_INPUT, local_files
from mhqa_plugin.errors import InputError

_STREAMS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")


def file_values(name: str, path: str) -> Iterator[Any]:
    """Stream a JSON or parquet file, gzipped or not. A bad record comes as a RecordError."""
    try:
        with ExitStack() as stack:
            stream: Any = sys.stdin.buffer if path == STANDARD_INPUT else None
            stream = stream or stack.enter_context(open(path, "rb"))
            # By content, since standard input and cached downloads have no suffix.
            if stream.peek(4).startswith(b"\x1f\x8b"):
                stream = stack.enter_context(gzip.open(stream))
            head = stream.peek(4)[:4]
            if head == b"PAR1":
                from mhqa_plugin.corpus.parquet import parquet_rows  # pyarrow is slow to import.

                yield from parquet_rows(name, stream)
            elif head == b"PK\x03\x04":
                raise InputError(
                    f"{name}: this is a zip file or a spreadsheet. Records are read from JSON, "
                    "JSON Lines or parquet; see docs/data.md."
                )
            else:
                # Undecodable bytes survive as surrogates, and fail only their own record.
                text = io.TextIOWrapper(stream, json.detect_encoding(head), "surrogateescape")
                yield from json_values(text, name)
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        raise InputError(f"{name}: cannot be read: {error}.") from error


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[TextIO]:
    """Open `path` for writing. It changes only if the block ends without an error."""
    target = Path(path)
    # /dev/stdout looks like a plain file when it is redirected to one.
    if str(target).startswith(_STREAMS) or (target.exists() and not target.is_file()):
        with target.open("a", encoding="utf-8") as device:
            yield device
        return
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        opener: Any = gzip.open if target.suffix == ".gz" else open
        with opener(draft, "wt", encoding="utf-8") as stream:
            yield stream
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def refuse_overwriting(output: str | None, *inputs: str) -> None:
    if output and Path(output).is_file():
        for name in inputs:
            # Standard input may be a file that the shell has redirected.
            paths = local_files("/dev/stdin" if name == STANDARD_INPUT else name)
            if any(Path(output).samefile(path) for path in paths):
                raise InputError(f"{output} is also an input. Name another output file.")
