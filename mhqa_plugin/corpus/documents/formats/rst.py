"""reStructuredText, as Sphinx renders it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import docutils.parsers.rst
from docutils import nodes
from docutils.core import publish_doctree

from mhqa_plugin.corpus.documents.blocks import Document, relocated
from mhqa_plugin.corpus.documents.formats.sphinx import CODE, OPTION, excerpt, sphinx_markup
from mhqa_plugin.corpus.documents.markup import Node, blocks_of, node
from mhqa_plugin.corpus.documents.source import Source, Unreadable

_SETTINGS = {
    # By default, docutils reads any file or URL that a document names, and a docutils.conf.
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "_disable_config": True,
    "report_level": 5,
    "halt_level": 5,
    "traceback": True,
    "doctitle_xform": False,
    "docinfo_xform": False,
}
_INCLUDE = re.compile(r"( *)\.\. include:: *(\S.*)")
_STANDARD_INCLUDES = Path(docutils.parsers.rst.__file__).with_name("include")
_MAX_NESTING, _MOST_SIGNS = 10, 5000
_TAGS = {
    **dict.fromkeys(("paragraph", "caption", "attribution", "line_block"), "p"),
    **dict.fromkeys(("term", "rubric", "option_group", "title"), "dt"),
    **dict.fromkeys(("line", "tgroup", "option", "option_string", "option_argument"), "span"),
    **{"bullet_list": "ul", "enumerated_list": "ol", "list_item": "li", "strong": "b"},
    **{"table": "table", "thead": "thead", "tbody": "tbody", "row": "tr", "entry": "td"},
    **{"reference": "a", "image": "img"},
}
_UNSEEN = (nodes.comment, nodes.substitution_definition, nodes.colspec, nodes.raw, nodes.label)
_LIST_TYPES = {"loweralpha": "a", "upperalpha": "A", "lowerroman": "i", "upperroman": "I"}
# Sphinx takes these fields at a file's top for settings.
_FILE_SETTINGS = ("orphan", "tocdepth", "nosearch", "nocomments", "hide-toc")


def _is_literal(lines: list[str], number: int, indent: int) -> bool:
    """Whether a line is in a block of code or a comment, by the less indented lines above it."""
    for line in reversed(lines[max(number - 500, 0) : number]):
        if line.strip() and (own := len(line) - len(line.lstrip())) < indent:
            name = re.match(r"\s*\.\.(?: +([\w:-]+)::| |$)", line)
            if (not name[1] or CODE.fullmatch(name[1])) if name else line.rstrip().endswith("::"):
                return True
            indent = own
    return False


def _expanded(source: Source, text: str, within: tuple[str, ...]) -> Iterator[tuple[int, str]]:
    """Each line, with includes in place, and the number of the line that brought it in."""
    lines, number = text.expandtabs().split("\n"), 0
    while number < len(lines):
        found, number = _INCLUDE.fullmatch(lines[number]), number + 1
        if not found or _is_literal(lines, number - 1, len(found[1])):
            yield number, lines[number - 1]
            continue
        origin, options, target = number, dict[str, str](), found[2].strip()
        while number < len(lines) and (option := OPTION.fullmatch(lines[number])):
            options[option[1]], number = option[2] or "", number + 1
        if re.fullmatch(r"<[\w-]+\.txt>", target) and (_STANDARD_INCLUDES / target[1:-1]).is_file():
            name, included = target, (_STANDARD_INCLUDES / target[1:-1]).read_text("utf-8")
        else:
            name, included = source.include(target, within[-1])
        included = excerpt(included, options)
        if options.keys() & {"literal", "code"}:
            included = "::\n\n " + included.replace("\n", "\n ")
        if name not in within and len(within) < _MAX_NESTING:
            inner = _expanded(source, f"\n{included}\n", (*within, name))
            yield from ((origin, found[1] + line) for _, line in inner)


class _Tree:
    """docutils' nodes as HTML's elements."""

    def __init__(self, lines: list[str]) -> None:
        self._lines, self._last = lines, 0

    def _line(self, given: Any) -> int:
        """docutils' own is some lines off for titles, terms and cells, so the text confirms it."""
        near = given.line or self._last + 1
        first = (given.rawsource or given.astext()).strip().partition("\n")[0].strip()
        for line in (near, near - 1, near + 1, near - 2, *range(self._last, self._last + 60)):
            if max(self._last, 1) <= line <= len(self._lines) and first in self._lines[line - 1]:
                self._last = line
                return line
        return min(near, len(self._lines))

    def _children(self, given: Any, depth: int) -> Iterator[Node | str]:
        start = self._last
        for child in given.children:
            if isinstance(given, nodes.row):  # Cells stand side by side.
                self._last = start
            yield self.made(child, depth)

    def _code(self, given: Any) -> Node:
        lines, first = given.astext().split("\n"), given.get("first_line") or self._line(given)
        if given.get("is_included"):
            return node("pre", *(node("span", f"{text}\n", line=first) for text in lines))
        return node("pre", given.astext(), line=first)

    def made(self, given: Any, depth: int = 0) -> Node | str:
        if isinstance(given, nodes.Text):
            return given.astext()
        if isinstance(given, _UNSEEN) or "system-messages" in given["classes"]:
            return ""
        if isinstance(given, nodes.system_message):
            # What cannot be parsed, such as a table with a crooked edge, is kept as it was typed.
            typed = given.findall(nodes.literal_block) if given["level"] > 2 else ()
            return node("div", *map(self._code, typed))
        if isinstance(given, nodes.problematic):
            return re.sub(r"^[`|]|(?:`_{0,2}|__?|\|)$", "", given.astext()) or given.astext()
        if isinstance(given, nodes.literal_block | nodes.doctest_block):
            return self._code(given)
        if isinstance(given, nodes.footnote_reference | nodes.citation_reference):
            return f" [{given.astext()}]"
        if isinstance(given, nodes.field):
            return self._field(given, depth)
        return self._element(given, depth + isinstance(given, nodes.section))

    def _field(self, field: Any, depth: int) -> Node | str:
        name, body = field.children
        if name.astext() in _FILE_SETTINGS:
            return ""
        head = node("b", f"{name.astext()}: ", line=self._line(name))
        made = self._element(body, depth)
        first: Any = made[0] if len(made) and made[0].tag == "p" else made
        first.insert(0, head)
        head.tail, head.tail_line, first.text = first.text, first.line, None
        return made

    def _element(self, given: Any, depth: int) -> Node:
        tag = _TAGS.get(given.tagname, "span" if isinstance(given, nodes.Inline) else "div")
        if isinstance(given, nodes.title):
            tag = {"section": f"h{min(depth, 6)}", "table": "caption"}.get(
                given.parent.tagname, tag
            )
        is_text = isinstance(given, nodes.TextElement) and not isinstance(given, nodes.Inline)
        line = self._line(given) if is_text and given.children else None
        made = node(tag, *self._children(given, depth), line=line)
        made.attrib = {
            "href": f"#{given['refid']}" if "refid" in given else given.get("refuri", ""),
            "alt": given.get("alt", ""),
            "start": str(given.get("start", 1)),
            "type": _LIST_TYPES.get(given.get("enumtype"), "1"),
            "colspan": str(given.get("morecols", 0) + 1),
            "rowspan": str(given.get("morerows", 0) + 1),
        }
        if isinstance(given, nodes.footnote | nodes.citation):
            mark = "".join(label.astext() for label in given.findall(nodes.label))
            return node("ol", node("li", made, line=None, **{"data-marker": f"[{mark}]"}))
        if isinstance(given, nodes.line):
            made.add(node("br"))
        elif isinstance(given, nodes.option):
            made.text = " "
        elif isinstance(given, nodes.option_argument):
            made.text = given.astext()
        return made


def read(source: Source) -> Document:
    numbered = list(_expanded(source, source.text, (source.name,)))
    origins, lines = [number for number, _ in numbered], [line for _, line in numbered]
    # docutils would also end a line at these.
    text = re.sub("[\v\f\x1c-\x1e\x85\u2028\u2029]", " ", "\n".join(lines))
    # It looks through the rest of a paragraph for the partner of each.
    if any(len(re.findall(r"\s[*`|]\w", part)) > _MOST_SIGNS for part in text.split("\n\n")):
        raise Unreadable(f"it has a paragraph with more than {_MOST_SIGNS:,} pieces of markup")
    # It reads nothing of a file with a longer line, and lets no substitution grow past it.
    longest = max(10_000, max(map(len, lines), default=0))
    settings = _SETTINGS | {"line_length_limit": longest, "mhqa_source": source}
    with sphinx_markup():
        document = publish_doctree(text, settings_overrides=settings)
    blocks = blocks_of(node("body", _Tree(lines).made(document)))
    return Document([relocated(block, origins) for block in blocks])
