"""Blocks from an HTML tree, which is what Markdown, Word and web pages are all turned into."""

from collections.abc import Iterator
from itertools import chain, repeat

from lxml import etree, html
from lxml.html import HtmlElement

from mhqa_plugin.documents.passage import Block

# The attribute that holds an element's line in its file.
LINE = "data-line"
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {
    *_HEADINGS,
    *("p", "div", "li", "ul", "ol", "dl", "dt", "dd", "blockquote", "pre", "table", "hr", "body"),
    *("section", "article", "aside", "figure", "figcaption", "details", "summary", "caption"),
}
_LONGEST_TERM = 80
_WIDEST_CELL = 50


def blocks_of(markup: str) -> list[Block]:
    parser = html.HTMLParser(huge_tree=True, encoding="utf-8")
    root = html.document_fromstring(f"<body>{markup}".encode(), parser)
    etree.strip_elements(root, "script", "style", "head", etree.Comment, with_tail=False)
    for element in root.iter("br", "td", "th", *_BLOCKS):
        element.tail = f"\n{element.tail or ''}"
    # The mark of a footnote must not run into a number.
    for element in root.iter("sup"):
        element.text = f" {element.text or ''}" if element.find("a") is not None else element.text
    return [block for block in _walk(root, None) if block.text]


def _plain(text: str) -> str:
    return " ".join(text.split())


def _links(elements: list[HtmlElement]) -> tuple[tuple[str, str], ...]:
    anchors = (anchor for element in elements for anchor in element.iter("a"))
    return tuple((_plain(a.text_content()), a.get("href")) for a in anchors if a.get("href"))


def _run(owner: HtmlElement, lead: str, inline: list[HtmlElement], line: int | None) -> Block:
    """The text that stands between two of an element's blocks."""
    text = _plain(lead + "".join(child.text_content() + (child.tail or "") for child in inline))
    term = text if owner.tag == "dt" else ""
    if inline and not lead.strip() and inline[0].tag in ("strong", "b", "dfn"):
        term = _plain(inline[0].text_content())
    term = term.rstrip(" :.-–—") if len(term) <= _LONGEST_TERM else ""
    return Block(text, line, _HEADINGS.get(owner.tag, 0), _links(inline), term)


def _walk(element: HtmlElement, line: int | None) -> Iterator[Block]:
    line = _number(element, LINE) or line
    if element.tag == "pre":
        yield Block(element.text_content().strip(), line)
    elif element.tag == "table":
        yield from _rows(element, line)
    else:
        lead, inline = element.text or "", []
        for child in element:
            if next(child.iter(*_BLOCKS), None) is None:
                inline.append(child)
                continue
            yield _run(element, lead, inline, line)
            yield from _walk(child, line)
            lead, inline = child.tail or "", []
        yield _run(element, lead, inline, line)


def _number(element: HtmlElement, attribute: str) -> int:
    given = element.get(attribute, "")
    return int(given) if given.isdecimal() and len(given) < 10 else 0


def _rows(table: HtmlElement, line: int | None) -> Iterator[Block]:
    """Each cell follows its column's name, so that a row can be understood alone."""
    for caption in table.findall("caption"):
        yield from _walk(caption, line)
    rows, header = table.xpath("tr | */tr"), list[str]()
    for number, row in enumerate(rows):
        cells = row.xpath("td | th")
        texts = [_plain(cell.text_content()) for cell in cells]
        widths = [min(_number(cell, "colspan") or 1, _WIDEST_CELL) for cell in cells]
        is_short = all(len(text) <= _LONGEST_TERM for text in texts)
        # Word seldom marks a header. Two columns are as often names beside their values.
        is_marked = all(cell.tag == "th" or cell.xpath("p/strong") for cell in cells)
        if number == 0 < len(rows) - 1 and is_short and len(cells) > (1 if is_marked else 2):
            header = list(chain.from_iterable(map(repeat, texts, widths)))
            continue
        parts, column = [], 0
        for text, width in zip(texts, widths, strict=True):
            name = header[column].rstrip(":") if column < len(header) else ""
            parts += [f"{name}: {text}" if name else text] if text else []
            column += width
        term = texts[0].rstrip(":") if len(texts) > 1 and len(texts[0]) <= _LONGEST_TERM else ""
        text = "; ".join(parts).replace(":; ", ": ")
        yield Block(text, _number(row, LINE) or line, 0, _links(cells), term)
