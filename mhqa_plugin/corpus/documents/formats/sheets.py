"""Finds the tables in a sheet's rows, whether those come from Excel or from CSV."""

import re
from collections.abc import Iterator, Sequence

from mhqa_plugin.corpus.documents.blocks import Block
from mhqa_plugin.corpus.documents.tables import Row, is_marked, is_value, table_blocks

_UNNAMED = re.compile(r"(?:Sheet|Tabelle|Feuil|Hoja|Blad|Foglio|Planilha) ?\d*", re.IGNORECASE)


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
    row, last, following = rows[head], before[-1], rows[head + 1]
    if is_marked(row) and not (is_marked(last) and is_marked(following)):
        return not all(map(is_value, row.filled[1:])) or head > start
    has_values = any(
        is_value(following.at(n)) and (n >= len(last.cells) or is_value(last.at(n)) or head > start)
        for n, cell in enumerate(row.cells)
        if len(cell.text) > 2 and cell.text.lower() not in ("n/a", "tbd", "tbc", "none", "unknown")
    )
    return has_values and not any(map(is_value, row.filled))


def sheet_blocks(rows: Sequence[Row], name: str | None = None) -> Iterator[Block]:
    """`rows` have their numbers. Hidden ones are not among them, but empty ones may be."""
    filled, starts = list[Row](), [0]
    gaps: list[int] = []
    for row in rows:
        if any(cell.text for cell in row.cells):
            filled.append(row)
        elif filled and gaps[-1:] != [len(filled)]:
            gaps.append(len(filled))
    for gap in gaps:
        if _opens_table(filled, gap, starts[-1]):
            starts.append(gap)
    caption = "" if not name or _UNNAMED.fullmatch(name) else name
    for start, stop in zip(starts, [*starts[1:], len(filled)], strict=True):
        yield Block("", level=1)
        for block in table_blocks(filled[start:stop], caption=caption, is_sheet=True):
            yield block._replace(sheet=name) if name else block
