"""PDF: the text layer, without running headers, page numbers and the typesetter's hyphens."""

import re
import unicodedata
from bisect import bisect_right
from collections import Counter
from contextlib import closing
from functools import partial
from itertools import accumulate, chain, groupby
from typing import NamedTuple

import pypdfium2
from pypdfium2 import raw

from mhqa_plugin.documents.limits import MAX_PAGES
from mhqa_plugin.documents.passage import Block, Document, Unreadable
from mhqa_plugin.documents.text_files import unwrapped

# PDFium gives a hyphen at a line's end as this, and joins the lines.
_BROKEN = re.compile(r"\b(\w+)[\ufffe\x02](\w+)")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_MAY_BE_MARK = re.compile(r"(?<=\d)\d(?!\w)|^\d\d?(?=[A-Z])")
_PAGE_NUMBER = re.compile(r"\W*(?:page )?#(?: ?(?:of|/) ?#)?\W*", re.IGNORECASE)
# A heading's letters are this much taller than the body's, and a footnote's mark this much shorter.
_HEADING, _MARK = 1.15, 0.8


class _Line(NamedTuple):
    text: str
    page: int
    height: float


def _lines(page: pypdfium2.PdfTextPage, number: int) -> list[_Line]:
    def height(offset: int) -> float:
        if (index := raw.FPDFText_GetCharIndexFromTextIndex(page, offset)) < 0:
            return 0.0
        _, bottom, _, top = page.get_charbox(index, loose=True)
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
        lines.append(_Line(_MAY_BE_MARK.sub(partial(apart, line), line[0]), number, size))
    return lines


def _without_margins(pages: list[list[_Line]]) -> list[_Line]:
    """Drops a first or last line that is a number, or that most pages have but for its numbers."""

    def shape(line: _Line) -> tuple[str, float]:
        return re.sub(r"\d+", "#", line.text), line.height

    margins = [{*page[:2], *page[-2:]} for page in pages]
    counts = Counter(chain.from_iterable({*map(shape, lines)} for lines in margins))
    kept = []
    for page in pages:
        body = list(page)
        for end in (0, 0, -1, -1):
            form = shape(body[end]) if len(body) > 1 else ("", 0)
            is_running = counts[form] > max(len(pages) / 3, 2) or counts[form] == len(pages) > 1
            is_number = _PAGE_NUMBER.fullmatch(form[0]) and (counts[form] > 1 or len(pages) == 1)
            if is_number or (is_running and not form[0].endswith(".")):
                body.pop(end)
        kept += body
    return kept


def _mended(lines: list[_Line]) -> list[_Line]:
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
    body, blocks = max(amounts, key=amounts.__getitem__), []

    def heading_height(line: _Line) -> float:
        is_short = len(line.text) < 120 and any(map(str.isalpha, line.text))
        return line.height if is_short and line.height > _HEADING * body else 0

    heights = sorted(set(map(heading_height, lines)), reverse=True)
    for height, group in groupby(lines, heading_height):
        run = list(group)
        if height and len(run) <= 3:
            level = min(heights.index(height) + 1, 6)
            blocks.append(Block(" ".join(line.text for line in run), run[0].page, level))
            continue
        starts = list(accumulate((len(line.text) + 1 for line in run), initial=0))
        for start, text in unwrapped("\n".join(line.text for line in run)):
            page = run[bisect_right(starts, start) - 1].page
            if blocks and not blocks[-1].level and text[0].islower() and blocks[-1].text[-1] != ".":
                blocks[-1] = blocks[-1]._replace(text=f"{blocks[-1].text} {text}")
            else:
                blocks.append(Block(text, page))
    return blocks


def read_pdf(data: bytes) -> Document:
    try:
        pdf = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code == raw.FPDF_ERR_PASSWORD:
            raise Unreadable("it is locked with a password") from error
        raise
    with closing(pdf):
        if len(pdf) > MAX_PAGES:
            raise Unreadable(f"it has more than {MAX_PAGES:,} pages")
        pages = []
        for number, page in enumerate(pdf, 1):
            with closing(page):
                pages.append(_lines(page.get_textpage(), number))
    if not (lines := _mended(_without_margins(pages))):
        raise Unreadable("it has no text layer, as in a scan; run OCR on it first")
    return Document(_blocks(lines), unit="page")
