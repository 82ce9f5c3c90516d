"""A LlamaIndex retriever. It needs the extra `llama-index`."""

import asyncio
from typing import Any

from llama_index.core.callbacks import CallbackManager
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode

from mhqa_plugin.corpus.index.scope import Where, Within
from mhqa_plugin.integrations.searching import Searcher
from mhqa_plugin.retrieval.retriever import Corpus


class MhqaRetriever(BaseRetriever):
    """The `k` best passages of `corpus`. `options` are those of the `retriever`."""

    def __init__(
        self,
        corpus: Corpus,
        k: int = 5,
        within: Within = None,
        where: Where = None,
        retriever: str | None = None,
        options: dict[str, Any] | None = None,
        callback_manager: CallbackManager | None = None,
    ) -> None:
        super().__init__(callback_manager=callback_manager)
        self._searcher, self._k = Searcher(corpus, retriever, within, where, **options or {}), k

    def refresh(self) -> None:
        """Picks up edits to the corpus."""
        self._searcher.refresh()

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return [
            NodeWithScore(node=TextNode(id_=own_id, text=text, extra_info=metadata), score=chance)
            for own_id, text, chance, metadata in self._searcher.search(
                query_bundle.query_str, self._k
            )
        ]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)
