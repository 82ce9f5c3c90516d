"""Word's .docx, with tracked changes accepted."""

import re
from collections.abc import Iterable, Iterator

import anydoc
from more_itertools import unique_everseen

from mhqa_plugin.corpus.documents.blocks import Block, Document
from mhqa_plugin.corpus.documents.formats.office import Package
from mhqa_plugin.corpus.documents.formats.word_xml import MARGINS, as_seen
from mhqa_plugin.corpus.documents.markup import Node, blocks_of, node
from mhqa_plugin.corpus.documents.markup.inline import CHECKED, UNCHECKED, formula
from mhqa_plugin.corpus.documents.source import Source, Unreadable

_LIST_TYPES = {"lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}
# What is left of "Page 2 of 9" without its numbers.
_PAGE_WORDS = re.compile(r"[\s|·–—-]*\b(?:Page|Seite)\s*(?:of|von|/)?[\s|·–—-]*$|^\W+$")


class _Tree:
    """anydoc's document as HTML's elements. A note comes at the end of its section."""

    def __init__(self, notes: Iterable[anydoc.Note]) -> None:
        self._notes = {note.id: note.blocks for note in notes}
        self._numbers: dict[str, int] = {}
        self._waiting: list[str] = []

    def _inline(self, item: anydoc.Inline) -> Node | str:
        match item.kind:
            case "text" if item.style and not item.style.strike:
                text = (item.text or "").replace("\n", " ")
                return node("b", text) if item.style.bold else text
            case "link" if item.target:
                target = "#" * (item.target.kind == "anchor") + item.target.value
                return node("a", *map(self._inline, item.content or ()), href=target)
            case "image" if not (item.alt or "").startswith("Embedded object"):
                return node("img", alt=item.alt or "")
            case "note_ref" if item.note_id in self._notes:
                if item.note_id not in self._numbers:
                    self._numbers[item.note_id] = len(self._numbers) + 1
                    self._waiting.append(item.note_id)
                return f" [{self._numbers[item.note_id]}]"
            case "line_break":
                return node("br")
            case "math":
                return formula(item.text or "")
            case "checkbox":
                return CHECKED if item.checked else UNCHECKED
        return ""

    def _list(self, given: anydoc.List) -> Node:
        tag = "ul" if given.marker == "bullet" else "ol"
        made = node(tag, start=str(given.start), type=_LIST_TYPES.get(given.marker, "1"))
        for item in given.items:
            marker = {"data-marker": item.marker_label} if item.marker_label else {}
            made.add(node("li", *map(self._block, item.blocks), line=None, **marker))
        return made

    def _table(self, given: anydoc.Table) -> Node:
        table = node("table", role="presentation" if given.kind == "layout" else "table")
        # One header row may be only anydoc's guess, also in a form. A true one is bold, but a
        # table that holds tables or headings would be taken for layout without it.
        inner = (b for slots in given.grid for slot in slots if slot.cell for b in slot.cell.blocks)
        holds_more = any(block.table or block.level for block in inner)
        is_sure = given.header_rows > 1 or (holds_more and len(given.grid[0]) > 2)
        for number, slots in enumerate(given.grid):
            table.add(row := node("tr"))
            for cell in (slot.cell for slot in slots if slot.cell):
                tag = "th" if number < given.header_rows and is_sure else "td"
                spans = {"colspan": str(cell.col_span), "rowspan": str(cell.row_span)}
                row.add(node(tag, *map(self._block, cell.blocks), line=None, **spans))
        return table

    def _block(self, block: anydoc.Block) -> Node:
        if block.list:
            return self._list(block.list)
        if block.table:
            return self._table(block.table)
        if block.kind == "code_block":
            return node("pre", block.text or "")
        if block.kind == "math":
            return node("p", formula(block.text or ""))
        tag = f"h{block.level}" if block.level else "p"
        inner = map(self._block, block.blocks or ())
        return node(tag, *map(self._inline, block.content or ()), *inner)

    def _due_notes(self) -> Iterator[Node]:
        while self._waiting:
            note = self._waiting.pop(0)
            marker = {"data-marker": f"[{self._numbers[note]}]"}
            yield node("ol", node("li", *map(self._block, self._notes[note]), line=None, **marker))

    def body(self, blocks: Iterable[anydoc.Block]) -> Iterator[Node]:
        for block in blocks:
            if block.level or any(item.text == MARGINS for item in block.content or ()):
                yield from self._due_notes()
            yield self._block(block)


def read(source: Source) -> Document:
    with Package(source.data) as package:
        data = as_seen(package)
    try:
        document = anydoc.to_document(data, "docx")
    except anydoc.ResourceLimitError as error:
        raise Unreadable(f"it is past the limit on {error.limit.removeprefix('max_')}") from error
    blocks = blocks_of(node("body", *_Tree(document.notes).body(document.blocks)))
    end = next((n for n, block in enumerate(blocks) if block.text == MARGINS), len(blocks))
    margins = [
        Block(text, links=block.links)
        for block in unique_everseen(blocks[end + 1 :], lambda block: block.text)
        if (text := _PAGE_WORDS.sub("", block.text) if len(block.text) < 500 else block.text)
    ]
    return Document([*blocks[:end], *([Block("", level=1), *margins] if margins else [])])
