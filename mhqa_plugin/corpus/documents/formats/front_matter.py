"""A Markdown page's front matter: its title, its `fields`, and text for those that tell of it."""

import re
import tomllib
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import yaml

from mhqa_plugin.corpus.documents.blocks import Block, at

_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n(.{0,20000}?\n)??\1[ \t]*(?:\n|$)", re.DOTALL)
# These tell a site's generator what to do, and no reader sees them.
_SETTING = re.compile(
    r"(?:.*[-_.])?(?:layout|template|permalink|slug|ur[il]|u?id|weight|order|position|toc|icon|image"
    r"|menu|title|linktitle|css\w*|type|comments|search|robots|parent|published|ref|path|lang)"
    r"|(?:nav|sidebar|toc|hide|redirect|pagination|menu|has|show|no|book|custom_edit)(?:[-_.].*)?"
    r"|_.*",
    re.IGNORECASE,
)
# YAML's aliases can repeat a value without end.
_MOST_FIELDS, _MOST_CHARACTERS = 200, 20_000


class FrontMatter(NamedTuple):
    source: str
    title: str
    fields: dict[str, Any]

    def blocks(self) -> Iterator[Block]:
        for key, value in self.fields.items():
            if _SETTING.fullmatch(key) or value in ("", "false", False, []):
                continue
            last = re.escape(key.rpartition(".")[2])
            found = re.search(rf"""^\s*?["']?({last})["']?\s*[:=]""", self.source, re.MULTILINE)
            line = self.source.count("\n", 0, found.start(1) if found else 0) + 1
            name = re.sub(r"[-_.]+", " ", key)
            shown = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
            yield at(f"{name[:1].upper()}{name[1:]} – {' '.join(shown.split())}", line)

    @property
    def aliases(self) -> list[str]:
        """The page's other names, as Obsidian has them. Hugo's are addresses."""
        given = self.fields.get("aliases", [])
        return [
            str(a) for a in (given if isinstance(given, list) else [given]) if "/" not in str(a)
        ]


def _plain(value: Any) -> Any:
    return value if isinstance(value, str | int | float) else str(value)


def _flat(given: dict[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Values, and lists of them. Those one level down get names such as `owner.team`."""
    for key, value in given.items():
        if isinstance(value, dict):
            yield from () if prefix else _flat(value, f"{key}.")
        elif isinstance(value, list):
            named = (item.get("name") if isinstance(item, dict) else item for item in value)
            items = [_plain(i) for i in named if not isinstance(i, list | dict | None)]
            yield f"{prefix}{key}", items
        else:
            yield f"{prefix}{key}", _plain(value)


def front_matter(text: str) -> FrontMatter | None:
    """None also if what looks like it is text between two rules."""
    if not (match := _FRONT_MATTER.match(text)):
        return None
    source = match[2] or ""
    try:
        given = yaml.load(source, yaml.BaseLoader) if match[1] == "---" else tomllib.loads(source)
    except (yaml.YAMLError, tomllib.TOMLDecodeError):
        # Most often a colon in a value that has no quotes.
        given = dict(re.findall(r"^(\w[\w-]*) *[:=] +(.+)", source, re.MULTILINE)) or source
    if not isinstance(given or {}, dict):
        return None
    fields, left = {}, _MOST_CHARACTERS
    for key, value in islice(_flat(given or {}), _MOST_FIELDS):
        left -= sum(len(str(item)) + 1 for item in (value if isinstance(value, list) else [value]))
        if left < 0:
            break
        fields[key] = value
    return FrontMatter(match[0], str(fields.pop("title", "")), fields)
