"""PDF: the text layer as it is laid out. `pages` reads, `layout` orders, and `paragraphs` joins."""

from contextlib import closing
from threading import Lock

import pypdfium2
from pypdfium2 import raw

from mhqa_plugin.corpus.documents.blocks import Block, Document, at
from mhqa_plugin.corpus.documents.formats.pdf.layout import Item, items_of
from mhqa_plugin.corpus.documents.formats.pdf.margins import without_margins
from mhqa_plugin.corpus.documents.formats.pdf.pages import read_page
from mhqa_plugin.corpus.documents.formats.pdf.paragraphs import blocks_of
from mhqa_plugin.corpus.documents.reading_order import Box
from mhqa_plugin.corpus.documents.source import Source, Unreadable

MAX_PAGES, MAX_WORDS = 10_000, 3_000_000
# PDFium may not be called from two threads at once, even for different documents.
_PDFIUM = Lock()


def _pages(data: bytes) -> tuple[list[tuple[list[Item], Box]], int]:
    """What stands on each page, with the page's edges, and how many pages are only a picture."""
    try:
        pdf = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code == raw.FPDF_ERR_PASSWORD:
            raise Unreadable("it is locked with a password") from error
        raise
    with closing(pdf):
        if len(pdf) > MAX_PAGES:
            raise Unreadable(f"it has more than {MAX_PAGES:,} pages")
        pdf.init_forms()
        pages, scanned, words = [], 0, 0
        for number, given in enumerate(pdf, 1):
            with closing(given):
                page = read_page(given)
            if (words := words + len(page.words)) > MAX_WORDS:
                raise Unreadable(f"it has more than {MAX_WORDS:,} words")
            pages.append((items_of(page, number), page.frame))
            scanned += page.is_scan
    return pages, scanned


def read(source: Source) -> Document:
    with _PDFIUM:
        pages, scanned = _pages(source.data)
    body, margins = without_margins(pages)
    if not body:
        raise Unreadable("it has no text layer, as in a scan; run OCR on it first")
    if scanned:
        source.warnings.append(f"{scanned} of {len(pages)} pages are pictures, and were not read")
    after = [Block("", level=1), *(at(text, page) for text, page in margins)] if margins else []
    return Document([*blocks_of(body), *after], unit="page")
