"""The list of a saved folder's files, each with its SHA-256."""

import hashlib
import json
from pathlib import Path, PureWindowsPath

from mhqa_plugin.errors import InputError

FILE = "checksums.json"


def sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def write_checksums(folder: Path) -> None:
    files = sorted(filter(Path.is_file, folder.rglob("*")))
    sums = {path.relative_to(folder).as_posix(): sha256(path) for path in files}
    (folder / FILE).write_text(json.dumps(sums, indent=1) + "\n", newline="\n")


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
