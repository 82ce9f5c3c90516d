"""A model is data: its config brings in no code, and its archive reaches no other file."""

import gzip
import json
import os
import sys
import tarfile
import zlib
from collections.abc import Iterator
from pathlib import PureWindowsPath
from typing import Any

from mhqa_plugin.errors import InputError, megabytes_in

MAX_CONFIG_BYTES = 10**7
_BRING_CODE = ("trust_remote_code", "use_kernels", "kernel_config", "quantization_config")
# Kept for the process's life, since commands build more from a config after the model has loaded.
_NAMED_BY_MODELS: set[str] = set()
ARCHIVE_MEGABYTES = 20_000
MAX_MEMBERS = 10_000
# A tar file ends in a few blocks of zeros.
_MAX_PADDING = 2**20


def _entries(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    yield key, value
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _entries(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _entries(item, key)


def strings_in(config: Any) -> set[str]:
    return {value for _, value in _entries(config) if isinstance(value, str)}


def checked_config(text: bytes, model: object) -> dict[str, Any]:
    """AllenNLP would take it as jsonnet, which can read any file."""
    try:
        config = json.loads(text)
        entries = list(_entries(config))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{model} is not a usable model: a config is not plain JSON.") from error
    if not isinstance(config, dict):
        raise InputError(f"{model} is not a usable model: a config is not an object.")
    for key, value in entries:
        if key == "_pretrained" or value == "from_archive":
            raise InputError(f"{model} is refused: its config would open another archive.")
        # transformers takes an implementation with a slash as a kernel to fetch from the hub.
        fetches_a_kernel = "_implementation" in key and "/" in str(value)
        if fetches_a_kernel or (key in _BRING_CODE and value):
            raise InputError(f"{model} is refused: its {key} asks for code of its author's choice.")
    _NAMED_BY_MODELS.update(name for name in strings_in(config) if "." in name)
    return config


def check_class_name(name: str, base: type) -> None:
    """For a name that is not registered, which AllenNLP would import and call."""
    if name in _NAMED_BY_MODELS:
        module, _, member = name.rpartition(".")
        found = getattr(sys.modules.get(module), "__dict__", {}).get(member)
        if not (isinstance(found, type) and issubclass(found, base)):
            raise InputError(
                f"The model's config names {name!r}, which is no {base.__name__} that has been "
                "imported. If you trust its package, name that with --include-package."
            )


def size_limit() -> int:
    """Of a model's files together, in bytes."""
    return megabytes_in("MHQA_ARCHIVE_MB", ARCHIVE_MEGABYTES)


def plain_members(archive: tarfile.TarFile) -> Iterator[tarfile.TarInfo]:
    """Each is checked from its header, before its content is read."""
    left = size_limit()
    for number, member in enumerate(archive, 1):
        path = PureWindowsPath(member.name)  # It splits at either slash.
        if path.anchor or ".." in path.parts or not (member.isfile() or member.isdir()):
            raise tarfile.TarError(f"{member.name!r} is a link, or lies outside the destination")
        if (left := left - member.size) < 0:
            raise tarfile.TarError("it unpacks to more than MHQA_ARCHIVE_MB allows")
        if number > MAX_MEMBERS:
            raise tarfile.TarError(f"it has more than {MAX_MEMBERS} files")
        yield member


def unpack(path: str | os.PathLike[str], folder: str) -> None:
    try:
        with gzip.open(path) as stream, tarfile.open(fileobj=stream, mode="r:") as archive:
            # Python 3.11 has extraction filters only from 3.11.4 on.
            archive.extraction_filter = getattr(tarfile, "data_filter", None)
            archive.extractall(folder, plain_members(archive))
            # gzip compares its checksum only at the very end, which tarfile never reads.
            if len(stream.read(_MAX_PADDING + 1)) > _MAX_PADDING:
                raise tarfile.TarError("it goes on after its last file")
    except (tarfile.TarError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a usable model archive: {error}.") from error
