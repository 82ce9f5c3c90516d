"""Deals a context that is too long for the encoder into windows, a whole sentence at a time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Block(NamedTuple):
    """One paragraph's positions in the sequence."""

    heading: range
    # Sentences, or several of them where the end between them is doubtful.
    runs: list[range]


def _parts(block: Block, room: int) -> Iterator[list[int]]:
    """The paragraph in as few parts as fit, each under its heading if that leaves room."""
    heading = list(block.heading) if len(block.heading) <= room // 2 else []
    runs = block.runs if heading else [block.heading, *block.runs]
    free = room - len(heading)
    # Parts of about one size, or the last could be a sentence with nothing around it.
    total = sum(map(len, runs))
    usual = total / max(-(-total // free), 1)
    part: list[int] = []
    for run in runs:
        for start in range(0, len(run), free):
            piece = run[start : start + free]
            if len(part) + len(piece) > free or len(part) >= usual:
                yield heading + part
                part = []
            part += piece
    yield heading + part


def deal(blocks: Sequence[Block], room: int, together: int | None = None) -> list[list[int]]:
    """Each window's positions, at most `room` of them. A paragraph that fits one stays whole.

    Blocks after the first `together` share no window.
    """
    windows: list[list[int]] = [[]]
    for place, block in enumerate(blocks):
        if together is not None and place >= together and windows[-1]:
            windows.append([])
        for part in _parts(block, room):
            if len(windows[-1]) + len(part) > room:
                windows.append([])
            windows[-1] += part
    return windows
