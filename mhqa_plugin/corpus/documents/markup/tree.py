"""Parses HTML into a tree that knows the line of every piece of text."""

import re
from collections import Counter
from collections.abc import Mapping
from xml.etree.ElementTree import Element

from lxml import etree

from mhqa_plugin.corpus.documents.source import Unreadable, check_elements

HEADINGS = {f"h{level}": level for level in range(1, 7)}
BLOCKS = frozenset(
    {
        *HEADINGS,
        *("p", "div", "li", "ul", "ol", "dl", "dt", "dd", "blockquote", "pre", "hr", "body"),
        *("section", "article", "aside", "figure", "figcaption", "details", "summary", "center"),
        *("main", "header", "footer", "address", "form", "fieldset", "legend", "textarea"),
        *("table", "caption", "tr", "td", "th"),
    }
)
# From this depth on, a tag like one that is already open is taken for one that was never closed.
_DEEP, MAX_DEPTH = 100, 200
MAX_UNCLOSED = 20_000
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# The parser would drop what follows these.
_LAST_TAGS = re.compile(r"</(?:body|html)(\s*)>", re.IGNORECASE)
_SOFT_HYPHEN = "\xad"
_LINE_MARK = re.compile(r"mhqa-line (\d{1,9})")


class Node(Element):
    # Where its text and its tail start. Without, they go on from the text before.
    line: int | None = None
    tail_line: int | None = None

    def add(self, child: "Node | str") -> None:
        if isinstance(child, Node):
            self.append(child)
        elif len(self):
            self[-1].tail = (self[-1].tail or "") + child
        else:
            self.text = (self.text or "") + child

    @property
    def classes(self) -> list[str]:
        return self.get("class", "").split()

    def content(self) -> str:
        return " ".join("".join(self.itertext()).split())

    def empty(self) -> None:
        """Drops it, but a table's cell keeps its place."""
        tag, attributes = self.tag, self.attrib
        self.drop()
        if tag in ("td", "th"):
            self.tag, self.attrib = tag, attributes

    def drop(self) -> None:
        """Its tail stays, and so do the line breaks by which that is counted."""
        for child in self:
            child.drop()  # type: ignore[attr-defined]
            child.tail = "\n" * (child.tail or "").count("\n")
        self.text, self.attrib = "\n" * (self.text or "").count("\n"), {}
        self.tag = "hr" if self.tag in BLOCKS else "wbr"
        if self.tail_line:
            self.text, self[:] = None, []


def node(tag: str, *children: Node | str, line: int | None = None, **attributes: str) -> Node:
    made = Node(tag, attributes)
    made.line = line
    for child in children:
        made.add(child)
    return made


def line_mark(line: int) -> str:
    """For HTML that is made from another format: the line there of the text that follows."""
    return f"<!--mhqa-line {line}-->"


class _Builder:
    """A target for lxml's parser, whose own tree stops at 2,048 levels and at line 65,535."""

    def __init__(self, is_marked: bool) -> None:
        self.root, self.line = Node("html"), 1
        self._is_marked, self._depth = is_marked, 0
        self._open: list[tuple[Node, object]] = [(self.root, None)]
        self._shapes, self._texts = Counter[object](), list[str]()

    def data(self, text: str) -> None:
        self._texts.append(text)

    def _add(self, child: Node | None) -> None:
        parent = self._open[-1][0]
        if self._texts:
            parent.add("".join(self._texts).replace(_SOFT_HYPHEN, ""))
            self._texts = []
        if child is not None:
            child.line = child.tail_line = None if self._is_marked else self.line
            parent.append(child)

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        shape = (tag, attributes.get("class"), attributes.get("style"), "hidden" in attributes)
        if len(self._open) > MAX_UNCLOSED:
            raise Unreadable(f"it has more than {MAX_UNCLOSED:,} tags that are not closed")
        if self._depth > _DEEP and self._shapes[shape]:
            self._add(Node("hr" if tag in BLOCKS else "wbr"))
            self._open.append((self._open[-1][0], None))
            return
        if self._depth == MAX_DEPTH:
            raise Unreadable(f"it is nested more than {MAX_DEPTH} levels deep")
        self._add(child := Node(tag, dict(attributes)))
        self._open.append((child, shape))
        self._shapes[shape] += 1
        self._depth += 1

    def end(self, tag: str) -> None:
        self._add(None)
        closed, shape = self._open.pop()
        if shape:
            closed.tail_line = None if self._is_marked else self.line
            self._shapes[shape] -= 1
            self._depth -= 1

    def comment(self, text: str) -> None:
        self._add(stand_in := Node("wbr"))
        if self._is_marked and (mark := _LINE_MARK.fullmatch(text)):
            stand_in.tail_line = int(mark[1])

    def close(self) -> Node:
        self._add(None)
        return self.root


def parsed(markup: str, is_marked: bool = False) -> Node:
    """If it `is_marked`, lines are those of its `line_mark`s, and not its own."""
    check_elements(markup.count("<") - markup.count("</"))
    markup = _LAST_TAGS.sub(r"<!--\1-->", _CONTROL.sub(" ", markup))
    builder = _Builder(is_marked)
    parser = etree.HTMLParser(target=builder, huge_tree=True, encoding="utf-8")
    parser.feed(b"<html><!---->")
    for line in [markup] if is_marked else markup.split("\n"):
        parser.feed(f"{line}\n".encode(errors="replace"))
        builder.line += 1
    return parser.close()
