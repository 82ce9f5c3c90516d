"""Answers waiting questions in batches, on one thread, while another watches the corpus."""

import logging
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from queue import Empty, Full, Queue
from threading import Event, Thread
from typing import Any, NamedTuple

from mhqa_plugin.api import Asker
from mhqa_plugin.corpus import Question, parse_record
from mhqa_plugin.errors import first_line
from mhqa_plugin.prediction import PredictionLine

logger = logging.getLogger(__name__)

DEFAULT_QUEUE = 64
_BATCH = 32
_SECONDS_BETWEEN_LOOKS = 2.0

Answered = tuple[Question, PredictionLine]


class Busy(Exception):
    """The queue is full."""


class _Job(NamedTuple):
    record: dict[str, Any]
    outcome: Future[Answered]


class Service:
    def __init__(self, asker: Asker, queue_size: int = DEFAULT_QUEUE) -> None:
        self._predictor, self._retriever = asker.predictor, asker.retriever
        self._jobs: Queue[_Job] = Queue(queue_size)
        self._stopped = Event()
        # The newest. Each batch searches the one that it started with.
        self.index = asker.retriever.index

    def submit(self, record: dict[str, Any]) -> Future[Answered]:
        """A record without `paragraphs` is answered from the corpus. A bad one fails its future."""
        job = _Job(record, Future())
        try:
            self._jobs.put_nowait(job)
        except Full:
            raise Busy from None
        return job.outcome

    @contextmanager
    def running(self) -> Iterator[None]:
        self._stopped.clear()
        worker = Thread(target=self._work, daemon=True)
        worker.start()
        # Not waited for: an index that is cut off in mid-write stays as it was.
        Thread(target=self._watch, daemon=True).start()
        try:
            yield
        finally:
            self._stopped.set()
            worker.join()

    def _watch(self) -> None:
        reported = ""
        while not self._stopped.wait(_SECONDS_BETWEEN_LOOKS):
            try:
                latest, reported = self._retriever.latest_index(), ""
                if latest.version != self.index.version:
                    self.index = latest
            except Exception as error:  # The next look may succeed, whatever this was.
                if reported != (reported := first_line(error)):
                    logger.warning("Answering from the corpus as it was: %s", reported)

    def _work(self) -> None:
        while not (self._stopped.is_set() and self._jobs.empty()):
            jobs = []
            with suppress(Empty):
                jobs.append(self._jobs.get(timeout=0.1))
                while len(jobs) < _BATCH:
                    jobs.append(self._jobs.get_nowait())
            self._retriever.index = self.index
            self._settle([job for job in jobs if job.outcome.set_running_or_notify_cancel()])

    def _question(self, record: dict[str, Any]) -> Question:
        if record.get("paragraphs") is not None:
            return self._predictor.parse(record)
        return self._retriever.fill([parse_record(record, None, "1", False, False)])[0]

    def _settle(self, jobs: list[_Job]) -> None:
        """One question's fault reaches no other."""
        asked = []
        for job in jobs:
            try:
                asked.append((job, self._question(job.record)))
            except Exception as error:
                job.outcome.set_exception(error)
        try:
            lines = self._predictor.predict_questions([question for _, question in asked])
        except Exception as error:
            if len(asked) == 1:
                asked[0][0].outcome.set_exception(error)
            for job, _ in asked if len(asked) > 1 else ():
                self._settle([job])
            return
        for (job, question), line in zip(asked, lines, strict=True):
            job.outcome.set_result((question, line))
