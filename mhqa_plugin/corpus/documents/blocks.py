"""What every reader makes of its file: blocks of text that know where they stand."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from more_itertools import unique_justseen

from mhqa_plugin.corpus.citation import Unit

# A label names what follows it, as a term, a note's title or a caption does.
Kind = Literal["text", "label", "item", "code", "row"]


class Block(NamedTuple):
    """A paragraph, a list's item, a piece of code, a table's row or a heading."""

    text: str
    # Pairs of an offset in `text` and the line, page or slide that starts there.
    places: tuple[tuple[int, int], ...] = ()
    # From 1, for a heading. One without text only ends the sections before it.
    level: int = 0
    # The words and the target of each hyperlink.
    links: tuple[tuple[str, str], ...] = ()
    # What it sets out to define, as a glossary's entry does.
    term: str = ""
    kind: Kind = "text"
    # Whether it belongs to the list item before it.
    is_nested: bool = False
    # For a row: what its table and its group of rows are called, and where a spreadsheet has it.
    captions: tuple[str, ...] = ()
    sheet: str | None = None
    row: int | None = None

    @property
    def is_listed(self) -> bool:
        return self.kind == "item" or self.is_nested


class Document(NamedTuple):
    blocks: Iterable[Block]
    title: str = ""
    # What a block's places count.
    unit: Unit = "line"
    fields: Mapping[str, Any] = {}
    # Its other names.
    aliases: Sequence[str] = ()


def joined(lines: Iterable[tuple[str, int | None]], between: str = " ") -> Block:
    """One block from lines, each with its own number or its page's."""
    return merged((at(text, place) for text, place in lines), between)


def at(text: str, place: int | None) -> Block:
    return Block(text, ((0, place),) if place and text else ())


def merged(blocks: Iterable[Block], between: str = " ") -> Block:
    """A plain block with the text, places and links of them all."""
    texts, places, links, start = [], list[tuple[int, int]](), list[tuple[str, str]](), 0
    for block in blocks:
        if block.text:
            for offset, place in block.places:
                if not places or places[-1][1] != place:
                    places.append((start + offset, place))
            texts.append(block.text)
            links += block.links
            start += len(block.text) + len(between)
    return Block(between.join(texts), tuple(places), links=tuple(links))


def prefixed(prefix: str, block: Block) -> Block:
    places = tuple((offset and offset + len(prefix), place) for offset, place in block.places)
    return block._replace(text=prefix + block.text, places=places)


def relocated(block: Block, origins: Sequence[int]) -> Block:
    """`origins` has the true place of line 1, of line 2, and so on."""
    places = ((offset, origins[min(line, len(origins)) - 1]) for offset, line in block.places)
    return block._replace(places=tuple(unique_justseen(places, lambda place: place[1])))


def code(text: str, line: int | None, step: int = 1) -> Block:
    """Keeps indents and empty lines. With a `step` of 0, all its lines stand in one place."""
    lines, places, offset = list[str](), list[tuple[int, int]](), 0
    for number, content in enumerate(map(str.rstrip, text.split("\n"))):
        if content and line and (step or not places):
            places.append((offset, line + number * step))
        if content or lines:
            lines.append(content)
            offset += len(content) + 1
    return Block("\n".join(lines).rstrip(), tuple(places), kind="code")
