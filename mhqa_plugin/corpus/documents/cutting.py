"""Cuts a document into passages, and keeps together what belongs together."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from more_itertools import constrained_batches, peekable, split_before, split_when

from mhqa_plugin.corpus.documents.blocks import Block, Document
from mhqa_plugin.corpus.documents.passage import MAX_TITLE_CHARACTERS, Passage
from mhqa_plugin.corpus.sentences import sentence_ends

# About 120 words, so that a chain of four fits one window of an encoder.
PASSAGE_CHARACTERS = 700
# What belongs together stays so up to this length, which still fits one window.
WHOLE_CHARACTERS = 2000
_LONGEST_LEAD = 300
# A link's words may also stand earlier in its block, so its place is known only so nearly.
_NEAR_LINKS = 50
# Below every heading.
_QUESTION_LEVEL = 10
_QUESTION = re.compile(r"(?:Q(?:uestion)? ?\d{0,3}[:.] [^\n]*|(?:(?![.!] [A-Z])[^\n])*\?)")


def _is_question(block: Block) -> bool:
    is_plain = block.kind in ("text", "label") and not (block.level or block.is_nested)
    return is_plain and len(block.text) <= _LONGEST_LEAD and bool(_QUESTION.fullmatch(block.text))


def _with_questions_as_headings(blocks: Iterable[Block]) -> Iterator[Block]:
    """Several questions in one section, each with text after it, are a FAQ."""
    for run in split_before(blocks, lambda block: block.level > 0):
        asks = list(map(_is_question, run))
        answered = {n for n, (first, second) in enumerate(pairwise(asks)) if first and not second}
        for number, block in enumerate(run):
            is_heading = number in answered and len(answered) > 1
            yield block._replace(level=_QUESTION_LEVEL) if is_heading else block


def _pieces(block: Block) -> Iterator[Block]:
    """A paragraph is cut only if it is half as long again as a passage. Code is cut at lines."""
    is_prose = block.kind not in ("code", "row")
    if len(block.text) <= (1.5 * PASSAGE_CHARACTERS if is_prose else WHOLE_CHARACTERS):
        yield block
        return
    if block.kind == "code":
        parts: Iterable[str] = re.findall(rf"[^\n]{{1,{WHOLE_CHARACTERS}}}\n*|\n+", block.text)
    else:
        parts = (block.text[a:b] for a, b in pairwise((0, *sentence_ends(block.text))))
    offsets, end = [offset for offset, _ in block.places], 0
    linked = [0]
    for words, _ in block.links:
        linked.append(max(block.text.find(words, linked[-1]), linked[-1]))
    for part in map("".join, constrained_batches(parts, PASSAGE_CHARACTERS, strict=False)):
        start, end = end, end + len(part)
        if text := part.rstrip() if block.kind == "code" else part.strip():
            term = "" if start else block.term
            start += len(part.rstrip()) - len(text)
            stop = bisect_left(offsets, start + len(text))
            own = block.places[max(bisect_right(offsets, start) - 1, 0) : stop]
            places = tuple((max(offset - start, 0), place) for offset, place in own)
            first, last = bisect_left(linked, start), bisect_left(linked, end)
            near = block.links[max(first - _NEAR_LINKS, 0) : last + _NEAR_LINKS]
            links = tuple(link for link in near if link[0] in text)
            yield block._replace(text=text, places=places, links=links, term=term)


def _length(blocks: Sequence[Block]) -> int:
    return sum(len(block.text) for block in blocks)


def _belong_together(first: Block, second: Block) -> bool:
    if "row" in (first.kind, second.kind):
        return first.kind != "row" and first.text.rstrip(": ") in second.captions
    if second.is_listed or (second.kind == "code" and first.kind != "code"):
        return True
    return first.kind == "label" or first.text.endswith(":") or _is_question(first)


def _lead_in(group: list[Block]) -> list[Block]:
    """What introduces a list or code, to repeat before each part of it."""
    first = next((n for n, b in enumerate(group) if b.is_listed or b.kind == "code"), 0)
    return [block for block in group[:first][-1:] if len(block.text) <= _LONGEST_LEAD]


def _groups(blocks: Iterable[Block]) -> Iterator[list[Block]]:
    """The runs of blocks that are not to be parted."""
    pieces = (piece for block in blocks for piece in _pieces(block))
    for group in split_when(pieces, lambda *pair: not _belong_together(*pair)):
        if _length(group) <= WHOLE_CHARACTERS:
            yield group
            continue
        # At each level, what is too long is parted where that costs least.
        items = split_when(
            group, lambda a, b: not b.is_nested and (a.is_listed or a.kind == "code")
        )
        small = (
            list(part)
            for item in items
            for part in constrained_batches(
                item, WHOLE_CHARACTERS, get_len=lambda block: len(block.text), strict=False
            )
        )
        lead = _lead_in(group)
        for batch in constrained_batches(
            small, WHOLE_CHARACTERS // 2, get_len=_length, strict=False
        ):
            part = [block for item in batch for block in item]
            goes_on = part[0].is_listed or part[0].kind == "code"
            yield lead + part if goes_on else part


def _packed(blocks: Iterable[Block]) -> Iterator[list[Block]]:
    """The blocks of each passage. A table's row is one alone."""
    part, length = list[Block](), 0
    for group in _groups(blocks):
        has_row = part and "row" in (part[-1].kind, group[-1].kind)
        if part and (has_row or length + _length(group) > PASSAGE_CHARACTERS):
            yield part
            part, length = [], 0
        part += group
        length += _length(group)
    if part:
        yield part


def _passage(blocks: list[Block], document: Document, headings: list[str]) -> Passage:
    text, places, layout = "", list[tuple[int, int]](), list[tuple[int, int, str]]()
    lists: list[list[int]] = []
    for previous, block in pairwise([Block(""), *blocks]):
        goes_on = previous.is_listed and block.is_listed
        if text:
            text += "\n" if goes_on and block.kind == "item" and previous.kind == "item" else "\n\n"
        start, text = len(text), text + block.text
        places += [(start + offset, place) for offset, place in block.places]
        if block.kind in ("code", "row"):
            layout.append((start, len(text), block.kind))
        if goes_on:
            lists[-1][1] = len(text)
        elif block.is_listed:
            lists.append([start, len(text)])
    last = blocks[-1]
    captions = [caption[:MAX_TITLE_CHARACTERS] for caption in last.captions]
    return Passage(
        text,
        document.title[:MAX_TITLE_CHARACTERS] or None,
        headings + [caption for caption in captions if caption not in headings],
        document.unit,
        places,
        links=list(dict.fromkeys(link for block in blocks for link in block.links)),
        subjects=[block.term for block in blocks if block.term],
        fields=document.fields,
        layout=sorted([*layout, *((start, end, "list") for start, end in lists)]),
        sheet=last.sheet,
        row=last.row,
    )


def cut(document: Document) -> Iterator[Passage]:
    """A heading opens the text of the first passage under it, so that none of a file is lost."""
    above: dict[int, str] = {}
    opening: list[Block] = []
    new = [document.title, *document.aliases]
    blocks = _with_questions_as_headings(document.blocks)
    sections = peekable(split_before(blocks, lambda block: block.level > 0))
    for section in sections:
        if (head := section[0]).level:
            above = {level: text for level, text in above.items() if level < head.level}
            if section.pop(0).text:
                above[head.level] = head.text[:MAX_TITLE_CHARACTERS]
                new.append(above[head.level])
                opening += _pieces(head._replace(kind="text", is_nested=False))
        if not section and (not opening or (sections and len(opening) < 4)):
            continue
        for part in _packed(section) if section else [[]]:
            passage = _passage([*opening, *part], document, list(above.values()))
            if new:
                passage.subjects = list(dict.fromkeys(filter(None, [*new, *passage.subjects])))
            opening, new = [], []
            yield passage
