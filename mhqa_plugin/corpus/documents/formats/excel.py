"""Excel's .xlsx: the cells that are shown, as they are shown.

Sheets are streamed with lxml. openpyxl takes five times as long, and in its streaming mode does
not say which rows are hidden or which cells are merged.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import Any, NamedTuple

from lxml import etree
from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils import column_index_from_string, range_boundaries
from openpyxl.utils.escape import unescape

from mhqa_plugin.corpus.documents.blocks import Block, Document
from mhqa_plugin.corpus.documents.formats.number_formats import shown
from mhqa_plugin.corpus.documents.formats.office import Package, attribute, is_on
from mhqa_plugin.corpus.documents.formats.sheets import sheet_blocks
from mhqa_plugin.corpus.documents.markup.inline import power_sign
from mhqa_plugin.corpus.documents.source import (
    MAX_UNPACKED_BYTES,
    Source,
    Unreadable,
    check_elements,
)
from mhqa_plugin.corpus.documents.tables import EMPTY, MAX_CELLS, Cell, Row, check_size

# These two follow the settings of the reader's computer, so we write them in the one safe way.
_FORMATS = BUILTIN_FORMATS | {14: "yyyy-mm-dd", 22: "yyyy-mm-dd h:mm"}
_FORMATS |= dict.fromkeys((*range(27, 32), 36, *range(50, 59)), "yyyy-mm-dd")
# openpyxl's copy of this one lacks its semicolons.
_FORMATS[44] = _FORMATS[43].replace("_(*", '_("$"*')
# A cell has two, or with a formula three, and an empty one with a style has one.
_MOST_ELEMENTS = 3 * MAX_CELLS
_TRUE = ("1", "true")
_LAST_COLUMN = 16_384

# By row and column.
_Cells = dict[int, dict[int, Cell]]


class _Style(NamedTuple):
    code: str = "General"
    is_bold: bool = False
    is_unseen: bool = False


def _styles(root: Any) -> dict[str, _Style]:
    own = root.iterfind("{*}numFmts/{*}numFmt")
    codes = _FORMATS | {int(given.get("numFmtId")): given.get("formatCode", "") for given in own}
    fonts = dict(enumerate(root.iterfind("{*}fonts/{*}font")))
    styles = {}
    for number, style in enumerate(root.iterfind("{*}cellXfs/{*}xf")):
        code = codes.get(int(style.get("numFmtId", 0)), "General")
        font = fonts.get(int(style.get("fontId", 0)), style)
        is_unseen = is_on(font.find("{*}strike")) or code == ";;;"
        styles[str(number)] = _Style(code, is_on(font.find("{*}b")), is_unseen)
    return styles


def _string(item: Any) -> str:
    if len(item) == 1 and not len(item[0]):
        parts = [item[0].text or ""]
    else:
        parts = [item.findtext("{*}t") or ""]
        for run in item.iterfind("{*}r"):
            text = "" if is_on(run.find("{*}rPr/{*}strike")) else run.findtext("{*}t") or ""
            is_raised = attribute(run.find("{*}rPr/{*}vertAlign"), "val") == "superscript"
            parts.append(power_sign(text) * is_raised + text)
    text = "".join(parts)
    return " ".join((unescape(text) if "_x" in text else text).split())


def _streamed(package: Package, name: str | None, *tags: str) -> Iterator[Any]:
    if name is None:
        return
    check_elements(package.elements(name), _MOST_ELEMENTS)
    with package.open(name) as stream:
        names = [f"{{*}}{tag}" for tag in tags]
        for _, element in etree.iterparse(stream, tag=names, resolve_entities=False):
            yield element
            element.clear()
            while element.getprevious() is not None:
                del element.getparent()[0]


class _Workbook:
    def __init__(self, package: Package) -> None:
        main = package.targets("").get("officeDocument", "xl/workbook.xml")
        self._package, self._root, self._targets = package, package.xml(main), package.targets(main)
        self._styles = _styles(package.xml(self._targets.get("styles")))
        self._is_1904 = attribute(self._root.find("{*}workbookPr"), "date1904") in _TRUE
        self._count, self.uncomputed, self.filtered = 0, 0, 0
        self._strings = []
        for item in _streamed(package, self._targets.get("sharedStrings"), "si"):
            self._strings.append(_string(item))
            self._counted(1)
        self._count = 0

    def _counted(self, cells: int) -> None:
        self._count += cells
        if self._count > MAX_CELLS:
            raise Unreadable(f"it has more than {MAX_CELLS:,} cells")

    def _text(self, cell: Any, style: _Style) -> str:
        kind, value, has_formula = cell.get("t", "n"), None, False
        for child in cell:
            if child.tag.endswith("v"):
                value = child.text
            elif child.tag.endswith("is"):
                return _string(child)
            else:
                has_formula = True
        if not value:
            self.uncomputed += has_formula and kind != "str"
            return ""
        if kind == "s":
            return self._strings[int(value)]
        if kind == "n":
            return shown(float(value), style.code, self._is_1904)
        return ("FALSE", "TRUE")[value in _TRUE] if kind == "b" else " ".join(value.split())

    def _row(self, row: Any, hidden: set[int]) -> dict[int, Cell]:
        cells, column = {}, 0
        for cell in row:
            letters = cell.get("r", "").rstrip("0123456789")
            column = column_index_from_string(letters) if letters else column + 1
            style = self._styles.get(cell.get("s", "0")) or _Style()
            is_shown = len(cell) and not (style.is_unseen or column in hidden)
            if is_shown and (text := self._text(cell, style)):
                cells[column] = Cell(text, is_marked=style.is_bold)
        self._counted(len(cells) or 1)
        return cells

    def _rows(self, part: str) -> list[Row]:
        cells: _Cells = {}
        hidden_columns, hidden_rows, merges, number = set[int](), set[int](), [], 0
        for element in _streamed(self._package, part, "col", "row", "mergeCell", "autoFilter"):
            tag, is_hidden = element.tag.rpartition("}")[2], element.get("hidden") in _TRUE
            if tag == "row":
                number = int(element.get("r", number + 1))
                if is_hidden:
                    hidden_rows.add(number)
                elif own := self._row(element, hidden_columns):
                    cells[number] = own
            elif tag == "col" and is_hidden and len(hidden_columns) < _LAST_COLUMN:
                first, last = (min(int(element.get(end)), _LAST_COLUMN) for end in ("min", "max"))
                hidden_columns.update(range(max(first, 1), last + 1))
            elif tag == "mergeCell":
                merges.append(range_boundaries(element.get("ref")))
            elif tag == "autoFilter":
                self.filtered += len(hidden_rows)
        columns = sorted({column for own in cells.values() for column in own})
        check_size(len(columns), 0)
        self._merge(cells, columns, merges)
        rows: list[Row] = []
        for number, own in cells.items():
            if number - 1 not in cells and number - 1 not in hidden_rows:
                rows.append(Row([], number - 1))
            used = columns[: bisect_right(columns, max(own))]
            self._counted(len(used) - len(own))
            rows.append(Row([own.get(column, EMPTY) for column in used], number))
        return rows

    def _merge(self, cells: _Cells, columns: list[int], merges: list[Any]) -> None:
        """Puts each merged cell in all of its places that other cells make part of the table."""
        numbers = sorted(cells)
        for left, top, right, bottom in merges:
            if cell := cells.get(top, {}).get(left):
                across = columns[bisect_left(columns, left) : bisect_right(columns, right)]
                for number in numbers[bisect_left(numbers, top) : bisect_right(numbers, bottom)]:
                    cells[number] |= dict.fromkeys(across, cell)
                    self._counted(len(across))

    def blocks(self) -> Iterator[Block]:
        for sheet in self._root.iterfind("{*}sheets/{*}sheet"):
            part = self._targets.get(attribute(sheet, "id") or "")
            if part and sheet.get("state", "visible") == "visible":
                yield from sheet_blocks(self._rows(part), sheet.get("name"))


def read(source: Source) -> Document:
    with Package(source.data, max_xml_bytes=MAX_UNPACKED_BYTES) as package:
        blocks = list((workbook := _Workbook(package)).blocks())
    if count := workbook.uncomputed:
        source.warnings.append(f"{count:,} formulas have no value yet; open the file and save it")
    if count := workbook.filtered:
        source.warnings.append(f"{count:,} rows are hidden or filtered out, and were not read")
    return Document(blocks)
