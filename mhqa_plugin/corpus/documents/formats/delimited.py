"""CSV and TSV, with whichever separator the file has."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, count, islice

from more_itertools import peekable

from mhqa_plugin.corpus.documents.blocks import Document, joined
from mhqa_plugin.corpus.documents.formats.sheets import sheet_blocks
from mhqa_plugin.corpus.documents.source import Source
from mhqa_plugin.corpus.documents.tables import EMPTY, Cell, Row, check_size
from mhqa_plugin.corpus.limits import MAX_RECORD_CHARACTERS

_SEPARATORS = "\t;,|"
_SAMPLE = 50
_MOST_LINES_OF_ROW = 1000
# Excel's way to name the separator, and to keep a number's leading zeros.
_DECLARED = re.compile(r"sep=(.)\n", re.IGNORECASE)
_AS_TEXT = re.compile(r'="([^"]*)"')


def rows_of(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """The first line and the cells of each row. `lines` keep their ends.

    Many files quote nothing, so where quotes do not pair as in CSV, they are just text.
    """
    csv.field_size_limit(MAX_RECORD_CHARACTERS)
    waiting, number, width, unpaired = peekable(lines), 1, 0, 0

    def ahead() -> Iterator[str]:
        for place in range(_MOST_LINES_OF_ROW):
            try:
                yield waiting[place]
            except IndexError:
                return

    for line in waiting:
        cells, taken = line.rstrip("\n").split(separator), 1
        if '"' in line:
            reader = csv.reader(
                chain([line], ahead() if number > unpaired else ()),
                delimiter=separator,
                strict=True,
                skipinitialspace=True,
            )
            try:
                quoted = next(reader)
                if reader.line_num == 1 or len(cells) < width or len(quoted) >= width:
                    cells, taken = quoted, reader.line_num
            except csv.Error:
                if reader.line_num > _SAMPLE:  # So that those lines are not tried again and again.
                    unpaired = number + reader.line_num - 2
        yield number, cells
        for _ in range(taken - 1):
            next(waiting)
        number, width = number + taken, width or len(cells)


def separator_of(lines: list[str], preferred: str) -> str:
    """The one by which most rows have the same number of cells. csv.Sniffer fails on a title."""

    def fit(separator: str) -> tuple[int, bool, int]:
        rows = islice(rows_of(lines, separator), _SAMPLE)
        widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
        width, rows_alike = widths.most_common(1)[0] if widths else (0, 0)
        return rows_alike, separator == preferred == "\t", width

    best = max([preferred, *_SEPARATORS], key=fit)
    # In a file of one column, some cells may have a semicolon or a comma of their own.
    filled = sum(any(cells) for _, cells in islice(rows_of(lines, best), _SAMPLE))
    return best if 3 * fit(best)[0] > filled else preferred


def _cell(text: str, line: int) -> Cell:
    if "\n" in text:
        block = joined(
            (" ".join(part.split()), line + n) for n, part in enumerate(text.split("\n"))
        )
        return Cell.of(block)
    if text[:1] == "=" and (kept := _AS_TEXT.fullmatch(text)):
        text = kept[1]
    return Cell(words, ((0, line),)) if (words := " ".join(text.split())) else EMPTY


def table_of(source: Source) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line in the file, and its cells."""
    # Excel may save a million empty rows after the last.
    text = source.text.rstrip(f"{_SEPARATORS} \n")
    check_size(0, max(map(text.count, _SEPARATORS)) + text.count("\n"))
    declared = _DECLARED.match(text)
    lines = re.findall(r"[^\n]*\n|[^\n]+", text[declared.end() if declared else 0 :])
    usual = "\t" if source.path.suffix.lower() == ".tsv" else ","
    separator = declared[1] if declared else separator_of(lines[:_MOST_LINES_OF_ROW], usual)
    return ((line + bool(declared), cells) for line, cells in rows_of(lines, separator))


def read(source: Source) -> Document:
    rows = []
    for number, (line, texts) in zip(count(1), table_of(source)):
        while texts and not texts[-1]:
            texts.pop()
        check_size(len(texts), 0)
        cells = []
        for content in texts:
            cells.append(_cell(content, line))
            line += content.count("\n")
        rows.append(Row(cells, number))
    return Document(sheet_blocks(rows))
