"""Takes out running headers, footers and page numbers, which would break into sentences."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain

from mhqa_plugin.corpus.documents.formats.pdf.layout import Item
from mhqa_plugin.corpus.documents.formats.pdf.lines import Line
from mhqa_plugin.corpus.documents.reading_order import Box

_PAGE_NUMBER = re.compile(r"\W{0,5}(?:page )?\d+(?: ?(?:of|/) ?\d+)?\W{0,5}", re.IGNORECASE)
_COUNTING = re.compile(
    r"[\s,|·–—-]{0,5}(?:\b(?:page|seite) \d+(?: ?(?:of|von|/) ?\d+)?|^\d+\b|\b\d+$)", re.IGNORECASE
)
# Headers and footers lie within this share of a page's height from its edge.
_EDGE = 0.2
# How far a page's printed number may be from its place in the file.
_FRONT_PAGES = 30


def _shapes(line: Line) -> set[tuple[object, ...]]:
    """Its text, and that with a number given by its distance from the page's."""
    shapes: set[tuple[object, ...]] = {(line.text, line.size)}
    for number in re.finditer(r"\b\d{1,4}\b", line.text[:200]):
        lead = int(number[0]) - line.page
        if abs(lead) <= _FRONT_PAGES or line.text == number[0]:
            shapes.add((line.text[: number.start()], lead, line.text[number.end() :], line.size))
            # A chapter's name may stand beside the number.
            if line.text != number[0] and (number.start() == 0 or number.end() == len(line.text)):
                shapes.add((round(line.base), lead, line.size))
    return shapes


def _outermost(items: Sequence[Item], frame: Box) -> list[Line]:
    lines = sorted((item for item in items if isinstance(item, Line)), key=lambda line: line.base)
    height = frame.bottom - frame.top or 1
    return [
        x
        for x in (*lines[:2], *lines[-2:])
        if not _EDGE < (x.base - frame.top) / height < 1 - _EDGE
    ]


def without_margins(
    pages: list[tuple[list[Item], Box]],
) -> tuple[list[Item], list[tuple[str, int]]]:
    """The body, and each header or footer once, without its number and with its first page."""
    outer = [_outermost(items, frame) for items, frame in pages]
    counts = Counter(chain.from_iterable(set().union(*map(_shapes, lines)) for lines in outer))

    def is_running(line: Line) -> bool:
        most = max(map(counts.__getitem__, _shapes(line)))
        if _PAGE_NUMBER.fullmatch(line.text):
            return most > 1 or (len(pages) == 1 and line.text == "1")
        is_common = most > max(len(pages) / 3, 2) or most == len(pages) > 1
        return is_common and not line.text.endswith(".")

    running = dict.fromkeys(filter(is_running, chain.from_iterable(outer)))
    items = [item for own, _ in pages for item in own]
    body = [item for item in items if not (isinstance(item, Line) and item in running)]
    margins: dict[str, int] = {}
    for line in running:
        is_constant = counts[line.text, line.size] > 1
        text = line.text if is_constant else _COUNTING.sub("", line.text).strip()
        if any(map(str.isalpha, text)):
            margins.setdefault(text, line.page)
    return (body, list(margins.items())) if body else (items, [])
