"""Unpacks a model.tar.gz that may be damaged, or made to do harm."""

import gzip
import os
import tarfile
import zlib
from collections.abc import Iterator
from pathlib import PureWindowsPath

from mhqa_plugin.errors import InputError, megabytes_in

DEFAULT_MEGABYTES = 20_000
MAX_MEMBERS = 10_000
# A tar file ends in a few blocks of zeros.
_MAX_PADDING = 2**20


def size_limit() -> int:
    """Of a model's files together, in bytes."""
    return megabytes_in("MHQA_ARCHIVE_MB", DEFAULT_MEGABYTES)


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
