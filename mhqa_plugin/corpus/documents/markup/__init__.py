"""Blocks from an HTML tree, which is what Markdown, Word and web pages are all turned into."""

import re
from collections.abc import Iterator
from itertools import count, islice

from lxml import etree, html
from lxml.html import HtmlElement

from mhqa_plugin.corpus.documents.passage import Block, joined

# The attribute that holds an element's line in its file.
LINE = "data-line"
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {
    *_HEADINGS,
    *("p", "div", "li", "ul", "ol", "dl", "dt", "dd", "blockquote", "pre", "table", "hr", "body"),
    *("section", "article", "aside", "figure", "figcaption", "details", "summary", "caption"),
    *("main", "header", "footer", "address"),
}
_UNREAD = ("script", "style", "head", "s", "del", "strike")
# Old pages lay themselves out in a table.
_OF_LAYOUT = ".//h1 | .//h2"
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_LONGEST_TERM = 80
_WIDEST_CELL = 50
_LONGEST_REPEATED = 2000


def parsed(markup: str) -> HtmlElement:
    parser = html.HTMLParser(huge_tree=True, encoding="utf-8")
    # The parser would drop what follows these.
    markup = re.sub(r"</(?:body|html)\s*>", "", markup, flags=re.IGNORECASE)
    root = html.document_fromstring(f"<html>{markup}<p></p>".encode(), parser)
    # lxml parses these, and then refuses to put back any text that has one.
    for element in root.iter():
        for part in ("text", "tail"):
            if _CONTROL.search(text := getattr(element, part) or ""):
                setattr(element, part, _CONTROL.sub(" ", text))
    return root


def blocks_of(root: HtmlElement) -> list[Block]:
    etree.strip_elements(root, *_UNREAD, etree.Comment, with_tail=False)
    for element in root.iter("br", "td", "th", *_BLOCKS):
        element.tail = f" {element.tail or ''}"
    # Neither a footnote's mark nor a power may run into a number.
    for element in root.iter("sup"):
        is_power = re.match(r"[-−\d]", element.text or "")
        mark = " " if element.find(".//a") is not None else "^" if is_power else ""
        element.text = mark + (element.text or "")
    for steps in root.iter("ol"):
        for number, item in enumerate(steps.findall("li"), _number(steps, "start") or 1):
            first = item[0] if item.xpath("*[1][self::p]") and not _plain(item.text or "") else item
            first.text = f"{number}. {first.text or ''}"
    return [block for block in _walk(root, None) if block.text]


def _plain(text: str) -> str:
    return " ".join(text.split())


def _links(elements: list[HtmlElement]) -> tuple[tuple[str, str], ...]:
    anchors = (anchor for element in elements for anchor in element.iter("a"))
    return tuple((_plain(a.text_content()), a.get("href")) for a in anchors if a.get("href"))


def _run(owner: HtmlElement, lead: str, inline: list[HtmlElement], line: int | None) -> Block:
    """The text that stands between two of an element's blocks."""
    raw = lead + "".join(child.text_content() + (child.tail or "") for child in inline)
    block = joined((_plain(text), line and line + n) for n, text in enumerate(raw.split("\n")))
    term = block.text if owner.tag == "dt" else ""
    if inline and not lead.strip() and inline[0].tag in ("strong", "b", "dfn"):
        term = _plain(inline[0].text_content())
    text = block.text.removesuffix(" ↩︎").removesuffix(" ↑")  # From a footnote back to its mark.
    return block._replace(
        text=text,
        places=tuple(place for place in block.places if place[0] < len(text)),
        level=_HEADINGS.get(owner.tag, 0),
        links=_links(inline),
        term=term.rstrip(" :.-–—") if len(term) <= _LONGEST_TERM else "",
    )


def _walk(element: HtmlElement, line: int | None) -> Iterator[Block]:
    line = _number(element, LINE) if element.get(LINE) else line
    if element.tag == "pre":
        lines = enumerate(element.text_content().split("\n"))
        yield joined(((text.rstrip(), line and line + n) for n, text in lines), "\n")
    elif element.tag == "table" and not element.xpath(_OF_LAYOUT):
        yield from _rows(element, line)
    else:
        lead, inline = element.text or "", []
        for child in element:
            if next(child.iter(*_BLOCKS), None) is None:
                inline.append(child)
                continue
            yield _run(element, lead, inline, line)
            for block in _walk(child, line):
                line = block.places[-1][1] if block.places else line
                yield block
            lead, inline = child.tail or "", []
        yield _run(element, lead, inline, line)


def _number(element: HtmlElement, attribute: str) -> int:
    given = element.get(attribute, "")
    return int(given) if given.isdecimal() and len(given) < 10 else 0


def _grid(rows: list[HtmlElement]) -> Iterator[list[HtmlElement]]:
    """Each row's cell in each column. A short merged cell stands in all of its places."""
    above: dict[int, tuple[HtmlElement, int]] = {}
    for number, row in enumerate(rows):
        taken = {column: cell for column, (cell, stop) in above.items() if number < stop}
        free = (column for column in count() if column not in taken)
        for cell in row.xpath("td | th"):
            is_short = len(cell.text_content()) <= _LONGEST_REPEATED
            for column in islice(free, min(_number(cell, "colspan") or 1, _WIDEST_CELL)):
                taken[column] = cell
                if column < _WIDEST_CELL and is_short:
                    above[column] = cell, number + _number(cell, "rowspan")
        yield [taken[column] for column in sorted(taken)]


def _rows(table: HtmlElement, line: int | None) -> Iterator[Block]:
    """Each cell follows its column's name, so that a row can be understood alone."""
    for caption in table.findall("caption"):
        yield from _walk(caption, line)
    rows, header = table.xpath("tr | */tr"), list[str]()
    for number, (row, columns) in enumerate(zip(rows, _grid(rows), strict=True)):
        cells = {cell: _plain(cell.text_content()) for cell in dict.fromkeys(columns)}
        names = dict(reversed(list(zip(columns, header, strict=False))))
        parts = (
            f"{names[c]}: {text}" if names.get(c) else text for c, text in cells.items() if text
        )
        texts = list(cells.values())
        is_marked = all(cell.tag == "th" or cell.xpath("p/strong") for cell in cells)
        # Word seldom marks a header. Two columns are as often names beside their values.
        is_likely = len(texts) > 2 and not any(text[:1].isdigit() for text in texts)
        block = joined([("; ".join(parts).replace(":; ", ": "), _number(row, LINE) or line)])
        if len(texts) < 2 or len(texts[0]) > _LONGEST_TERM:
            yield block._replace(links=_links(list(cells)))
        elif number == 0 < len(rows) - 1 and (is_marked or is_likely):
            header = [cells[cell][:_LONGEST_TERM].rstrip(":") for cell in columns]
            # A guessed header may be a row like the others.
            yield from () if is_marked and max(map(len, texts)) <= _LONGEST_TERM else [block]
        else:
            yield block._replace(links=_links(list(cells)), term=texts[0].rstrip(":"))
