"""Joins a PDF's lines into headings, paragraphs, lists and code, by where they stand."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile
from typing import Any

from more_itertools import split_when

from mhqa_plugin.corpus.documents.blocks import Block
from mhqa_plugin.corpus.documents.formats.pdf.layout import MARKER, Item
from mhqa_plugin.corpus.documents.formats.pdf.lines import Line
from mhqa_plugin.corpus.documents.formats.pdf.tables import CellLines, Table
from mhqa_plugin.corpus.documents.tables import EMPTY, Cell, Row, is_caption, table_blocks

# A heading's letters are this much taller than the body's.
_HEADING = 1.12
_STOP = re.compile(r"[.!?:。]['\"’”)\]]*(?: \[\w+\])?$")
_DANGLING = re.compile(r"(?:[,-]|\b(?:a|an|the|of|and|or|to|by|with|from|for|in|at|as|is|was))$")
_FIELD = re.compile(r"[A-Z][\w /()-]{0,30}: ")
# How many lines to each side show where a column ends.
_AROUND = 5


class _Typeset:
    """What the whole document says of its type and its words."""

    def __init__(self, lines: Sequence[Line]) -> None:
        sizes, steps = Counter[float](), Counter[float]()
        for line in lines:
            sizes[line.size] += len(line.text)
        for first, second in pairwise(lines):
            if (
                second.text[0].islower()
                and 0 < (step := (second.base - first.base) / first.size) < 3
            ):
                steps[round(step, 1)] += 1
        self.size = max(sizes, key=sizes.__getitem__, default=10)
        self.leading = max(steps, key=steps.__getitem__, default=1.3)
        self.heading_sizes = sorted((s for s in sizes if s > _HEADING * self.size), reverse=True)
        # If most of it is so, that marks nothing.
        self.marks_bold = 2 * sum(line.is_bold for line in lines) <= len(lines)
        self.marks_code = 2 * sum(line.is_fixed for line in lines) <= len(lines)
        text = re.sub(r"\b\w+-\n\w+", " ", "\n".join(line.text for line in lines)).lower()
        self._known = {*re.findall(r"\w+", text), *re.findall(r"\b\w+-\w+", text)}

    def _is_compound(self, first: str, second: str) -> bool:
        """A hyphen stays where the text has it elsewhere, or knows only the halves as words."""
        if not (second[0].islower() and first[-1].isalpha()):
            return True
        first, second = first.lower(), second.lower()
        are_words = len(first) > 3 < len(second) and bool(self._known & {first, second})
        return f"{first}-{second}" in self._known or (
            first + second not in self._known and are_words
        )

    def joined(self, lines: Sequence[Line]) -> Block:
        parts, places, offset = list[str](), list[tuple[int, int]](), 0
        for line, following in zip(lines, [*lines[1:], None], strict=False):
            if not places or places[-1][1] != line.page:
                places.append((offset, line.page))
            first = re.search(r"\b(\w+)-$", line.text[-50:])
            second = following and re.match(r"\w+", following.text)
            if first and second:
                parts.append(
                    line.text if self._is_compound(first[1], second[0]) else line.text[:-1]
                )
            else:
                parts.append(line.text + " " * bool(following))
            offset += len(parts[-1])
        return Block("".join(parts), tuple(places))

    def is_code(self, line: Line) -> bool:
        return self.marks_code and line.is_fixed


def _has_marker(line: Line) -> bool:
    return len(line.words) > 1 and bool(MARKER.fullmatch(line.words[0].text))


def _share_column(line: Line, other: Line) -> bool:
    return line.page == other.page and other.left < line.right and line.left < other.right


def _is_below(line: Line, following: Line) -> bool:
    return following.base > line.base and _share_column(line, following)


def _goes_on(lines: Sequence[Line], number: int, typeset: _Typeset) -> bool:
    """Whether the next line continues this one."""
    line, following = lines[number : number + 2]
    stops, is_lower = bool(_STOP.search(line.text[-20:])), following.text[0].islower()
    step = (following.base - line.base) / line.size
    if abs(line.size - following.size) > 0.08 * line.size:
        return False
    if typeset.is_code(line) and typeset.is_code(following):
        return _is_below(line, following) and step < 3 * typeset.leading
    is_set_off = stops or step > 1.15 * typeset.leading or following.left > line.left + 1
    if typeset.is_code(following) and is_set_off:
        return False
    around = lines[max(number - _AROUND, 0) : number + _AROUND + 1]
    column = [x for x in around if _share_column(line, x) and x.size == line.size]
    room = max([line.right, *(x.right for x in column)]) - line.right
    opening = following.words[0]
    is_full = room < opening.right - opening.left + 0.6 * line.size
    ends_bold = line.is_bold and not following.is_bold
    dangles = bool(_DANGLING.search(line.text[-10:]))
    if _has_marker(following):
        is_spaced = following.words[1].left - opening.right > 0.45 * following.size
        if stops or is_spaced or not is_full or _has_marker(line) or opening.text[0] in "•◦▪■●☐☒":
            return False
    if _is_below(line, following) and step > 1.25 * typeset.leading:
        return is_lower and not stops and is_full and step < 2.6
    if (is_lower or dangles) and not stops:
        return is_full or not (typeset.is_code(line) or ends_bold)
    if line.size > _HEADING * typeset.size:
        return _is_below(line, following) and not stops
    if ends_bold or (_FIELD.match(line.text) and _FIELD.match(following.text)):
        return False
    if not _is_below(line, following):
        return is_full and not stops and len(line.words) > 3 and not following.is_bold
    is_indented = following.left > line.left + 0.5 * line.size and not _has_marker(line)
    if stops and is_indented:
        return False
    # Without a sign of wrapping anywhere near, lines are entries, however alike their lengths.
    is_wrapped = any(x.text[0].islower() or _DANGLING.search(x.text[-10:]) for x in column)
    return is_full and (is_wrapped or (len(line.words) > 7 and not stops))


def _code(lines: Sequence[Line]) -> Block:
    left, texts = min(line.left for line in lines), []
    for line in lines:
        width = (line.words[0].right - line.words[0].left) / len(line.words[0].text) or 1
        texts.append(" " * min(round((line.left - left) / width), 80) + line.text)
    return Block("\n".join(texts), ((0, lines[0].page),), kind="code")


def _block(lines: Sequence[Line], typeset: _Typeset) -> Block:
    first, block = lines[0], typeset.joined(lines)
    if all(map(typeset.is_code, lines)):
        return _code(lines)
    is_short = len(lines) <= 3 and len(block.text) < 200 and any(map(str.isalpha, block.text))
    if is_short and first.size in typeset.heading_sizes:
        return block._replace(level=min(typeset.heading_sizes.index(first.size) + 1, 5))
    if is_short and typeset.marks_bold and all(line.is_bold for line in lines):
        is_heading = not (block.text.endswith((".", ":")) or is_caption(block, is_after=True))
        is_heading = is_heading and first.size >= 0.95 * typeset.size and len(block.text) < 100
        return block._replace(level=6) if is_heading else block._replace(kind="label")
    return block._replace(kind="item") if _has_marker(first) else block


def _paragraphs(lines: Sequence[Line], typeset: _Typeset) -> Iterator[Block]:
    """Footnotes and captions at a column's end come after the sentence that they break into."""
    numbers = split_when(range(len(lines)), lambda number, _: not _goes_on(lines, number, typeset))
    runs, unfinished = list[list[Line]](), None
    for run in ([lines[number] for number in own] for own in numbers):
        is_body = abs(run[0].size - typeset.size) < 0.05 * typeset.size
        resumes = is_body and run[0].text[0].islower() and not _has_marker(run[0])
        if resumes and unfinished and not _is_below(unfinished[-1], run[0]):
            unfinished += run
        else:
            runs.append(run)
        if is_body:
            owner = runs[-1] if runs[-1] is run or not unfinished else unfinished
            unfinished = (
                None if _STOP.search(run[-1].text[-20:]) or typeset.is_code(run[-1]) else owner
            )
    item: Line | None = None
    for run in runs:
        block = _block(run, typeset)
        is_indented = bool(item and 0.5 < (run[0].left - item.left) / item.size < 10)
        if not (is_nested := is_indented and not block.level):
            item = run[0] if block.kind == "item" else None
        yield block._replace(is_nested=is_nested)


def _rows(table: Table, typeset: _Typeset) -> Iterator[Row]:
    cells: dict[int, Cell] = {}
    for row in table.rows:
        for lines in row:
            if lines and id(lines) not in cells:
                cells[id(lines)] = Cell.of(typeset.joined(lines), all(x.is_bold for x in lines))
        yield Row([cells.get(id(lines), EMPTY) for lines in row])


def _is_rest_of_row(row: list[CellLines], before: list[CellLines]) -> bool:
    """Whether the page's end has cut through a row."""
    filled = [cell for cell in row if cell]
    goes_on = not row[0] or row[0][0].text[0].islower()
    is_sparser = len(filled) < sum(map(bool, before))
    return goes_on and is_sparser and all(any(map(str.isalpha, c[0].text)) for c in filled)


def _continued(tables: list[Table]) -> Iterator[Table]:
    """A table goes on over a page's end, with or without its header."""

    def are_apart(first: Table, second: Table) -> bool:
        share_page = first.lines[-1].page == second.lines[0].page
        return share_page or len(first.rows[0]) != len(second.rows[0])

    def texts(row: list[CellLines]) -> list[list[str]]:
        return [[line.text for line in cell] for cell in row]

    for first, *rest in split_when(tables, are_apart):
        for part in rest:
            head = takewhile(
                lambda rows: texts(rows[0]) == texts(rows[1]),
                zip(first.rows, part.rows, strict=False),
            )
            rows = part.rows[len(list(head)) :]
            if rows and _is_rest_of_row(rows[0], first.rows[-1]):
                for cell, more in zip(first.rows[-1], rows.pop(0), strict=True):
                    cell.extend(line for line in more if line not in cell)
            first.rows += rows
        yield first


def blocks_of(items: Sequence[Item]) -> Iterator[Block]:
    typeset = _Typeset(
        [x for item in items for x in (item.lines if isinstance(item, Table) else [item])]
    )
    parts: list[Block | Table | None] = [None]
    runs: Iterator[list[Any]] = split_when(items, lambda a, b: type(a) is not type(b))
    for run in runs:
        parts += _continued(run) if isinstance(run[0], Table) else _paragraphs(run, typeset)
    for before, part, after in zip(parts, parts[1:], [*parts[2:], None], strict=False):
        if isinstance(part, Table):
            beside = ((before, False), (after, True))
            named = [
                b.text for b, is_after in beside if isinstance(b, Block) and is_caption(b, is_after)
            ]
            yield from table_blocks(_rows(part, typeset), caption="".join(named[:1]).rstrip(": "))
        elif part:
            yield part
