"""Finds the files that a user means by some folders and files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from mhqa_plugin.corpus.documents.formats import is_json, why_not_read
from mhqa_plugin.corpus.documents.ignoring import (
    DEFAULT_OPTIONS,
    DEPENDENCIES,
    IgnoreOptions,
    Rules,
    is_excluded_file,
)
from mhqa_plugin.corpus.documents.source import Folder, Source
from mhqa_plugin.errors import InputError

Sources = Sequence[str | os.PathLike[str]]

# The file that marks a folder as an index.
INDEX_MARK = "mhqa-index.json"
# Hidden files, and the locks that Word keeps beside an open document.
HIDDEN = (".", "~$")


@dataclass
class Listing:
    """Files and folders go by the names under which they are cited."""

    files: dict[str, str] = field(default_factory=dict)
    # Also those in formats that we do not read, which a document may include.
    paths: dict[str, str] = field(default_factory=dict)
    # With several sources, what their names start with.
    above: set[str] = field(default_factory=set)
    # Those of `files` that the user named themselves.
    named: set[str] = field(default_factory=set)
    # With the reason: what cannot be read, and what the rules leave out. A folder counts once.
    skipped: dict[str, str] = field(default_factory=dict)
    ignored: dict[str, str] = field(default_factory=dict)
    # The sources that do not exist, and the paths of all the folders that were entered.
    missing: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)

    @cached_property
    def _folder(self) -> Folder:
        return Folder(dict(sorted(self.paths.items())))

    def source(self, name: str) -> Source:
        return Source(Path(self.files[name]), name, self._folder, self.is_strict(name))

    def searchable(self, name: str) -> str:
        """Its name, without its suffix and the folders above the one that the user named."""
        start = max((len(prefix) for prefix in self.above if name.startswith(prefix)), default=0)
        return os.path.splitext(name[start:])[0]

    def is_strict(self, name: str) -> bool:
        """Whether this is JSON that lies in a folder, and is read only if it holds passages."""
        return is_json(name) and name not in self.named

    def add(self, name: str, path: str, is_file: bool) -> None:
        if not is_file:
            self.skipped[name] = "it is a broken link, or no plain file"
            return
        self.paths[name] = path
        if reason := why_not_read(os.path.basename(path)):
            self.skipped[name] = reason
        else:
            self.files[name] = path


def is_index(path: str | os.PathLike[str]) -> bool:
    return os.path.isfile(Path(path, INDEX_MARK).expanduser())


def _exists(source: str | os.PathLike[str]) -> bool:
    """Raises PermissionError where that cannot be told."""
    return bool(os.fspath(source)) and Path(source).expanduser().exists()


def require_sources(sources: Sources) -> None:
    for source in sources:
        if not _exists(source):
            raise InputError(f"{source}: no such file or folder.")


def list_files(sources: Sources, options: IgnoreOptions = DEFAULT_OPTIONS) -> Listing:
    """A file is named from within its folder or, if there are several sources, as they are."""
    listing, is_alone = Listing(), len(sources) == 1
    for source in (os.fspath(given) for given in sources):
        root = Path(source).expanduser()
        if not is_alone:
            listing.above.add(Path(source).as_posix().removesuffix(Path(source).name))
        if not _exists(source):
            listing.missing.append(source)
        elif is_index(root):
            raise InputError(f"{source} is an index. Name the files that it was made from.")
        elif root.is_dir():
            prefix = "" if is_alone or Path(source) == Path() else f"{Path(source).as_posix()}/"
            _add_folder(str(root.resolve()), prefix, Rules.above(source, options), listing)
        else:
            name = _printable(root.name if is_alone else Path(source).as_posix())
            if is_excluded_file(source, options):
                listing.ignored[name] = "it is excluded"
            else:
                listing.add(name, str(root), root.is_file())
                listing.named.add(name)
    listing.files = dict(sorted(listing.files.items()))
    return listing


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")


def _add_folder(root: str, prefix: str, rules: Rules, listing: Listing) -> None:
    start, waiting = len(os.path.join(root, "")), [(root, rules)]
    links, seen = list[str](), {root}

    def name_of(path: str) -> str:
        return _printable(prefix + path[start:].replace(os.sep, "/")).rstrip("/") or "."

    while waiting:
        folder, rules = waiting.pop()
        try:
            # Through the dot, a folder that can be listed but not entered fails too.
            with os.scandir(os.path.join(folder, ".")) as found:
                entries = {entry.name: entry for entry in found}
            if INDEX_MARK in entries:
                continue
            if folder != root and rules.is_environment(entries):
                listing.ignored[name_of(folder)] = DEPENDENCIES
                continue
            rules = rules.inside(folder, entries)
        except OSError as error:
            what = os.path.basename(error.filename or ".")
            subject = "it" if what == "." else f"its {what}"
            listing.skipped[name_of(folder)] = f"{subject} cannot be opened ({error.strerror})"
            continue
        listing.folders.append(folder)
        for name, entry in entries.items():
            if name.startswith(HIDDEN):
                continue
            path, is_folder = os.path.join(folder, name), entry.is_dir(follow_symlinks=False)
            if why := rules.why_ignored(path, is_folder):
                listing.ignored[name_of(path)] = why
                continue
            seen.add(path)
            if entry.is_symlink():
                links.append(path)
            elif is_folder:
                waiting.append((path, rules))
            else:
                listing.add(name_of(path), path, entry.is_file())
    for link in links:
        if os.path.exists(link) and os.path.realpath(link) not in seen:
            listing.skipped[name_of(link)] = "it is a link to a hidden, ignored or outside place"
        elif not os.path.isdir(link):
            listing.add(name_of(link), link, os.path.isfile(link))


def would_take_in(source: str, path: Path, is_folder: bool, options: IgnoreOptions) -> bool:
    """Whether a walk through the folder `source` would come to `path`, if that existed."""
    folder = Path(source).expanduser().resolve()
    if not (folder.is_dir() and path.is_relative_to(folder)):
        return False
    rules = Rules.above(source, options)
    for name in path.relative_to(folder).parts:
        rules = rules.inside(str(folder), os.listdir(folder) if folder.is_dir() else ())
        folder /= name
        if name.startswith(HIDDEN) or rules.why_ignored(str(folder), is_folder or folder != path):
            return False
    return True
