"""One file as its reader gets it, the other files that it may include, and the limits on both."""

import posixpath
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from bs4 import UnicodeDammit

from mhqa_plugin.errors import InputError

MAX_DOCUMENT_BYTES = 100 * 10**6
# A tree takes some fifty times the memory of its markup.
MAX_MARKUP_BYTES = 20 * 10**6
MAX_ELEMENTS = 2_000_000
# docutils may take ten seconds for a megabyte.
MAX_RST_BYTES = 2 * 10**6
MAX_UNPACKED_BYTES = 500 * 10**6
# What one file may include, in all.
MAX_INCLUDES, MAX_INCLUDED_BYTES = 1000, 2 * 10**6

NOT_INCLUDED = "is not in the folder, and was not included"

# Mail that names one of these encodings uses its successor.
_WIDER = {"gb2312": "gb18030", "ks_c_5601-1987": "cp949", "euc-kr": "cp949", "shift_jis": "cp932"}

T = TypeVar("T")


class Unreadable(InputError):
    """The message says why, and leaves it to the caller to name the file."""

    @property
    def may_pass(self) -> bool:
        """Whether the cause lay with the machine, and not with the file."""
        cause = self.__cause__
        return isinstance(cause, MemoryError) or (isinstance(cause, OSError) and bool(cause.errno))


def check_elements(count: int, limit: int = MAX_ELEMENTS) -> None:
    if count > limit:
        raise Unreadable(f"it has more than {limit:,} elements")


def as_windows(text: str) -> str:
    """Text that claims to be Latin-1 has `€` and quotation marks in the places of Windows-1252."""
    return re.sub("[\x80-\x9f]", lambda c: c[0].encode("latin-1").decode("cp1252", "ignore"), text)


def decoded(data: bytes, declared: str | None = None) -> str:
    likely = [*filter(None, [_WIDER.get(declared or "", declared)]), "utf-8", "windows-1252"]
    text = UnicodeDammit(data, user_encodings=likely).unicode_markup if data else ""
    if text is None or "\0" in text:
        raise Unreadable("it is not text in UTF-8, Windows-1252, or UTF-16 with its mark")
    return re.sub(r"\r\n?", "\n", as_windows(text) if declared else text)


class Folder:
    """The paths of a corpus's files, by name. It lacks all that is hidden, ignored or outside."""

    def __init__(self, paths: Mapping[str, str]) -> None:
        self.paths = paths
        self._derived: dict[object, Any] = {}

    def derived(self, compute: Callable[["Folder"], T]) -> T:
        """Computes something of the whole folder once, for all the files that need it."""
        if compute not in self._derived:
            self._derived[compute] = compute(self)
        return self._derived[compute]


@dataclass
class Source:
    path: Path
    # As it is cited.
    name: str
    folder: Folder = field(default_factory=lambda: Folder({}))
    # Whether it is JSON that nobody has named, which must plainly hold passages.
    is_strict: bool = False
    # What its reader left out.
    warnings: list[str] = field(default_factory=list)
    # The names of the files, present or not, on which its passages depend.
    needs: set[str] = field(default_factory=set)
    _included: list[int] = field(default_factory=list)

    @cached_property
    def data(self) -> bytes:
        return self.path.read_bytes()

    @property
    def text(self) -> str:
        return decoded(self.data)

    @property
    def warning(self) -> str:
        distinct = list(dict.fromkeys(self.warnings))
        return "; ".join(distinct[:3] + [f"and {len(distinct) - 3} more"] * (len(distinct) > 3))

    def find(self, target: str, beside: str = "", from_above: bool = False) -> str | None:
        """The name of the file that `target` means in this one, or in the one named `beside`.

        A site's root is not known, so a path from the root is tried in each folder above.
        """
        parents = [posixpath.dirname(beside or self.name)]
        while (from_above or target.startswith("/")) and parents[-1].strip("/"):
            parents.append(posixpath.dirname(parents[-1]))
        for parent in reversed(parents) if target.startswith("/") else parents:
            name = posixpath.normpath(posixpath.join(parent, target.lstrip("/")))
            self.needs.add(name)
            if name in self.folder.paths:
                return name
        return None

    def include(self, target: str, beside: str = "", from_above: bool = False) -> tuple[str, str]:
        """The name and text of another file. If it cannot be had, they are empty, and we warn."""
        if (name := self.find(target, beside, from_above)) is None:
            self.warnings.append(f"{target[:100]} {NOT_INCLUDED}")
            return "", ""
        self._included.append((path := Path(self.folder.paths[name])).stat().st_size)
        if len(self._included) > MAX_INCLUDES or sum(self._included) > MAX_INCLUDED_BYTES:
            limit = f"{MAX_INCLUDES:,} files or {MAX_INCLUDED_BYTES // 10**6} MB"
            raise Unreadable(f"it includes more than {limit}")
        try:
            return name, decoded(path.read_bytes())
        except (Unreadable, OSError):
            self.warnings.append(f"{name} cannot be read as text, and was not included")
            return "", ""
