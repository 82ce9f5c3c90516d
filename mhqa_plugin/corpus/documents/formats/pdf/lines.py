"""Runs of words on one baseline, and rows of those."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from more_itertools import split_when

from mhqa_plugin.corpus.documents.formats.pdf.words import Word

BULLET = re.compile(r"[•◦▪■●○‣·∙□◆➢►▸✓☐☒*o–—-]")
# In font sizes. Words that lie further apart may be in different columns.
GUTTER = 0.8


@dataclass(eq=False)
class Line:
    words: list[Word]
    page: int
    # Its first word's place in the order of drawing.
    order: int = 0

    @cached_property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    @cached_property
    def left(self) -> float:
        return min(word.left for word in self.words)

    @cached_property
    def right(self) -> float:
        return max(word.right for word in self.words)

    @cached_property
    def _usual(self) -> Word:
        """The word that has the middle character, by size."""
        half = sum(len(word.text) for word in self.words) / 2
        ranked = sorted(self.words, key=lambda word: word.style.size)
        return next(word for word in ranked if (half := half - len(word.text)) <= 0)

    @property
    def base(self) -> float:
        return self._usual.base

    @property
    def size(self) -> float:
        return self._usual.style.size or 1

    @property
    def is_bold(self) -> bool:
        return all(word.style.is_bold for word in self.words)

    @property
    def is_fixed(self) -> bool:
        # TeX takes braces from another font.
        lettered = [word for word in self.words if word.text not in ("{", "}", "|", "\\")]
        return all(word.style.is_fixed for word in lettered)


def _are_apart(first: Word, second: Word) -> bool:
    size = max(first.style.size, second.style.size)
    gap = max(second.left - first.right, first.left - second.right)
    widest = 4 if BULLET.fullmatch(first.text) and first.text not in "-–—*o" else GUTTER
    return abs(first.base - second.base) > 0.55 * size or gap > widest * size


def phrases(words: Iterable[Word], page: int) -> list[Line]:
    """The runs of words that are drawn one after another, and close together."""
    return [Line(run, page, order) for order, run in enumerate(split_when(words, _are_apart))]


def _is_justified(line: Line) -> bool:
    """A line that is stretched to fill a narrow column has wide spaces, all alike."""
    gaps = [second.left - first.right for first, second in pairwise(line.words)]
    is_prose = len(gaps) > 1 and any(word.text[0].islower() for word in line.words)
    return is_prose and max(gaps) - min(gaps) < 0.15 * line.size and max(gaps) < 5 * line.size


def rows_of(lines: Iterable[Line]) -> list[list[Line]]:
    """From the top, each from the left. Phrases that touch become one."""
    rows: list[list[Line]] = []
    for line in sorted(lines, key=lambda line: line.base):
        if not rows or line.base - rows[-1][0].base > 0.5 * min(line.size, rows[-1][0].size):
            rows.append([])
        rows[-1].append(line)
    runs = (
        split_when(
            sorted(row, key=lambda line: line.left), lambda a, b: b.left - a.right > GUTTER * a.size
        )
        for row in rows
    )
    joined = (list(map(whole, own)) for own in runs)
    return [[whole(row)] if len(row) > 1 and _is_justified(whole(row)) else row for row in joined]


def whole(row: Sequence[Line]) -> Line:
    if len(row) == 1:
        return row[0]
    words = [word for line in row for word in line.words]
    return Line(words, row[0].page, min(line.order for line in row))
