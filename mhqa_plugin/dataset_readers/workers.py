"""Runs a function in worker processes, each with its own copy of one large argument."""

import multiprocessing
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")

_shared: Any


def ahead(items: Iterable[Item], count: int) -> Iterator[Item]:
    """Yields each item only when `count` later ones have been drawn."""
    waiting: deque[Item] = deque()
    for item in items:
        waiting.append(item)
        if len(waiting) > count:
            yield waiting.popleft()
    yield from waiting


def _start(shared: Any) -> None:
    global _shared
    _shared = shared


def _call(function: Callable[[Any, Item], Result], item: Item) -> Result:
    return function(_shared, item)


def map_in_workers(
    function: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item], workers: int
) -> Iterator[Result]:
    """`function(shared, item)` for each item, in order."""
    # Forking saves each worker its imports. Windows cannot, and on macOS it is unsafe.
    can_fork = "fork" in multiprocessing.get_all_start_methods() and sys.platform != "darwin"
    context = multiprocessing.get_context("fork" if can_fork else "spawn")
    with ProcessPoolExecutor(workers, context, _start, (shared,)) as pool:
        started = (pool.submit(_call, function, item) for item in items)
        yield from (future.result() for future in ahead(started, 2 * workers))
