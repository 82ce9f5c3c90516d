"""The order in which the boxes on a slide are read, by recursive cuts (Nagy and Seth, 1984)."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class Box(NamedTuple):
    """`top` is less than `bottom`."""

    left: float
    top: float
    right: float
    bottom: float


def _parts(items: Sequence[T], box: Callable[[T], Box], axis: int) -> list[tuple[float, list[T]]]:
    """The runs that white space parts along an axis, each with the gap before it."""
    parts: list[tuple[float, list[T]]] = []
    end = None
    for item in sorted(items, key=lambda item: box(item)[axis]):
        start, stop = box(item)[axis], box(item)[axis + 2]
        if end is None or start >= end:
            parts.append((-1 if end is None else start - end, []))
        parts[-1][1].append(item)
        end = stop if end is None else max(end, stop)
    return parts


def in_reading_order(items: Sequence[T], box: Callable[[T], Box]) -> Iterator[T]:
    """Cuts at the widest gaps first, whether they lie between columns or between rows."""
    waiting = [list(items)]
    while waiting:
        group = waiting.pop()
        columns, rows = _parts(group, box, 0), _parts(group, box, 1)
        if len(columns) < 2 and len(rows) < 2:
            yield from sorted(group, key=lambda item: (box(item).top, box(item).left))
            continue
        parts = max(rows, columns, key=lambda parts: max(gap for gap, _ in parts))
        widest, pieces = max(gap for gap, _ in parts), list[list[T]]()
        for gap, part in parts:
            if not pieces or gap >= 0.9 * widest:
                pieces.append([])
            pieces[-1] += part
        waiting += reversed(pieces)
