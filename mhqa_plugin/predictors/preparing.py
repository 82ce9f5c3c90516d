"""Prepares the next questions while a model answers the present ones."""

import multiprocessing
import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

import torch
from more_itertools import divide

from mhqa_plugin.corpus import Question
from mhqa_plugin.readers import Example, QuestionReader

Item = TypeVar("Item")
_MOST_WORKERS = 8
_worker_reader: QuestionReader


def default_workers(device: torch.device) -> int:
    """On a CPU, the encoder needs every core itself."""
    can_fork = "fork" in multiprocessing.get_all_start_methods()
    return min((os.cpu_count() or 1) - 1, _MOST_WORKERS) * (can_fork and device.type == "cuda")


def ahead(items: Iterable[Item], count: int) -> Iterator[Item]:
    """Yields each item only when `count` later ones have been drawn."""
    waiting: deque[Item] = deque()
    for item in items:
        waiting.append(item)
        if len(waiting) > count:
            yield waiting.popleft()
    yield from waiting


def _start_worker(reader: QuestionReader) -> None:
    global _worker_reader
    _worker_reader = reader


def _examples(questions: list[Question]) -> list[Example]:
    return _worker_reader.examples(questions)


def prepared_by_workers(
    reader: QuestionReader, blocks: Iterable[list[Question]], workers: int
) -> Iterator[list[Example]]:
    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(workers, context, _start_worker, (reader,)) as pool:
        started = (pool.map(_examples, map(list, divide(workers, block))) for block in blocks)
        for parts in ahead(started, 1):
            yield [example for part in parts for example in part]
