"""Checksums of files and values, and the list of them that a saved folder has."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any

from mhqa_plugin.errors import InputError
from mhqa_plugin.storage.atomic import write_json

FILE = "checksums.json"


def sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def sha256_of_json(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def sha256_of_files(paths: Iterable[Path]) -> str:
    """Depends on their contents alone, not on their names or order."""
    return sha256_of_json(sorted(map(sha256, filter(Path.is_file, paths))))


@cache
def sha256_of_code() -> str:
    return sha256_of_files(Path(__file__).parents[1].rglob("*.py"))


def crc32(path: Path, start: int, length: int) -> int:
    crc = 0
    with path.open("rb") as stream:
        stream.seek(start)
        while chunk := stream.read(min(length, 2**18)):
            length, crc = length - len(chunk), zlib.crc32(chunk, crc)
    return crc


def verify_torch_file(path: Path) -> None:
    """`torch.save` writes a zip file, whose checksums `torch.load` does not read."""
    if zipfile.is_zipfile(path):
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
            if archive.testzip() is None:
                return
        raise InputError(f"{path} is damaged: it differs from its checksum.")


def write_checksums(folder: Path) -> None:
    files = sorted(filter(Path.is_file, folder.rglob("*")))
    write_json({path.relative_to(folder).as_posix(): sha256(path) for path in files}, folder / FILE)


def listed_files(folder: Path) -> dict[str, str]:
    try:
        sums = dict(json.loads((folder / FILE).read_bytes()))
    except (FileNotFoundError, TypeError, ValueError) as error:
        raise InputError(f"{folder / FILE} is missing or damaged.") from error
    for name in sums:
        path = PureWindowsPath(name)  # It splits at either slash.
        if path.anchor or ".." in path.parts:
            raise InputError(f"{folder / FILE} names {name!r}, which lies outside the folder.")
    return sums


def verified_files(folder: Path) -> list[str]:
    sums = listed_files(folder)
    for name, expected in sums.items():
        if not (folder / name).is_file() or sha256(folder / name) != expected:
            raise InputError(f"{folder / name} is missing, or has changed since it was saved.")
    return list(sums)
