"""Turns a table of any format into rows that can be read alone: `Plan: Team; Seats: 25`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import NamedTuple

from mhqa_plugin.corpus.documents.blocks import Block, Kind, merged
from mhqa_plugin.corpus.documents.source import Unreadable

MAX_COLUMNS = 2000
# With a merged cell counted in each of its places.
MAX_CELLS = 5_000_000
_LONGEST_NAME = 120
_MOST_HEADER_ROWS = 4
# How many rows are looked at to find the header.
_SAMPLE = 50
_NUMBER = re.compile(r"[^\w\s]{0,3}\s?(?:[A-Z]{3} )?\d[\d\s.,:/%–-]*(?:[^\W\d]{1,3}|\W{1,2})?")
_PERIOD = re.compile(
    r"(?:FY ?)?(?:19|20)\d\d(?:[-/–]\d\d(?:\d\d)?)?"
    r"|(?:19|20)\d\d-\d\d-\d\d|\d\d?([/.])\d\d?\1\d{2,4}"
)
_ADDRESS = re.compile(r"[\w.+-]+@[\w-]+\.[\w.]+|https?://\S+")
_CAPTION = re.compile(r"(?:Table|Tab\.|Exhibit|Schedule|Annex) ?[A-Z]?[\dIVX]+\b", re.IGNORECASE)
# Two columns are as often names beside their values. These words say that they have a header.
_COLUMN_NAME = re.compile(
    r"\b(?:action|amount|answer|approver|comment|contact|cost|date|deadline|default|definition"
    r"|description|detail|duration|example|fee|hour|lead|limit|location|manager|meaning|name|note"
    r"|number|owner|period|price|purpose|rate|remark|requirement|responsible|responsibility|result"
    r"|role|status|time|type|value)s?$",
    re.IGNORECASE,
)


@dataclass(eq=False, slots=True)
class Cell:
    """A merged cell is one object, which stands in each of its places."""

    text: str
    places: tuple[tuple[int, int], ...] = ()
    links: tuple[tuple[str, str], ...] = ()
    # Whether it looks like a header's: it is bold, or its format calls it so.
    is_marked: bool = False

    @classmethod
    def of(cls, block: Block, is_marked: bool = False) -> "Cell":
        return cls(block.text.replace("\n", " "), block.places, block.links, is_marked)


EMPTY = Cell("")


class Row(NamedTuple):
    cells: Sequence[Cell]
    # In a spreadsheet.
    number: int | None = None

    @property
    def filled(self) -> list[Cell]:
        return [cell for cell in dict.fromkeys(self.cells) if cell.text]

    def at(self, column: int) -> Cell:
        return self.cells[column] if column < len(self.cells) else EMPTY


def check_size(columns: int, cells: int) -> None:
    if columns > MAX_COLUMNS or cells > MAX_CELLS:
        raise Unreadable(
            f"it has a table of more than {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells"
        )


def grid(rows: Iterable[Iterable[tuple[Cell, int, int]]]) -> list[Row]:
    """From each row's own cells, with the numbers of rows and of columns that they span."""
    result, above, count = list[Row](), dict[int, tuple[Cell, int]](), 0
    for number, own in enumerate(rows):
        above = {column: pair for column, pair in above.items() if number < pair[1]}
        column = 0
        for cell, height, width in own:
            while column in above:
                column += 1
            check_size(column + width, count)
            above |= dict.fromkeys(range(column, column + width), (cell, number + height))
        cells = [above.get(n, (EMPTY, 0))[0] for n in range(max(above, default=-1) + 1)]
        count += len(cells)
        result.append(Row(cells))
    check_size(0, count)
    return result


def is_caption(block: Block, is_after: bool = False) -> bool:
    """Whether this block, which stands next to a table, names it."""
    if block.level or block.kind not in ("text", "label") or len(block.text) > 300:
        return False
    is_label = block.kind == "label" or block.text.endswith(":")
    return bool(_CAPTION.match(block.text)) or (is_label and not is_after and len(block.text) < 100)


def is_value(cell: Cell) -> bool:
    """Whether it is a number, an amount or a date."""
    return bool(_NUMBER.fullmatch(cell.text))


def is_amount(cell: Cell) -> bool:
    """Whether it is a value, and not a year or a date, which may also head a column."""
    return is_value(cell) and not _PERIOD.fullmatch(cell.text)


def is_marked(row: Row) -> bool:
    return all(cell.is_marked for cell in row.filled)


def _unit(cell: Cell) -> str | None:
    """What a value has besides its number and its sign."""
    return re.sub(r"^[-−(]|\)$|[\d\s.,]", "", cell.text) if is_value(cell) else None


def _may_name(cell: Cell, column: list[Cell], is_expected: bool) -> bool:
    """Whether it can be the name of the `column` of cells below it."""
    if len(cell.text) > 2 * _LONGEST_NAME:  # A survey's question may be this long.
        return is_expected and all(len(other.text) <= _LONGEST_NAME for other in column)
    if not is_value(cell):
        return not _ADDRESS.fullmatch(cell.text)
    if _PERIOD.fullmatch(cell.text):
        return not all(_PERIOD.fullmatch(other.text) for other in column)
    # Such as `18-64` or `1-Jan` above plain numbers.
    units = {_unit(other) for other in column if other.text}
    return is_expected and bool(_unit(cell)) and len(units) == 1 and _unit(cell) not in units


def _is_pairs(cells: list[Cell]) -> bool:
    """Whether names and values take turns. A name is bold, or ends in a colon."""
    are_names = [cell.is_marked or cell.text.endswith(":") for cell in cells]
    return are_names == [True, False] * (len(cells) // 2)


def _is_form(row: Row) -> bool:
    """Whether it has names beside their values."""
    cells = row.filled
    has_name = any(cell.text.endswith(":") for cell in cells[:-1])
    return _is_pairs(cells) or (has_name and not cells[-1].text.endswith(":"))


def _is_header(row: Row, below: Sequence[Row], is_expected: bool) -> bool:
    cells = row.filled
    unnamed = [column for column, cell in enumerate(row.cells) if column and not cell.text]
    # In a letterhead, a name such as `Date:` may stand below an empty cell.
    if not below or any(below[0].at(column).text.endswith(":") for column in unnamed):
        return False
    is_short = all(len(cell.text) <= 2 * _LONGEST_NAME for cell in cells)
    if is_short and is_marked(row) and not all(map(is_marked, below)):
        return True
    is_wide = max(len(other.filled) for other in (row, *below)) > 2
    are_names = all(
        _may_name(cell, [other.at(column) for other in below], is_expected and is_wide)
        for column, cell in enumerate(row.cells)
    )
    if not are_names or _is_form(row):
        return False
    if is_expected or is_wide:
        return True
    has_values = all(is_value(other.filled[-1]) for other in below)
    return (has_values and len(below) > 1) or bool(_COLUMN_NAME.search(cells[-1].text))


def _is_unlike_data(row: Row, below: Sequence[Row], columns: list[int]) -> bool:
    """Whether, in these columns, it stands out from the rows below or repeats a run of names."""
    names = [row.at(n).text for n in columns]
    is_repeated = 1 < len(set(names)) <= len(names) / 2
    has_values = any(is_value(other.at(n)) for other in below[:3] for n in columns)
    return is_repeated or has_values or (is_marked(row) and not is_marked(below[0]))


def _is_lower_tier(upper: Row, row: Row, below: Sequence[Row]) -> bool:
    """Whether `row` divides the columns that `upper` names together."""
    if not below or any(map(is_amount, row.filled)):
        return False
    pairs = range(1, len(row.cells))
    divided = [n for n in pairs if row.at(n).text and row.at(n) is not row.at(n - 1)]
    corner, first = upper.at(0).text, row.at(0).text
    is_header = not corner or corner == first or _is_unlike_data(row, below, divided)
    if any(upper.at(n) is upper.at(n - 1) and upper.at(n).text for n in divided):
        shares_corner = row.at(0) in (upper.at(0), EMPTY)
        return is_marked(row) or shares_corner or (is_header and not is_marked(upper))
    # A file that cannot merge cells leaves them empty, or repeats them.
    has_gaps = any(upper.at(n).text in ("", upper.at(n - 1).text) for n in divided)
    names_values = sum(is_value(below[0].at(n)) for n in divided) > 1
    is_free = not (first and corner) or first == corner or (names_values and not upper.at(1).text)
    return is_header and has_gaps and is_free and any(other.at(0).text for other in below)


def _count_header_rows(rows: Sequence[Row], given: int, is_expected: bool) -> int:
    count = given if given < len(rows) else int(len(rows) > 1)
    if not given:
        count = int(_is_header(rows[0], rows[1:], is_expected))
    while 0 < count < min(_MOST_HEADER_ROWS, len(rows)):
        if not _is_lower_tier(rows[count - 1], rows[count], rows[count + 1 :]):
            break
        count += 1
    return count


def _column_names(header: Sequence[Row], width: int) -> list[str]:
    tiers = [[row.at(column).text.rstrip(": ") for column in range(width)] for row in header]
    for number, (tier, lower) in enumerate(pairwise(tiers)):
        for column in range(1, width):
            is_within = all(above[column] == above[column - 1] for above in tiers[:number])
            if is_within and not tier[column] and lower[column] and lower[column - 1]:
                tier[column] = tier[column - 1]
    names = (" ".join(dict.fromkeys(filter(None, parts))) for parts in zip(*tiers, strict=True))
    return [name[:_LONGEST_NAME] for name in names]


def _named(row: Row, names: Sequence[str]) -> Block:
    parts, places, links, offset = [], list[tuple[int, int]](), list[tuple[str, str]](), 0
    previous, previous_name = EMPTY, ""
    for cell, name in zip(row.cells, names, strict=False):
        is_repeat = cell is previous and (
            name in ("", previous_name) or len(cell.text) > _LONGEST_NAME
        )
        previous, previous_name = cell, name
        if not cell.text or is_repeat:
            continue
        label = f"{name}: " if name else ""
        for start, place in cell.places:
            if not places or places[-1][1] != place:
                places.append((offset + (start and start + len(label)), place))
        links += cell.links
        parts.append(label + cell.text)
        offset += len(parts[-1]) + 2
    first = next(cell.text for cell in row.cells if cell.text)
    term = first if len(first) <= _LONGEST_NAME else ""
    return Block("; ".join(parts), tuple(places), 0, tuple(links), term, "row", row=row.number)


def _with_name(name: Block, value: Block) -> Block:
    return merged([name._replace(text=name.text.rstrip(": ")), value], ": ")


def plain(row: Row) -> Block:
    """A row with no header. A name stands before its value."""
    cells = [Block(cell.text, cell.places, links=cell.links) for cell in row.filled]
    name = cells[0].text.rstrip(": ") if len(cells) > 1 else ""
    is_name = 0 < len(name) <= _LONGEST_NAME and not is_value(row.filled[0])
    if is_name and len(cells) > 2 and _is_pairs(row.filled):
        pairs = zip(cells[::2], cells[1::2], strict=True)
        block = merged((_with_name(*pair) for pair in pairs), "; ")
    elif is_name and (len(cells) == 2 or name != cells[0].text):
        block = _with_name(cells[0], merged(cells[1:], "; "))
    else:
        block = merged(cells, "; ")
    kind: Kind = "row" if row.number else "text"
    return block._replace(term=name if is_name else "", kind=kind, row=row.number)


def _is_title(row: Row, first_column: int) -> bool:
    """One cell in the first column. One further right heads a group of columns."""
    return len(row.filled) == 1 and any(cell.text for cell in row.cells[: first_column + 1])


def _is_across(row: Row) -> bool:
    """Whether it is one merged cell."""
    return len(row.filled) == 1 < sum(bool(cell.text) for cell in row.cells)


def _header_is_text(header: list[Row], body: list[Row], is_sure: bool, is_sheet: bool) -> bool:
    """Whether it may be a row like the others, or says more than the rows will repeat."""
    named = [column for column, cell in enumerate(header[-1].cells) if cell.text]
    has_values = any(all(is_value(row.at(n)) for row in body[:3]) for n in named[1:])
    unused = sum(not any(row.at(n).text and not _is_across(row) for row in body) for n in named)
    return (
        not (is_sure or is_marked(header[0]) or has_values)
        or unused > (len(named) / 2 if is_sheet else 0)
        or any(len(cell.text) > _LONGEST_NAME for row in header for cell in row.filled)
    )


def table_blocks(
    rows: Iterable[Row], header_rows: int = 0, caption: str = "", is_sheet: bool = False
) -> Iterator[Block]:
    """`header_rows` is what the format states. If it is 0, the header is guessed.

    A sheet is expected to have a header. Its title is only a caption, and not also a block.
    """
    rows = list(rows)
    header_rows -= sum(not row.filled for row in rows[:header_rows])
    rows = [row for row in rows if any(cell.text for cell in row.cells)]
    widest = max((len(row.filled) for row in rows[:_SAMPLE]), default=0)
    if widest < 2 and not (header_rows and len(rows) > 1):
        yield from map(plain, rows)
        return
    full = next(row for row in rows if len(row.filled) == widest)
    first_column = next(column for column, cell in enumerate(full.cells) if cell.text)

    def is_above(row: Row) -> bool:
        """A title, or a short line such as the date of an export."""
        is_pair = len(row.filled) == 2 and len(row.cells) <= first_column + 2
        is_note = is_sheet and widest > 3 and is_pair and bool(row.at(first_column).text)
        return is_note or (widest > 1 and _is_title(row, first_column))

    above = list(takewhile(is_above, rows[: _SAMPLE // 2]))
    rows, captions = rows[len(above) :], [caption] * bool(caption)
    count = _count_header_rows(rows[:_SAMPLE], max(header_rows - len(above), 0), is_sheet)
    for row in above:
        is_short = len(row.filled) == 1 and len(row.filled[0].text) <= _LONGEST_NAME
        if is_name := is_short and len(captions) < 3:
            captions.append(row.filled[0].text)
        if not (is_name and is_sheet):
            yield plain(row)._replace(term="")
    header, body, named = rows[:count], rows[count:], tuple(captions)
    if not header:
        yield from (plain(row)._replace(captions=named if is_sheet else ()) for row in body)
        return
    names = _column_names(header, max(len(row.cells) for row in rows))
    if _header_is_text(header, body, is_sure=bool(is_sheet or header_rows), is_sheet=is_sheet):
        yield from (plain(row)._replace(term="") for row in header)
    repeats = [[cell.text for cell in row.cells] for row in header]
    for row, following in zip(body, [*body[1:], None], strict=True):
        first = row.at(first_column)
        is_alone = widest > 1 and row.filled == [first]
        if is_alone and (first.is_marked or _is_across(row)):
            if following and len(following.filled) > 1 and len(first.text) <= _LONGEST_NAME:
                named = (*captions, first.text.rstrip(": "))
                yield plain(row)._replace(kind="label")
                continue
            if not first.is_marked:
                yield plain(row)._replace(captions=named)
                continue
        if [cell.text for cell in row.cells] not in repeats:
            yield _named(row, names)._replace(captions=named)
