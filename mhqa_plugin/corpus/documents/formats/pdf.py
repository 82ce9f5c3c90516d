"""PDF: the text layer, without running headers, page numbers and the typesetter's hyphens."""

import re
import unicodedata
from collections import Counter
from contextlib import closing
from functools import partial
from itertools import chain, groupby
from threading import Lock
from typing import NamedTuple

import pypdfium2
from pypdfium2 import raw

from mhqa_plugin.corpus.documents.formats.text import unwrapped
from mhqa_plugin.corpus.documents.passage import MAX_PAGES, Block, Document, Unreadable

# PDFium gives a hyphen at a line's end as this, and joins the lines.
_BROKEN = re.compile(r"\b(\w+)[\ufffe\x02](\w+)")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_MAY_BE_MARK = re.compile(r"(?<=\d)\d(?!\w)|^\d\d?(?=[A-Z])")
_PAGE_NUMBER = re.compile(r"\W*(?:page )?\d+(?: ?(?:of|/) ?\d+)?\W*", re.IGNORECASE)
# A heading's letters are this much taller than the body's, and a footnote's mark this much shorter.
_HEADING, _MARK = 1.15, 0.8
# Headers and footers lie within this share of a page's height from its edge.
_EDGE = 0.2
# How far a page's printed number may be from its place in the file.
_FRONT_PAGES = 30
# PDFium may not be called from two threads at once, even for different documents.
_PDFIUM = Lock()


class _Line(NamedTuple):
    text: str
    page: int
    height: float
    is_near_edge: bool


def _lines(page: pypdfium2.PdfTextPage, number: int, page_height: float) -> list[_Line]:
    def box(offset: int) -> tuple[float, ...]:
        index = raw.FPDFText_GetCharIndexFromTextIndex(page, offset)
        return page.get_charbox(index, loose=True) if index >= 0 else (0.0,) * 4

    def height(offset: int) -> float:
        _, bottom, _, top = box(offset)
        return round(top - bottom, 1)

    text, lines = page.get_text_range(), []

    def apart(line: re.Match[str], touch: re.Match[str]) -> str:
        """Brackets a footnote's mark that touches a number, or that opens its note."""
        at = line.start() + touch.start()
        beside = at - 1 if touch.start() else at + len(touch[0])
        if height(at) >= _MARK * height(beside):
            return touch[0]
        return f" [{touch[0]}]" if touch.start() else f"[{touch[0]}] "

    for line in re.finditer(r"\S(?:[^\r\n]*\S)?", text):
        size = min(height(line.start()), height(line.end() - 1))
        is_near_edge = not _EDGE < box(line.start())[1] / (page_height or 1) < 1 - _EDGE
        repaired = _MAY_BE_MARK.sub(partial(apart, line), line[0])
        lines.append(_Line(repaired, number, size, is_near_edge))
    return lines


def _shapes(line: _Line) -> set[tuple[object, ...]]:
    """Its text, and that with a number given by its distance from the page's."""
    shapes: set[tuple[object, ...]] = {(line.text, line.height)}
    for number in re.finditer(r"\b\d{1,4}\b", line.text[:200]):
        lead = int(number[0]) - line.page
        if abs(lead) <= _FRONT_PAGES or line.text == number[0]:
            shapes.add((line.text[: number.start()], lead, line.text[number.end() :], line.height))
    return shapes


def _without_margins(pages: list[list[_Line]]) -> list[_Line]:
    """Drops the first and last lines that lie near an edge, and that many pages have."""
    outer = [[line for line in (*page[:2], *page[-2:]) if line.is_near_edge] for page in pages]
    counts = Counter(chain.from_iterable(set().union(*map(_shapes, lines)) for lines in outer))

    def is_running(line: _Line) -> bool:
        most = max(map(counts.__getitem__, _shapes(line)))
        if _PAGE_NUMBER.fullmatch(line.text):
            return most > 1 or (len(pages) == 1 and line.text == "1")
        is_common = most > max(len(pages) / 3, 2) or most == len(pages) > 1
        return is_common and not line.text.endswith(".")

    dropped = set(filter(is_running, chain.from_iterable(outer)))
    lines = list(chain.from_iterable(pages))
    return [line for line in lines if line not in dropped] or lines


def _repaired(lines: list[_Line]) -> list[_Line]:
    """A hyphen stays where the text has it elsewhere, or knows only the halves as words."""
    whole = _BROKEN.sub(" ", " ".join(line.text for line in lines)).lower()
    known = {*re.findall(r"\w+", whole), *re.findall(r"\w+-\w+", whole)}

    def rejoined(match: re.Match[str]) -> str:
        first, second = match[1].lower(), match[2].lower()
        is_compound = f"{first}-{second}" in known or (
            first + second not in known and len(first) > 3 < len(second) and known & {first, second}
        )
        return f"{match[1]}{'-' if is_compound or not match[2][0].islower() else ''}{match[2]}"

    def plain(text: str) -> str:
        text = _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
        return re.sub("[\ufffe\x02]", "-", _BROKEN.sub(rejoined, text))

    return [line._replace(text=plain(line.text)) for line in lines]


def _blocks(lines: list[_Line]) -> list[Block]:
    amounts = Counter[float]()
    for line in lines:
        amounts[line.height] += len(line.text)
    body, blocks = max(amounts, key=amounts.__getitem__), list[Block]()

    def heading_height(line: _Line) -> float:
        is_short = len(line.text) < 120 and any(map(str.isalpha, line.text))
        return line.height if is_short and line.height > _HEADING * body else 0

    heights = sorted(set(map(heading_height, lines)), reverse=True)
    for height, group in groupby(lines, heading_height):
        run = list(group)
        if height and len(run) <= 3:
            level = min(heights.index(height) + 1, 6)
            blocks.append(Block(" ".join(line.text for line in run), ((0, run[0].page),), level))
            continue
        for block in unwrapped("\n".join(line.text for line in run), [line.page for line in run]):
            last = blocks[-1] if blocks else None
            # A sentence goes on in the next column.
            if last and not last.level and block.text[0].islower() and last.text[-1] != ".":
                moved = ((offset + len(last.text) + 1, page) for offset, page in block.places)
                blocks[-1] = Block(f"{last.text} {block.text}", (*last.places, *moved))
            else:
                blocks.append(block)
    return blocks


def _pages(data: bytes) -> tuple[list[list[_Line]], int]:
    """The lines of each page, and how many pages are only a picture."""
    try:
        pdf = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code == raw.FPDF_ERR_PASSWORD:
            raise Unreadable("it is locked with a password") from error
        raise
    with closing(pdf):
        if len(pdf) > MAX_PAGES:
            raise Unreadable(f"it has more than {MAX_PAGES:,} pages")
        pages, scanned = [], 0
        for number, page in enumerate(pdf, 1):
            with closing(page):
                pages.append(_lines(page.get_textpage(), number, page.get_height()))
                scanned += not pages[-1] and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    return pages, scanned


def read_pdf(data: bytes) -> Document:
    with _PDFIUM:
        pages, scanned = _pages(data)
    if not (lines := _repaired(_without_margins(pages))):
        raise Unreadable("it has no text layer, as in a scan; run OCR on it first")
    warning = f"{scanned} of {len(pages)} pages are pictures, and were not read" if scanned else ""
    return Document(_blocks(lines), unit="page", warning=warning)
