"""Puts a page's lines and tables in the order in which they are read.

Most programs draw a column to its end before the next, so a long leap upwards starts a new flow.
Within a flow, the places of the words decide.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from more_itertools import split_when

from mhqa_plugin.corpus.documents.formats.pdf.lines import GUTTER, Line, phrases, rows_of, whole
from mhqa_plugin.corpus.documents.formats.pdf.pages import Page
from mhqa_plugin.corpus.documents.formats.pdf.tables import (
    Table,
    columns_of,
    ruled_tables,
    spaced_table,
)
from mhqa_plugin.corpus.documents.formats.pdf.words import LEVEL, RAISED
from mhqa_plugin.corpus.documents.markup.inline import power_sign
from mhqa_plugin.corpus.documents.reading_order import Box

MARKER = re.compile(
    r"[•◦▪■●○‣·∙□◆➢►▸✓☐☒*o–—-]|\(?(?:\d{1,3}|[A-Za-z]|[ivx]{1,5})[.)]|\d{1,2}(?:\.\d{1,2})+\.?|\[\w{1,4}\]"
)
# In font sizes.
_LEAP, _ROW_GAP = 9, 3.2
_MARK = re.compile(rf"(\S*?){RAISED}([^{LEVEL}]*){LEVEL}")
_MOST_LINES = 3000

Item = Line | Table
_Span = tuple[float, float]


def _resolve_raised(page: Page) -> None:
    """A raised number is a footnote's mark if a note opens with it or it follows a word."""
    lines = phrases(page.words, 0)
    notes = {
        line.words[0].text.lstrip(RAISED).partition(LEVEL)[0]
        for line in lines
        if line.words[0].text.startswith(RAISED) or line.words[0].style.size < 0.85 * line.size
    }

    def spelled(match: re.Match[str]) -> str:
        before, raised = match.groups()
        if not (sign := power_sign(raised)):
            return before + raised
        is_power = re.search(r"(?<![\d.,])10$", before) or (
            raised not in notes and re.search(r"[\d)]$|(?<![^\W\d])[^\W\d]{1,2}$", before)
        )
        return f"{before}{sign}{raised}" if is_power else f"{before} [{raised}] "

    for word in (*page.words, *page.asides):
        if RAISED in word.text:
            word.text = re.sub(r" (?=[.,;:)]|$)", "", _MARK.sub(spelled, word.text)).strip()
            word.text = word.text.replace(RAISED, "").replace(LEVEL, "") or "^"


def _is_prose(lines: Sequence[Line]) -> bool:
    """Whether they fill their column, and sentences run from one to the next."""
    width = max(line.right for line in lines) - min(line.left for line in lines)
    is_full = median(line.right - line.left for line in lines) > 0.7 * width
    run_on = sum(line.text[0].islower() for line in lines[1:])
    return (
        is_full
        and median(len(line.words) for line in lines) >= 3
        and run_on >= max(0.3 * len(lines), 1)
    )


def _stands_beside(lines: Sequence[Line], others: Sequence[Line]) -> int:
    bases = {round(line.base / 2) + step for line in others for step in (-1, 0, 1)}
    return sum(round(line.base / 2) in bases for line in lines)


def _flows(lines: list[Line], entries: list[Line], tables: dict[Line, Table]) -> list[list[Line]]:
    def leaps(line: Line, following: Line) -> bool:
        end = tables[line].lines[-1] if line in tables else line
        return end.base - following.base > _LEAP * max(line.size, following.size)

    flows: list[list[Line]] = []
    for flow in split_when(lines, leaps):
        # A form's values, or a table's next column, may be drawn after all that stands beside them.
        is_terse = flows and median(len(line.words) for line in flow) <= 3 and not _is_prose(flow)
        if (
            is_terse
            and not _is_prose(flows[-1])
            and _stands_beside(flow, flows[-1]) > 0.8 * len(flow)
        ):
            flows[-1] += flow
        else:
            flows.append(flow)
    for entry in entries:

        def distance(flow: list[Line], entry: Line = entry) -> float:
            return min(
                5 * abs(x.base - entry.base) + max(entry.left - x.right, x.left - entry.right)
                for x in flow
            )

        min(flows, key=distance).append(entry) if flows else flows.append([entry])
    return flows


def _gaps(row: list[Line], gutters: list[_Span]) -> list[_Span]:
    """What stays free of the gutters, if a row is added."""
    for line in row:
        parts = (
            part for a, b in gutters for part in ((a, min(b, line.left)), (max(a, line.right), b))
        )
        gutters = [(a, b) for a, b in parts if b - a > 0.6 * GUTTER * line.size]
    return gutters


def _run_length(rows: Sequence[list[Line]], start: int) -> int:
    """How many rows from this one on leave a gutter free.

    A cell that is centred in its row may start above the cells to its left.
    """
    first = next((n for n in range(start, min(start + 8, len(rows))) if len(rows[n]) > 1), start)
    gutters = [(a.right, b.left) for a, b in pairwise(rows[first])]
    for row, below in pairwise(rows[start : first + 1]):
        is_near = below[0].base - row[0].base < 1.5 * row[0].size
        if not (is_near and row[0].left > gutters[0][0] and _gaps(row, gutters)):
            return 1
    stop = end = first + 1
    while gutters and stop < len(rows):
        row, step = rows[stop], rows[stop][0].base - rows[stop - 1][0].base
        if step > _ROW_GAP * row[0].size or not (gutters := _gaps(row, gutters)):
            break
        stop += 1
        # What follows alone belongs to it only as the end of a cell or of a column.
        goes_on = row[0].left > gutters[0][0] or row[0].text[0].islower()
        if len(row) > 1 or (goes_on and step < 1.5 * row[0].size and end == stop - 1):
            end = stop
    return end - start


def _side_by_side(rows: Sequence[list[Line]], rules: list[Box]) -> Iterator[Item]:
    """Rows with gutters are a list, columns of text, or a table."""
    columns, lines = columns_of(rows), [line for row in rows for line in row]
    starts = [left for left, _ in columns[1:]]
    stacks = [[] for _ in columns]  # type: list[list[Line]]
    for line in lines:
        stacks[sum(start <= line.left for start in starts)].append(line)
    stacks = [stack for stack in stacks if stack]
    filled = sum(len(row) > 1 for row in rows)
    is_list = len(stacks) == 2 and all(MARKER.fullmatch(line.text) for line in stacks[0])
    is_drawn_down = all(
        max(x.order for x in a) < min(x.order for x in b) for a, b in pairwise(stacks)
    )
    is_ragged = 2 * filled <= len(rows) or any(map(_is_prose, stacks))
    # Columns that are drawn across change sides at every line, and a table at every cell.
    turns = sum(b.left > a.right for a, b in pairwise(sorted(lines, key=lambda line: line.order)))
    is_prose = all(map(_is_prose, stacks)) and turns >= 0.8 * filled
    is_code = all(line.is_fixed for line in lines) and len(stacks) < 3
    if len(stacks) < 2 or is_list or is_code:
        yield from map(whole, rows)
    elif is_prose or (is_drawn_down and is_ragged and min(map(len, stacks)) > 1):
        yield from (whole(row) for stack in stacks for row in rows_of(stack))
    elif filled > 1:
        yield spaced_table(rows, rules)
    else:
        yield from map(whole, rows)


def _arranged(flow: list[Line], tables: dict[Line, Table], rules: list[Box]) -> Iterator[Item]:
    """A ruled table is in the flow as one of its lines."""
    waiting = sorted((line for line in flow if line in tables), key=lambda line: -line.base)
    rows = rows_of(line for line in flow if line not in tables)
    number = 0
    while number < len(rows):
        while waiting and waiting[-1].base < rows[number][0].base:
            yield tables[waiting.pop()]
        run = rows[number : number + _run_length(rows, number)]
        yield from _side_by_side(run, rules) if len(run) > 1 else [whole(run[0])]
        number += len(run)
    yield from (tables[line] for line in reversed(waiting))


def items_of(page: Page, number: int) -> list[Item]:
    _resolve_raised(page)
    ruled = list(ruled_tables(page.words + page.entries, page.rules, number))
    owners = {id(word): table for table in ruled for line in table.lines for word in line.words}
    lines, tables = list[Line](), dict[Line, Table]()
    for run in split_when(page.words, lambda a, b: owners.get(id(a)) is not owners.get(id(b))):
        if (table := owners.get(id(run[0]))) is None:
            lines += phrases(run, number)
        elif all(table is not other for other in tables.values()):
            lines.append(Line(run[:1], number))
            tables[lines[-1]] = table
    for order, line in enumerate(lines):
        line.order = order
    entries = [Line([word], number, len(lines)) for word in page.entries if id(word) not in owners]
    if len(lines) + len(entries) > _MOST_LINES:  # A map or a drawing.
        return [*(tables.get(line, line) for line in lines), *entries]
    items = [
        item
        for flow in _flows(lines, entries, tables)
        for item in _arranged(flow, tables, page.rules)
    ]
    return [*items, *phrases(page.asides, number)]
