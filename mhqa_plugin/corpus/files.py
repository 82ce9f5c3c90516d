"""Reads the records of one local file."""

import gzip
import io
import json
import sys
import zlib
from collections.abc import Generator
from contextlib import ExitStack
from typing import Any

from mhqa_plugin.corpus.json_stream import json_values
from mhqa_plugin.errors import InputError
from mhqa_plugin.storage.sources import STANDARD_INPUT


def file_values(name: str, path: str) -> Generator[Any, None, None]:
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
