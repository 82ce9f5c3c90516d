"""What a file is read into: first blocks, which are then cut into passages."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from more_itertools import constrained_batches, split_before

from mhqa_plugin.corpus.citation import Citation
from mhqa_plugin.corpus.sentences import sentence_ends
from mhqa_plugin.errors import InputError

MAX_DOCUMENT_BYTES = 100 * 10**6
# A tree takes some fifty times the memory of its markup.
MAX_MARKUP_BYTES = 20 * 10**6
MAX_WORD_XML_BYTES = 50 * 10**6
MAX_UNPACKED_BYTES = 200 * 10**6
MAX_PAGES = 10_000
# A file of passages is streamed, and may be of any size. Unpacked, it may pass the limit above
# only while it stays within this many times its own size.
MAX_PACKING_RATIO = 100
MAX_TITLE_CHARACTERS = 300
# About 120 words, so that a chain of four fits one window of an encoder.
PASSAGE_CHARACTERS = 700
_BETWEEN = "\n\n"
# A link's words may also stand earlier in its block, so its place is known only so nearly.
_NEAR_LINKS = 50


class Unreadable(InputError):
    """The message says why, and leaves it to the caller to name the file."""

    @property
    def may_pass(self) -> bool:
        """Whether the cause lay with the machine, and not with the file."""
        cause = self.__cause__
        return isinstance(cause, MemoryError) or (isinstance(cause, OSError) and bool(cause.errno))


class Block(NamedTuple):
    """A paragraph, a list's item, a table's row or a heading."""

    text: str
    # Pairs of an offset in `text` and the line or page that starts there.
    places: tuple[tuple[int, int], ...] = ()
    # 1 to 6 for a heading.
    level: int = 0
    # The words and the target of each hyperlink.
    links: tuple[tuple[str, str], ...] = ()
    # What it sets out to define, as a glossary's entry does.
    term: str = ""


def joined(lines: Iterable[tuple[str, int | None]], between: str = " ") -> Block:
    """One block from lines, each with its own number or its page's."""
    kept, places, offset = [], list[tuple[int, int]](), 0
    for text, place in lines:
        if text:
            if place and not (places and places[-1][1] == place):
                places.append((offset, place))
            kept.append(text)
            offset += len(text) + len(between)
    return Block(between.join(kept), tuple(places))


class Document(NamedTuple):
    blocks: list[Block]
    title: str = ""
    # What a block's places count.
    unit: str = "line"
    fields: Mapping[str, Any] = {}
    # What was left out of it.
    warning: str = ""


@dataclass
class Passage:
    """Indexes store these fields by name."""

    text: str
    title: str | None = None
    # From the outermost inwards.
    headings: Sequence[str] = ()
    unit: str = "line"
    # Pairs of an offset in `text` and the line or page that starts there.
    places: Sequence[Sequence[int]] = ()
    links: Sequence[Sequence[str]] = ()
    # Its terms, and the titles and headings that it is the first to stand under.
    subjects: Sequence[str] = ()
    # Where a file of passages gives the sentences.
    sentence_ends: Sequence[int] | None = None
    fields: Mapping[str, Any] = field(default_factory=dict)

    def citation(self, source: str) -> Citation:
        first = self.places[0][1] if self.places else None
        return {
            "title": self.title,
            "source": source,
            "heading": " > ".join(self.headings) or None,
            "line": first if self.unit == "line" else None,
            "page": first if self.unit == "page" else None,
            "text": self.text,
            "fields": dict(self.fields),
        }


def _pieces(block: Block) -> Iterator[Block]:
    """A block is cut only if it is half as long again as a passage."""
    if len(block.text) <= 1.5 * PASSAGE_CHARACTERS:
        yield block
        return
    sentences = (block.text[a:b] for a, b in pairwise((0, *sentence_ends(block.text))))
    offsets, end = [offset for offset, _ in block.places], 0
    linked = [0]
    for words, _ in block.links:
        linked.append(max(block.text.find(words, linked[-1]), linked[-1]))
    for part in map("".join, constrained_batches(sentences, PASSAGE_CHARACTERS, strict=False)):
        term, end = "" if end else block.term, end + len(part)
        if text := part.strip():
            start = end - len(part.lstrip())
            own = block.places[max(bisect_right(offsets, start) - 1, 0) : bisect_left(offsets, end)]
            places = tuple((max(offset - start, 0), place) for offset, place in own)
            first, last = bisect_left(linked, start), bisect_left(linked, end)
            near = block.links[max(first - _NEAR_LINKS, 0) : last + _NEAR_LINKS]
            yield Block(text, places, 0, tuple(link for link in near if link[0] in text), term)


def _passage(blocks: tuple[Block, ...], document: Document, headings: list[str]) -> Passage:
    starts = accumulate((len(block.text) + len(_BETWEEN) for block in blocks), initial=0)
    return Passage(
        _BETWEEN.join(block.text for block in blocks),
        document.title[:MAX_TITLE_CHARACTERS] or None,
        headings,
        document.unit,
        places=[
            (start + offset, place)
            for start, block in zip(starts, blocks, strict=False)
            for offset, place in block.places
        ],
        links=list(dict.fromkeys(link for block in blocks for link in block.links)),
        subjects=[block.term for block in blocks if block.term],
        fields=document.fields,
    )


def cut(document: Document) -> Iterator[Passage]:
    """A heading opens the text of the first passage under it, so that none of a file is lost."""
    above: dict[int, str] = {}
    opening: list[Block] = []
    new = [document.title]
    sections = list(split_before(document.blocks, lambda block: block.level > 0))
    for number, section in enumerate(sections, 1):
        if (head := section[0]).level:
            above = {level: text for level, text in above.items() if level < head.level}
            above[head.level] = head.text[:MAX_TITLE_CHARACTERS]
            new.append(above[head.level])
            opening += _pieces(section.pop(0))
        if not section and number < len(sections) and len(opening) < 4:
            continue
        pieces = (piece for block in section for piece in _pieces(block))
        parts: Iterable[tuple[Block, ...]] = constrained_batches(
            pieces, PASSAGE_CHARACTERS, get_len=lambda block: len(block.text), strict=False
        )
        for part in list(parts) or [()]:
            passage = _passage((*opening, *part), document, list(above.values()))
            passage.subjects = list(dict.fromkeys(filter(None, [*new, *passage.subjects])))
            opening, new = [], []
            yield passage
