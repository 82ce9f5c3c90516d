"""Decides what a walk through a folder leaves out: ignore files, `--exclude` and dependencies."""

import json
import os
import re
import subprocess
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from mhqa_plugin.errors import InputError

IGNORE_FILES = (".gitignore", ".mhqaignore")
DEPENDENCIES = "it is a folder of dependencies"
_DEPENDENCY_FOLDERS = (
    *("node_modules/", "bower_components/", "jspm_packages/"),
    *("venv/", "site-packages/", "dist-packages/", "__pycache__/", "__pypackages__/"),
)
_ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
# pathspec lacks git's named character classes.
_CLASSES = {"digit": "0-9", "lower": "a-z", "upper": "A-Z", "alpha": "a-zA-Z", "alnum": "a-zA-Z0-9"}
# Where rules disagree, the higher rank decides, and then the deeper file.
_BUILT_IN, _GIT, _MHQA, _EXCLUDE = range(4)


class IgnoreOptions(NamedTuple):
    # Patterns as in a .gitignore.
    exclude: Sequence[str] = ()
    # Whether ignore files hold, and folders of dependencies are left out.
    ignore: bool = True


DEFAULT_OPTIONS = IgnoreOptions()


class _Pattern(NamedTuple):
    regex: re.Pattern[str]
    ignores: bool
    only_folders: bool


def _pattern(line: str) -> _Pattern | None:
    """One that matches an entry itself, as git's do, and not also all that lies below it."""
    line = re.sub(r"(?<!\\) +$", "", unicodedata.normalize("NFC", line))
    glob = re.sub(r"\[:(\w+):\]", lambda name: _CLASSES.get(name[1], ""), line.removesuffix("/"))
    glob = re.sub(r"(?<=/)\*\*$", "**/*", glob)
    glob = re.sub(r"^(!?)(?:/?\*\*/)*\*+$", r"\1?*", glob)
    try:
        parsed = GitIgnoreSpecPattern(glob)
    except (ValueError, re.error):  # To git, it matches nothing.
        return None
    if parsed.regex is None:
        return None
    source = re.sub(r"\(\?P<\w+>", "(?:", str(parsed.regex.pattern))
    return _Pattern(re.compile(source, re.DOTALL), bool(parsed.include), line.endswith("/"))


class _RuleFile:
    """Patterns for the paths below `base`. The last that matches decides."""

    def __init__(self, rank: int, base: str, patterns: Iterable[_Pattern | None], why: str) -> None:
        self.rank, self.base, self.why = rank, base, why
        self.patterns = list(filter(None, patterns))
        self._start = len(os.path.join(base, "")) if base else 0
        # Most paths match none, and one search tells so.
        self._any = re.compile("|".join(p.regex.pattern for p in self.patterns), re.DOTALL)

    def matching(self, path: str, is_folder: bool) -> list[_Pattern]:
        inner = unicodedata.normalize("NFC", path[self._start :].replace(os.sep, "/"))
        found = self.patterns if self._any.fullmatch(inner) else ()
        return [p for p in found if (is_folder or not p.only_folders) and p.regex.fullmatch(inner)]


def _read(rank: int, base: str, path: str, label: str) -> Iterator[_RuleFile]:
    if os.path.isfile(path):
        data = Path(path).read_bytes()
        lines = re.split(r"\r\n?|\n", data.decode(json.detect_encoding(data), "surrogateescape"))
        yield _RuleFile(rank, base, map(_pattern, lines), f"{label} lists it")


def _global_ignore_file() -> str:
    query = ["git", "config", "--global", "--includes", "--path", "core.excludesFile"]
    with suppress(OSError):
        if named := subprocess.run(query, capture_output=True, check=False).stdout.strip():
            return os.fsdecode(named)
    settings = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return os.path.join(settings, "git", "ignore")


def _files_in(folder: str, names: Collection[str]) -> Iterator[_RuleFile]:
    if ".git" in names:
        own = os.path.join(folder, ".git", "info", "exclude")
        yield from _read(_BUILT_IN, folder, _global_ignore_file(), "git's global ignore file")
        yield from _read(_BUILT_IN, folder, own, ".git/info/exclude")
    for rank, name in zip((_GIT, _MHQA), IGNORE_FILES, strict=True):
        if name in names:
            yield from _read(rank, folder, os.path.join(folder, name), f"a {name}")


def _excluded(options: IgnoreOptions, base: str, prefix: str = "") -> _RuleFile:
    """A pattern counts from inside the source or, as a shell completes it, starts with `prefix`."""
    patterns = []
    for glob in options.exclude:
        inner = [
            f"/{glob.removeprefix(start)}"
            for start in ("./", f"{prefix}/", f"./{prefix}/", f"{base}/")
            if start != "/" and glob.startswith(start)
        ]
        if (pattern := _pattern(rf"\{glob}" if glob.startswith("#") else glob)) is None:
            raise InputError(f"{glob!r} is not a pattern to exclude. Write it as in a .gitignore.")
        patterns += [pattern, *map(_pattern, inner)]
    return _RuleFile(_EXCLUDE, base, patterns, "it is excluded")


def is_excluded_file(name: str, options: IgnoreOptions) -> bool:
    """Only `exclude` holds for a file that the user names, since a shell's `*` names them too."""
    rules, path = Rules([_excluded(options, "")], False), Path(name)
    return any(rules.why_ignored(str(part), part != path) for part in (path, *path.parents[:-1]))


class Rules:
    """All that holds for the entries of one folder."""

    def __init__(self, files: Iterable[_RuleFile], reads_files: bool) -> None:
        self._files = sorted((file for file in files if file.patterns), key=lambda f: f.rank)
        self._reads_files = reads_files

    @classmethod
    def above(cls, source: str, options: IgnoreOptions) -> "Rules":
        """Those of the folders above a named one, without patterns that would ignore all of it."""
        root = Path(source).expanduser().resolve()
        excluded = _excluded(options, str(root), Path(source).as_posix())
        if not options.ignore:
            return cls([excluded], False)
        way, files = [*reversed(root.parents), root], list[_RuleFile]()
        # Git's rules start at the top of the repository.
        top = max((n for n, folder in enumerate(way) if os.path.exists(folder / ".git")), default=0)
        for depth, folder in enumerate(way[:-1]):
            names = (".git", *IGNORE_FILES) if depth >= top else (".mhqaignore",)
            files += _files_in(str(folder), [n for n in names if os.path.exists(folder / n)])
        for folder in way[1:]:
            outer = [file for file in files if Path(file.base) in folder.parents]
            if cls(outer, True).why_ignored(str(folder), True):
                for file in outer:
                    # `secret*` still holds inside `secret-project`, and `*` does not.
                    named, of_all = (file.matching(str(p), True) for p in (folder, folder / "\1"))
                    dropped = [p for p in named if p.ignores and p in of_all]
                    file.patterns = [p for p in file.patterns if p not in dropped]
        built_in = _RuleFile(_BUILT_IN, str(root), map(_pattern, _DEPENDENCY_FOLDERS), DEPENDENCIES)
        return cls([built_in, *files, excluded], True)

    def inside(self, folder: str, names: Collection[str]) -> "Rules":
        """With the ignore files among a folder's `names`. Raises OSError if one is unreadable."""
        found = list(_files_in(folder, names)) if self._reads_files else []
        return Rules([*self._files, *found], True) if found else self

    def is_environment(self, names: Collection[str]) -> bool:
        """Whether a folder with these entries is a virtual environment that is left out."""
        return self._reads_files and any(mark in names for mark in _ENVIRONMENT_MARKS)

    def why_ignored(self, path: str, is_folder: bool) -> str:
        """Empty if it is not."""
        for file in reversed(self._files):
            if found := file.matching(path, is_folder):
                return file.why if found[-1].ignores else ""
        return ""
