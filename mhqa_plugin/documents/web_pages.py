"""HTML, less its navigation and scripts."""

import trafilatura
from trafilatura.settings import Extractor

from mhqa_plugin.documents.markup import blocks_of
from mhqa_plugin.documents.passage import Document

_TEXT_TAGS = (
    "p",
    "li",
    "td",
    "th",
    "pre",
    "dt",
    "dd",
    "blockquote",
    "h1",
    "h2",
    "h3",
    "h4",
    "h5",
    "h6",
)


def _opening(text: str) -> str:
    return "".join(text[:200].split())[:30]


def read_html(data: bytes) -> Document:
    # It would refuse a fragment.
    is_whole = b"<html" in data.replace(b"\0", b"").lower()
    tree = trafilatura.load_html(data if is_whole else b"<html><body>" + data)
    if tree is None:
        return Document([])
    title = " ".join((tree.findtext(".//title") or "").split())
    # The extracted tree has no lines, so a block finds its own by how it opens.
    elements = reversed(list(tree.iter(*_TEXT_TAGS)))
    lines: dict[str | None, int] = {
        _opening(element.text_content().strip()): element.sourceline for element in elements
    }
    # Where nothing marks the main content, it would drop the headings.
    if (body := tree.find("body")) is not None and not body.xpath(".//main | .//article"):
        main = body.makeelement("main")
        main.text, body.text = body.text, None
        main.extend(list(body))
        body.append(main)
    options = Extractor(output_format="html", fast=True, recall=True, links=True, formatting=True)
    options.min_extracted_size = 0
    blocks, line = [], None
    for block in blocks_of(trafilatura.extract(tree, options=options) or ""):
        # A row is known by its first cell, since its text has the header's words too.
        line = lines.get(_opening(block.text)) or lines.get(_opening(block.term) or None, line)
        blocks.append(block._replace(place=line))
    return Document(blocks, title)
