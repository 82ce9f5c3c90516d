"""Checks an index's files before tantivy reads them, since it trusts what it finds."""

import json
import os
import re
import struct
import zlib
from functools import lru_cache
from pathlib import Path

from mhqa_plugin.errors import megabytes_in

DEFAULT_MEGABYTES = 100_000
_SEGMENT_PARTS = ("idx", "pos", "term", "store", "fast", "fieldnorm")
_PLAIN_NAME = re.compile(r"\w[\w.-]*")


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
        left, crc = stream.seek(size - 8 - length), 0
        expected = json.loads(stream.read(length))["crc"]
        stream.seek(0)
        while chunk := stream.read(min(left, 2**20)):
            left, crc = left - len(chunk), zlib.crc32(chunk, crc)
    return crc == expected
