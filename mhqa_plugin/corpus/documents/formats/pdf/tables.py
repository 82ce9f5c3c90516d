"""Finds a page's tables: by their ruled lines, or by the white space between their columns."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from statistics import median

import numpy as np
from more_itertools import split_when

from mhqa_plugin.corpus.documents.formats.pdf.lines import Line, phrases, rows_of, whole
from mhqa_plugin.corpus.documents.formats.pdf.words import Word
from mhqa_plugin.corpus.documents.reading_order import Box

# In points. Lines this near each other meet.
_NEAR = 3
_MOST_CELLS = 10_000
# A frame with more in one of its boxes lays out the page.
_LONGEST_CELL = 1500
_NUMBER = re.compile(r"[^\w]{0,2}\d[\d\s.,%)]*")

# A merged cell is one list, which stands in each of its places.
CellLines = list[Line]


@dataclass
class Table:
    rows: list[list[CellLines]]

    @property
    def lines(self) -> list[Line]:
        return [line for row in self.rows for cell in row for line in cell]


def _frames(rules: list[Box]) -> Iterator[tuple[list[Box], list[Box]]]:
    """The lines across and the lines down of each figure whose lines meet."""
    boxes, left = np.array(rules).reshape(-1, 4), np.ones(len(rules), bool)
    for start in range(len(rules)):
        found = [start] if left[start] else []
        left[start] = False
        for number in found:
            near = (boxes[:, :2] <= boxes[number, 2:] + _NEAR) & (
                boxes[:, 2:] >= boxes[number, :2] - _NEAR
            )
            (new,) = np.nonzero(near.all(1) & left)
            left[new] = False
            found += new.tolist()
        across = [r for n in found if (r := rules[n]).right - r.left > r.bottom - r.top]
        down = [r for n in found if (r := rules[n]).right - r.left <= r.bottom - r.top]
        if across and down:
            yield across, down


def _edges(places: list[float]) -> list[float]:
    return [median(run) for run in split_when(sorted(places), lambda a, b: b - a > _NEAR)]


def _origins(
    xs: list[float], ys: list[float], across: list[Box], down: list[Box]
) -> dict[tuple[int, int], tuple[int, int]]:
    """For each place in the grid, the first place of its cell."""
    ruled = set[tuple[str, int, int]]()
    middles = [[(a + b) / 2 for a, b in pairwise(edges)] for edges in (xs, ys)]
    for rule in across:
        columns = range(bisect(middles[0], rule.left), bisect(middles[0], rule.right))
        ruled.update(("above", bisect(middles[1], rule.top), column) for column in columns)
    for rule in down:
        rows = range(bisect(middles[1], rule.top), bisect(middles[1], rule.bottom))
        ruled.update(("before", row, bisect(middles[0], rule.left)) for row in rows)
    origins: dict[tuple[int, int], tuple[int, int]] = {}
    for row, column in product(range(len(ys) - 1), range(len(xs) - 1)):
        if column and ("before", row, column) not in ruled:
            origins[row, column] = origins[row, column - 1]
        elif row and ("above", row, column) not in ruled:
            origins[row, column] = origins[row - 1, column]
        else:
            origins[row, column] = row, column
    return origins


def _unruled_rows(row: list[CellLines]) -> Iterator[list[CellLines]]:
    """Some tables rule only their columns. Numbers one above another then tell the rows."""
    stacks = [
        cell for cell in row if len(cell) > 1 and all(_NUMBER.fullmatch(x.text) for x in cell)
    ]
    if not stacks or len(row[0]) < len(stacks[0]) or (len(stacks) < 2 and len(stacks[0]) < 3):
        yield row
        return
    tops = [line.base - line.size / 2 for line in max(stacks, key=len)[1:]]
    for number in range(len(tops) + 1):
        yield [[line for line in cell if bisect(tops, line.base) == number] for cell in row]


def ruled_tables(words: list[Word], rules: list[Box], page: int) -> Iterator[Table]:
    taken = set[int]()
    for across, down in _frames(rules):
        both = across + down
        xs = _edges(
            [min(r.left for r in both), max(r.right for r in both), *(r.left for r in down)]
        )
        ys = _edges(
            [min(r.top for r in both), max(r.bottom for r in both), *(r.top for r in across)]
        )
        if len(xs) < 3 or len(ys) < 3 or len(xs) * len(ys) > _MOST_CELLS:
            continue
        origins, own = _origins(xs, ys, across, down), defaultdict(list)
        for word in words:
            place = bisect(ys, word.middle[1]) - 1, bisect(xs, word.middle[0]) - 1
            if place in origins and id(word) not in taken:
                own[origins[place]].append(word)
        cells = {
            place: [*map(whole, rows_of(phrases(inside, page)))] for place, inside in own.items()
        }
        is_grid = min(len({place[axis] for place in cells}) for axis in (0, 1)) > 1
        is_full = len(cells) > 0.25 * len(set(origins.values()))
        lengths = (sum(len(word.text) for word in inside) for inside in own.values())
        if is_grid and is_full and max(lengths) < _LONGEST_CELL:
            taken.update(id(word) for inside in own.values() for word in inside)
            grid = (
                [cells.get(origins[row, n], []) for n in range(len(xs) - 1)]
                for row in range(len(ys) - 1)
            )
            yield Table([part for row in grid for part in _unruled_rows(row)])


def columns_of(rows: Sequence[list[Line]]) -> list[list[float]]:
    """The left and right edge of each. The fullest rows decide, so a cell may span several."""
    columns: list[list[float]] = []
    for number, row in sorted(enumerate(rows), key=lambda pair: (-len(pair[1]), -pair[0])):
        for line in row:
            met = [edges for edges in columns if edges[0] < line.right and line.left < edges[1]]
            if len(met) == 1:
                met[0][:] = min(met[0][0], line.left), max(met[0][1], line.right)
            # A heading may stand over the gap between its columns.
            elif not met and (
                number or not columns or line is row[0] or line.left > max(columns)[1]
            ):
                columns.append([line.left, line.right])
    return sorted(columns)


def _parted(line: Line, columns: list[list[float]]) -> Iterator[Line]:
    """Cells that nearly touch look like one phrase, but for a wider space where a column starts."""

    def is_between(first: Word, second: Word) -> bool:
        is_wide = second.left - first.right > 0.4 * line.size
        return is_wide and any(
            first.right <= b[0] and a[1] <= second.left + 1 for a, b in pairwise(columns)
        )

    return (Line(words, line.page) for words in split_when(line.words, is_between))


def _cells(row: list[Line], columns: list[list[float]], is_upper: bool) -> list[CellLines]:
    """The headings of an upper tier share the columns between them, by which is nearest."""
    cells: list[CellLines] = [[] for _ in columns]

    def distance(line: Line, edges: list[float]) -> float:
        return abs(line.left + line.right - sum(edges))

    for line in (part for phrase in row for part in _parted(phrase, columns)):
        met = [
            n for n, (left, right) in enumerate(columns) if left < line.right and line.left < right
        ]
        met = met or [min(range(len(columns)), key=lambda n: distance(line, columns[n]))]
        cells[met[0]].append(line)
        for number in met[1:]:
            cells[number] = cells[met[0]]
    upper = [cell for cell in cells[1:] if cell and cell is not cells[0]]
    for number in range(1, len(columns)) if is_upper and upper else ():
        is_from_left = all(any(abs(c[0].left - left) < 1 for left, _ in columns) for c in upper)
        before = [cell for cell in upper if cell[0].left < columns[number][1]]
        nearest = min(upper, key=lambda cell: distance(cell[0], columns[number]))
        cells[number] = cells[number] or (before[-1] if is_from_left and before else nearest)
    return cells


def _starts_row(
    rows: Sequence[list[Line]], columns: list[list[float]], rules: list[Box]
) -> list[bool]:
    """For each line after the first, whether it starts a row, or goes on with wrapped cells.

    Ruled lines tell if there are enough, then wider gaps, and then what the line holds.
    """
    pairs, size = [(above[0], row[0]) for above, row in pairwise(rows)], rows[1][0].size
    heights = [rule.top for rule in rules if rule.left <= columns[0][1] < rule.right]
    is_ruled = [any(above.base < y < line.base for y in heights) for above, line in pairs]
    steps = [line.base - above.base for above, line in pairs]
    # A cell that is centred in its row may lie half a line from its neighbour.
    leading = min((step for step in steps if step > size), default=size)
    leading = min(leading, 1.5 * size if min(steps) < size else leading)
    is_wide = [step > leading + 0.2 * size for step in steps]
    opens = [
        row[0].left < columns[0][1] and not (len(row) < len(columns) and row[0].text[0].islower())
        for row in rows[1:]
    ]
    has_number = [any(_NUMBER.fullmatch(line.text) for line in row[1:]) for row in rows[1:]]
    records = sum(first and len(row) > 1 for first, row in zip(opens, rows[1:], strict=True))
    for signs in (is_ruled, is_wide):
        if sum(signs) > max(records / 2, 1) or all(signs):
            return [ruled or sign for ruled, sign in zip(is_ruled, signs, strict=True)]
    return list(map(any, zip(is_ruled, is_wide, opens, has_number, strict=True)))


def _has_tiers(rows: Sequence[list[Line]], columns: list[list[float]]) -> bool:
    """Whether the first line names groups of columns, and the second each column."""
    if len(rows) < 3:
        return False
    upper, lower, first_edge = rows[0], rows[1], columns[0][1]
    names = lower[1:] if len(lower) == len(columns) else lower
    has_no_corner = upper[0].left > first_edge
    is_sparse = len(upper) < len(columns) - has_no_corner and upper[-1].left > first_edge
    # Four digits may be a year.
    has_amounts = any(_NUMBER.fullmatch(name.text) and len(name.text) != 4 for name in names)
    is_apart = lower[0].base - upper[0].base > upper[0].size
    return is_sparse and is_apart and len(names) == len(columns) - 1 and not has_amounts


def spaced_table(rows: Sequence[list[Line]], rules: list[Box]) -> Table:
    columns = columns_of(rows)
    has_tiers = _has_tiers(rows, columns)
    table = [_cells(rows[0], columns, has_tiers)]
    for number, (row, starts) in enumerate(
        zip(rows[1:], _starts_row(rows, columns, rules), strict=True)
    ):
        cells = _cells(row, columns, False)
        if starts or (has_tiers and not number):
            table.append(cells)
        else:
            for above, cell in zip(table[-1], cells, strict=True):
                above.extend(line for line in cell if line not in above)
    return Table(table)
