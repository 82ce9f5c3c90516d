"""What the retrievers for other frameworks share."""

from threading import Lock
from typing import Any, NamedTuple

from mhqa_plugin.corpus.index.scope import Scope, Where, Within
from mhqa_plugin.errors import InputError
from mhqa_plugin.retrieval.retriever import Corpus, retriever_over

_OF_CITATION = ("source", "title", "heading", "line", "page", "slide", "sheet", "row", "record")


class Result(NamedTuple):
    id: str
    text: str
    chance: float
    # The passage's own fields, and over them the parts of its citation that apply.
    metadata: dict[str, Any]


class Searcher:
    """Opens its corpus now. Any thread may search."""

    def __init__(
        self, corpus: Corpus, retriever: str | None, within: Within, where: Where, **options: Any
    ) -> None:
        whole = retriever_over(corpus, None, retriever, **options)
        self._retriever, self._lock = whole.limited_to(Scope.of(within, where)), Lock()

    def refresh(self) -> None:
        with self._lock:
            self._retriever.reopen()

    def search(self, question: str, count: int) -> list[Result]:
        if count < 1:
            raise InputError(f"The number of passages must be at least 1, not {count}.")
        with self._lock:
            self._retriever.num_passages = max(count, self._retriever.num_passages)
            passages = self._retriever.passages(question)[:count]
        return [
            Result(
                f"{passage['source']}#{passage['number']}",
                passage["text"],
                passage["chance"],
                passage["fields"]
                | {k: v for k in _OF_CITATION if (v := passage.get(k)) is not None},
            )
            for passage in passages
        ]
