"""A LangChain retriever. It needs the extra `langchain`."""

from typing import Any

from langchain_core.callbacks import (
    AsyncCallbackManagerForRetrieverRun,
    CallbackManagerForRetrieverRun,
)
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables.config import run_in_executor
from pydantic import Field, PrivateAttr

from mhqa_plugin.integrations.searching import Searcher


class MhqaRetriever(BaseRetriever):
    """The `k` best passages of `corpus`. `options` are those of the `retriever`."""

    corpus: Any
    k: int = 5
    within: Any = None
    where: Any = None
    retriever: str | None = None
    options: dict[str, Any] = Field(default_factory=dict)
    _searcher: Searcher = PrivateAttr()

    def __init__(self, corpus: Any, **fields: Any) -> None:
        super().__init__(**{"corpus": corpus, **fields})
        self._searcher = Searcher(corpus, self.retriever, self.within, self.where, **self.options)

    def refresh(self) -> None:
        """Picks up edits to the corpus."""
        self._searcher.refresh()

    def _documents(self, query: str, k: int | None) -> list[Document]:
        return [
            Document(text, id=own_id, metadata=metadata | {"chance": chance})
            for own_id, text, chance, metadata in self._searcher.search(
                query, self.k if k is None else k
            )
        ]

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, k: int | None = None
    ) -> list[Document]:
        return self._documents(query, k)

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, k: int | None = None
    ) -> list[Document]:
        return await run_in_executor(None, self._documents, query, k)
