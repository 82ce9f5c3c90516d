"""Turns what a user names (a path, pattern, folder, hub path, URL or list) into local files."""

import glob
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote

from mhqa_plugin.errors import InputError, first_line

_Files = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
# A mixture gives each of its data sets a name.
Source = _Files | Mapping[str, _Files]
STANDARD_INPUT = "-"
HUB_PREFIX = "hf://datasets/"
# A revision's slashes are written %2F, except in the hub's own `refs/convert/x` and `refs/pr/1`.
_HUB_PATH = re.compile(r"([^/@]+/[^/@]+)(?:@(refs/(?:convert|pr)/[^/]+|[^/]*))?/(.+)")
_SUFFIXES = (".json", ".jsonl", ".ndjson", ".gz", ".parquet")


def resolve(source: Source) -> list[tuple[str, str]]:
    """Each file's name for messages and its local path. Fails before anything is read."""
    if not isinstance(source, str | os.PathLike):
        parts = source.values() if isinstance(source, Mapping) else source
        return [file for part in parts for file in resolve(part)]
    name = os.fspath(source)
    if name == STANDARD_INPUT:
        return [("standard input", name)]
    if name.startswith((HUB_PREFIX, "http://", "https://")):
        return [(name, _download(name))]
    if paths := local_files(name):
        return [(path, path) for path in paths]
    cause = "the folder has no data files" if Path(name).is_dir() else "no such file"
    raise InputError(f"{name}: {cause}.")


def local_files(name: str) -> list[str]:
    path = Path(name).expanduser()
    if path.is_dir():
        return sorted(str(p) for p in path.iterdir() if p.suffix in _SUFFIXES and p.name[0] != ".")
    return [str(path)] if path.exists() else sorted(glob.glob(str(path)))


def _download(name: str) -> str:
    try:
        if not name.startswith(HUB_PREFIX):
            from cached_path import cached_path

            return str(cached_path(name, quiet=True))
        from huggingface_hub import hf_hub_download

        if not (parts := _HUB_PATH.fullmatch(name.removeprefix(HUB_PREFIX))):
            raise ValueError("it names no file")
        repository, revision, filename = parts.groups("")
        return hf_hub_download(
            repository, filename, repo_type="dataset", revision=unquote(revision) or None
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"{name}: cannot be fetched ({first_line(error)}). A hub path has the form "
            f"{HUB_PREFIX}OWNER/NAME[@REVISION]/FILE; a local copy works too."
        ) from error
