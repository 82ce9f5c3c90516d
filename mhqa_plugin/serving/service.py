"""Answers waiting questions in batches, on one thread."""

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from threading import Condition, Thread
from typing import Any, NamedTuple

from mhqa_plugin.asking.asker import Asker
from mhqa_plugin.corpus.citation import Retrieved
from mhqa_plugin.corpus.index.scope import Scope
from mhqa_plugin.errors import InputError, RecordError
from mhqa_plugin.prediction import Answered
from mhqa_plugin.records import Question
from mhqa_plugin.serving import DEFAULT_MAX_TOKENS, DEFAULT_QUEUE, Busy
from mhqa_plugin.serving.watching import Watcher

# A batch ends at so many questions, or when their own paragraphs have so many bytes.
_BATCH, _BATCH_BYTES = 32, 100_000


class TooCostly(InputError):
    """A request would keep the model from all others for too long."""


class _Job(NamedTuple):
    record: dict[str, Any]
    size: int
    outcome: Future[Any]
    is_search: bool


class Service:
    def __init__(
        self, asker: Asker, queue_size: int = DEFAULT_QUEUE, max_tokens: int = DEFAULT_MAX_TOKENS
    ) -> None:
        self._asker, self._predictor = asker, asker.predictor
        self._queue_size, self._max_tokens = queue_size, max_tokens
        self._jobs: list[_Job] = []
        self._changed, self._stopped = Condition(), False
        self.watcher = Watcher(asker.retriever)

    def submit(self, record: dict[str, Any]) -> Future[Answered]:
        """A record without `paragraphs` is answered from the corpus. A bad one fails its future.

        Cancelling the future drops the question, unless it is being answered.
        """
        return self._queued(record, is_search=False)

    def submit_search(self, record: dict[str, Any]) -> Future[list[Retrieved]]:
        return self._queued(record, is_search=True)

    def _queued(self, record: dict[str, Any], is_search: bool) -> Future[Any]:
        size = len(str(record.get("paragraphs") or "").encode(errors="replace"))
        with self._changed:
            self._jobs = [job for job in self._jobs if not job.outcome.cancelled()]
            if len(self._jobs) >= self._queue_size:
                raise Busy("Too many questions are waiting. Try again in a moment.")
            self._jobs.append(job := _Job(record, size, Future(), is_search))
            self._changed.notify()
        return job.outcome

    @contextmanager
    def running(self) -> Iterator[None]:
        self._stopped = False
        worker = Thread(target=self._work, daemon=True)
        worker.start()
        try:
            with self.watcher.running():
                yield
        finally:
            with self._changed:
                self._stopped = True
                self._changed.notify()
            worker.join(2)

    def _next_batch(self) -> list[_Job] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._jobs or self._stopped)
            batch = list[_Job]()
            while self._jobs and len(batch) < _BATCH and sum(j.size for j in batch) < _BATCH_BYTES:
                if (job := self._jobs.pop(0)).outcome.set_running_or_notify_cancel():
                    batch.append(job)
            return None if self._stopped else batch

    def _work(self) -> None:
        while (batch := self._next_batch()) is not None:
            self._asker.retriever.index = self.watcher.view.index
            self._settle(batch)

    def _question(self, job: _Job) -> Question:
        record, reader = job.record, self._asker.reader
        has_own = record.get("paragraphs") is not None
        try:
            scope = Scope.of(record.get("within"), record.get("where"))
            reader = (reader.searching(None) if has_own else reader).limited_to(scope)
            (question,) = reader.parse([record])
            question = self._predictor.with_threshold(question, record.get("min_confidence"))
        except InputError as error:
            raise RecordError(str(error)) from None
        # No token is shorter than a byte.
        if has_own and job.size > self._max_tokens and self._is_too_long(question):
            raise TooCostly(
                f"The model would have to read too much of these paragraphs. This server's limit "
                f"is {self._max_tokens:,} tokens, in {self._max_tokens // 6:,} sentences."
            )
        return question

    def _passages(self, record: dict[str, Any]) -> list[Retrieved]:
        try:
            return self._asker.search(**record)
        except InputError as error:
            raise RecordError(str(error)) from None

    def _is_too_long(self, question: Question) -> bool:
        """What is far too long is not even tokenized. The graph's cost grows with its sentences."""
        reader, limit = self._predictor.reader, self._max_tokens
        (selection,) = reader.select([question])
        read = [question.paragraphs[index] for index in selection.read]
        return (
            sum(len(paragraph.text) for paragraph in read) > 20 * limit
            or sum(len(paragraph.sentence_spans) for paragraph in read) > limit // 6
            or reader.prepare(question, selection).num_tokens > limit
        )

    def _settle(self, jobs: list[_Job]) -> None:
        """One question's fault reaches no other."""
        asked = []
        for job in jobs:
            try:
                if job.is_search:
                    job.outcome.set_result(self._passages(job.record))
                else:
                    asked.append((job, self._question(job)))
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
