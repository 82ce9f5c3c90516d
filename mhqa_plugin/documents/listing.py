"""Finds the files that a user means by some folders and files."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mhqa_plugin.documents.formats import is_known
from mhqa_plugin.errors import InputError

# The file that marks a folder as an index.
INDEX_MARK = "mhqa-index.json"
# Hidden files, and the locks that Word keeps beside an open document.
_HIDDEN = (".", "~$")


class Listing(NamedTuple):
    # By the name under which each is cited.
    files: dict[str, Path]
    # The reason for each that is not even tried.
    skipped: dict[str, str]


def list_files(sources: Sequence[str | os.PathLike[str]]) -> Listing:
    """A file is named from within its folder or, if there are several sources, as they are."""
    listing = Listing({}, {})
    for source in sources:
        if not os.fspath(source) or not (root := Path(source).expanduser()).exists():
            raise InputError(f"{source}: no such file or folder.")
        if (root / INDEX_MARK).exists():
            raise InputError(f"{source} is an index. Name the files that it was made from.")
        is_alone = len(sources) == 1
        if root.is_dir():
            _add_folder(root.resolve(), Path() if is_alone else Path(source), listing)
        else:
            _add(_printable(Path(root.name if is_alone else source)), root, listing)
    return Listing(dict(sorted(listing.files.items())), listing.skipped)


def _printable(name: Path) -> str:
    return os.fsencode(name.as_posix()).decode(errors="backslashreplace")


def _add(name: str, path: Path, listing: Listing) -> None:
    if not path.is_file():
        listing.skipped[name] = "it is a broken link, or no plain file"
    elif not is_known(path):
        listing.skipped[name] = "its format is not one that we read"
    else:
        listing.files[name] = path


def _leaves(link: Path, root: Path) -> bool:
    parts = Path(os.path.relpath(os.path.realpath(link), root)).parts
    return any(part.startswith(".") for part in parts)


def _add_folder(root: Path, prefix: Path, listing: Listing) -> None:
    def name_of(path: str | Path) -> str:
        return _printable(prefix / Path(path).relative_to(root))

    def unlisted(error: OSError) -> None:
        listing.skipped[name_of(error.filename)] = f"it cannot be opened ({error.strerror})"

    for folder, folders, files in os.walk(root, onerror=unlisted):
        if INDEX_MARK in files:
            folders.clear()
            continue
        folders[:] = [name for name in folders if not name.startswith(_HIDDEN)]
        for name in (*folders, *files):
            path = Path(folder, name)
            if name.startswith(_HIDDEN):
                continue
            if path.is_symlink() and _leaves(path, root):
                listing.skipped[name_of(path)] = "it is a link to a hidden or outside place"
            elif not path.is_dir():
                _add(name_of(path), path, listing)
