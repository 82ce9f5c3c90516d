"""Cuts a document into passages: at headings, then between blocks, then between sentences."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise

from more_itertools import constrained_batches, split_before

from mhqa_plugin.corpus.documents.limits import MAX_TITLE_CHARACTERS
from mhqa_plugin.corpus.documents.passage import Block, Document, Passage
from mhqa_plugin.corpus.sentences import sentence_ends

# About 120 words, so that a chain of four fits one window of an encoder.
PASSAGE_CHARACTERS = 700
_BETWEEN = "\n\n"
# A link's words may also stand earlier in its block, so its place is known only so nearly.
_NEAR_LINKS = 50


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
