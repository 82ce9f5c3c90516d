"""Finds the tables in a sheet's rows, whether those come from Excel or from CSV."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

from mhqa_plugin.corpus.documents.blocks import Block
from mhqa_plugin.corpus.documents.tables import (
    Row,
    is_amount,
    is_marked,
    is_value,
    plain,
    table_blocks,
)

_LONGEST_LETTERHEAD = 20
_UNNAMED = re.compile(r"(?:Sheet|Tabelle|Feuil|Hoja|Blad|Foglio|Planilha) ?\d*", re.IGNORECASE)


def _is_like(row: Row, near: Sequence[Row]) -> bool:
    """Whether it has a text that another row has in the same column, or a word for a value."""
    is_capital = row.filled[0].text[0].isupper()
    return any(
        cell.text == other.at(n).text
        or (is_capital and cell.text[0].islower() and is_value(other.at(n)))
        for other in near
        for n, cell in enumerate(row.cells)
        if cell.text
    )


def _opens_table(rows: Sequence[Row], start: int, first: int) -> bool:
    """Whether the row `start`, which follows empty ones, is a header or the title above one.

    Empty rows may also lie within a table, so it must differ from the rows since `first`.
    """
    head = next(
        (n for n in range(start, min(start + 3, len(rows) - 1)) if len(rows[n].filled) > 1), None
    )
    before = [row for row in rows[max(first, start - 4) : start] if len(row.filled) > 1]
    if head is None or len(before) < 2:
        return False
    row, last, following, has_title = rows[head], before[-1], rows[head + 1], head > start
    if is_marked(row) and not (is_marked(last) and is_marked(following)):
        is_total = any(map(is_amount, row.filled[1:])) and len(row.cells) == len(last.cells)
        return has_title or not (is_total or all(map(is_value, row.filled[1:])))
    if any(map(is_value, row.filled)):
        return False
    if not has_title and len(row.cells) == len(last.cells) and _is_like(row, [last, following]):
        return False
    return any(
        is_value(following.at(n)) and (n >= len(last.cells) or is_value(last.at(n)) or has_title)
        for n, cell in enumerate(row.cells)
        if len(cell.text) > 2 and cell.text.lower() not in ("n/a", "tbd", "tbc", "none", "unknown")
    )


def _count_letterhead(rows: Sequence[Row]) -> int:
    """How many rows, such as an invoice's addresses, stand above a bold header that is wider."""
    for number, (row, following) in enumerate(pairwise(rows[:_LONGEST_LETTERHEAD])):
        above = rows[:number]
        is_header = is_marked(row) and not (is_marked(following) or any(map(is_amount, row.cells)))
        if is_header and 1 < max((len(o.filled) for o in above), default=0) < len(row.filled):
            # The row above is its upper tier if that is bold or merged, or leaves the corner free.
            upper = above[-1]
            is_tier = is_marked(upper) or _has_merge(upper) or not upper.at(0).text
            return 0 if is_tier and upper.number == (row.number or 0) - 1 else number
    return 0


def _has_merge(row: Row) -> bool:
    return any(cell is following and cell.text for cell, following in pairwise(row.cells))


def sheet_blocks(rows: Sequence[Row], name: str | None = None) -> Iterator[Block]:
    """`rows` have their numbers. Hidden ones are not among them, but empty ones may be."""
    filled, starts = list[Row](), [0]
    gaps: list[int] = []
    for row in rows:
        if any(cell.text for cell in row.cells):
            filled.append(row)
        elif filled and gaps[-1:] != [len(filled)]:
            gaps.append(len(filled))
    # Wherever it stands, a lone cell above an empty row is a title, and heads no columns.
    if gaps and all(len(row.filled) == 1 for row in filled[: gaps[0]]):
        filled[: gaps[0]] = [row._replace(cells=row.filled) for row in filled[: gaps[0]]]
    for gap in gaps:
        if _opens_table(filled, gap, starts[-1]):
            starts.append(gap)
    caption = "" if not name or _UNNAMED.fullmatch(name) else name
    for start, stop in zip(starts, [*starts[1:], len(filled)], strict=True):
        yield Block("", level=1)
        head = start + _count_letterhead(filled[start:stop])
        table = table_blocks(filled[head:stop], caption=caption, is_sheet=True)
        for block in chain(map(plain, filled[start:head]), table):
            yield block._replace(sheet=name) if name else block
