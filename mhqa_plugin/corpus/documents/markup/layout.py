"""Lays a tree out as blocks, in the order in which it is read."""

import re
from collections.abc import Iterator
from string import ascii_lowercase
from typing import Any

from mhqa_plugin.corpus.documents.blocks import Block, code, merged, prefixed
from mhqa_plugin.corpus.documents.markup.inline import REPLACED, index_sign, superscript_sign
from mhqa_plugin.corpus.documents.markup.tree import BLOCKS, HEADINGS, Node
from mhqa_plugin.corpus.documents.tables import Cell, grid, is_caption, table_blocks

_BOLD = ("strong", "b", "dfn")
_LABELS = ("dt", "summary", "legend", "caption")
_LONGEST_TERM = 80
_WIDEST_CELL = 1000
_ROMAN = (("x", 10), ("ix", 9), ("v", 5), ("iv", 4), ("i", 1))
# From a footnote back to its mark.
_WAYS_BACK = ("↩︎", "↩", "↑")


def numeral(number: int, style: str) -> str:
    """In the `style` of HTML's `<ol type>`: 1, a, A, i or I."""
    text = ""
    if style in ("a", "A") and 0 < number <= 52:
        text = ascii_lowercase[(number - 1) % 26] * ((number - 1) // 26 + 1)
    elif style in ("i", "I") and 0 < number < 40:
        for letters, value in _ROMAN:
            count, number = divmod(number, value)
            text += letters * count
    return (text.upper() if style.isupper() else text) or str(number)


def _number(element: Any, attribute: str, default: int) -> int:
    given = element.get(attribute, "").strip()
    return int(given) if given.isdecimal() and len(given) < 10 else default


class _Run:
    """The text between two edges of blocks, with white space as a browser collapses it."""

    def __init__(self) -> None:
        self.parts, self.length, self.gap = list[str](), 0, ""
        self.places, self.links = list[tuple[int, int]](), list[tuple[str, str]]()
        # How much of it, from its start, is bold.
        self.bold = 0

    def add(self, text: str, line: int | None, is_bold: bool) -> None:
        words = " ".join(text.split())
        if text[:1].isspace():
            self.gap = self.gap or " "
        if not words:
            return
        gap = self.gap if self.length else ""
        if line and (not self.places or self.places[-1][1] != line):
            self.places.append((self.length + len(gap), line))
        is_bold = is_bold and self.bold == self.length
        self.parts.append(gap + words)
        self.length += len(gap) + len(words)
        self.bold = self.length if is_bold else self.bold
        self.gap = " " if text[-1].isspace() else ""

    def block(self, owner: str) -> Block:
        text = "".join(self.parts)
        is_label = owner in _LABELS or self.bold >= len(text.rstrip(":"))
        term = text if owner == "dt" else text[: self.bold]
        return Block(
            text,
            tuple(self.places),
            HEADINGS.get(owner, 0),
            tuple(self.links),
            term.rstrip(" :.-–—") if len(term) <= _LONGEST_TERM else "",
            "label" if is_label and owner not in HEADINGS else "text",
        )


class _Layout:
    def __init__(self, line: int | None = None) -> None:
        self.blocks, self.line = list[Block](), line
        self._run, self._owner, self._bold = _Run(), "", 0
        # The marker that the next block takes, and the indent of each list that is open.
        self._marker, self._indents = "", list[str]()

    def _text(self, text: str | None) -> None:
        if not text:
            return
        if text == "\n":
            self.line, self._run.gap = self.line and self.line + 1, self._run.gap or " "
            return
        for number, part in enumerate(text.split("\n")):
            if number:
                self.line = self.line and self.line + 1
                self._run.gap = self._run.gap or " "
            self._run.add(part, self.line, self._bold > 0)

    def _emit(self, block: Block) -> None:
        if not block.text:
            return
        if self._marker and block.kind in ("text", "label"):
            block = prefixed(self._marker.lstrip() if block.level else self._marker, block)
            block = block if block.level else block._replace(kind="item")
        self.blocks.append(block._replace(is_nested=len(self._indents) > bool(self._marker)))
        self._marker = ""

    def flush(self) -> None:
        if self._run.length:
            self._emit(self._run.block(self._owner))
            self._run = _Run()
        self._run.gap = ""

    def children(self, element: Any) -> None:
        self.line = element.line or self.line
        self._text(element.text)
        for child in element:
            self.element(child)
            self.line = child.tail_line or self.line
            self._text(child.tail)

    def element(self, element: Node) -> None:
        tag = element.tag
        if tag in BLOCKS:
            self.flush()
            owner = self._owner
            self._owner = owner if owner in HEADINGS or owner in _LABELS else tag
            self._block(element)
            self.flush()
            self._owner = owner
        elif tag in REPLACED:
            self.line = element.line or self.line
            if text := REPLACED[tag](element):
                self._run.add(f" {text} ", self.line, self._bold > 0)
        elif tag == "br" and self._owner in HEADINGS:
            self._run.gap = " "
        elif tag == "br" and self._run.gap == "\n":
            self.flush()
        elif tag == "br":
            self._run.gap = "\n"
        elif tag == "a":
            self._link(element)
        else:
            if tag == "sup" and self._run.length and not self._run.gap:
                self._run.add(superscript_sign(element), self.line, False)
            elif tag == "sub" and self._run.length and not self._run.gap:
                self._run.add(index_sign(self._run.parts[-1]), self.line, False)
            self._bold += tag in _BOLD
            self.children(element)
            self._bold -= tag in _BOLD

    def _link(self, element: Node) -> None:
        if element.text in _WAYS_BACK:
            return
        if len(element) and element[0].tag == "sup" and not element.text:
            self._run.gap = self._run.gap or " "
        run, start = self._run, len(self._run.parts)
        self.children(element)
        if (target := element.get("href")) and (words := "".join(run.parts[start:]).strip()):
            run.links.append((words, target))

    def _block(self, element: Node) -> None:
        self.line = element.line or self.line
        if element.tag in ("pre", "textarea"):
            self._code(element)
        elif element.tag in ("ul", "ol"):
            self._list(element)
        elif element.tag == "table" and not _is_for_layout(element):
            self._table(element)
        else:
            self.children(element)

    def _code(self, element: Node) -> None:
        texts, places, offset = list[str](), list[tuple[int, int]](), 0
        for text, line in _preformatted(element):
            self.line = line or self.line
            for part in re.findall(r"[^\n]*\n|[^\n]+", text):
                if self.line:
                    places.append((offset, self.line))
                    self.line += part.endswith("\n")
                texts.append(part)
                offset += len(part)
        # `code` counts lines from 1 here, and each is then given the place where it starts.
        whole, starts = "".join(texts), dict(places)
        lines = [starts.get(match.start()) for match in re.finditer("^", whole, re.MULTILINE)]
        block = code(whole, 1)
        own = tuple((start, line) for start, n in block.places if (line := lines[n - 1]))
        self._emit(block._replace(places=own))

    def _list(self, element: Any) -> None:
        step = 1 if element.get("reversed") is None else -1
        number = _number(element, "start", 1 if step > 0 else len(element.findall("li")))
        self._text(element.text)
        for child in element:
            if child.tag == "li":
                number = _number(child, "value", number)
                counted = f"{numeral(number, element.get('type', '1'))}."
                marker = child.get("data-marker", counted if element.tag == "ol" else "-")
                self.flush()
                self._marker = f"{self._marker or ''.join(self._indents)}{marker} "
                self._indents.append(" " * (len(marker) + 1))
                self.element(child)
                self._indents.pop()
                self._marker, number = "", number + step
            else:
                self.element(child)
            self.line = child.tail_line or self.line
            self._text(child.tail)

    def _inner(self, element: Node) -> list[Block]:
        inner = _Layout(self.line)
        inner.children(element)
        inner.flush()
        self.line = inner.line
        return inner.blocks

    def _cells(self, row: Any) -> Iterator[tuple[Cell, int, int]]:
        self.line = row.line or self.line
        self.line = self.line and self.line + (row.text or "").count("\n")
        for cell in row:
            if cell.tag in ("td", "th"):
                blocks = self._inner(cell)
                is_marked = cell.tag == "th" or all(block.kind == "label" for block in blocks)
                width = min(_number(cell, "colspan", 1) or 1, _WIDEST_CELL)
                yield (
                    Cell.of(merged(blocks), is_marked),
                    _number(cell, "rowspan", 1) or 10**9,
                    width,
                )
            self.line = cell.tail_line or self.line
            self.line = self.line and self.line + (cell.tail or "").count("\n")

    def _rows(self, parent: Any, heads: list[bool]) -> Iterator[list[tuple[Cell, int, int]]]:
        """Also lays out what strays between the rows, which a browser puts before the table."""
        self.line = parent.line or self.line
        self._text(parent.text)
        for child in parent:
            if child.tag == "tr":
                cells = [cell.tag for cell in child if cell.tag in ("td", "th")]
                heads.append(parent.tag == "thead" or set(cells) == {"th"})
                yield list(self._cells(child))
            elif child.tag != "table" and child.find(".//tr") is not None:
                yield from self._rows(child, heads)
            else:
                self.element(child)
            self.line = child.tail_line or self.line
            self._text(child.tail)

    def _table(self, element: Node) -> None:
        heads: list[bool] = []
        rows = grid(self._rows(element, heads))
        self.flush()
        caption = element.get("data-caption", "")
        if element.find("caption") is not None or (self.blocks and is_caption(self.blocks[-1])):
            caption = self.blocks[-1].text.rstrip(": ") if self.blocks else ""
        header_rows = [*heads, False].index(False)
        # Where every cell is a header's, that tells nothing.
        for block in table_blocks(rows, header_rows * (header_rows < len(rows)), caption):
            self._emit(block)


def _preformatted(element: Any) -> Iterator[tuple[str, int | None]]:
    """Each piece of its text, and its line if that is known."""
    yield "\n" if element.tag == "br" else element.text or "", element.line
    for child in element:
        own = list(_preformatted(child))
        yield from own
        # Editors give each line an element of its own.
        is_ended = "".join(text for text, _ in own).endswith("\n") or (child.tail or "")[:1] == "\n"
        if child.tag in ("div", "p", "li") and not is_ended:
            yield "\n", None
        yield child.tail or "", child.tail_line


def _is_for_layout(table: Node) -> bool:
    """Old pages and mail lay themselves out in tables, and Sphinx numbers its code with one."""
    if table.get("role") == "presentation" or "highlighttable" in table.classes:
        return True
    rows = list(table.iter("tr"))
    has_header = table.find(".//thead") is not None or any(
        e.tag == "th" for r in rows[:2] for e in r
    )
    if not has_header and any(e.tag in ("h1", "h2", "table") for row in rows for e in row.iter()):
        return True
    is_column = all(sum(cell.tag in ("td", "th") for cell in row) < 2 for row in rows)
    return is_column and not has_header


def blocks_of(root: Node) -> list[Block]:
    layout = _Layout()
    layout.children(root)
    layout.flush()
    return layout.blocks
