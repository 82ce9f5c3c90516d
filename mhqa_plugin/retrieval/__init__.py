"""From a corpus to a question's paragraphs: the index, and the retrievers that search it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mhqa_plugin.corpus.index.index import Index
    from mhqa_plugin.retrieval.breadth_first import BreadthFirstRetriever
    from mhqa_plugin.retrieval.retriever import Bm25Retriever, Hit, Retriever

__all__ = ["Bm25Retriever", "BreadthFirstRetriever", "Hit", "Index", "Retriever"]


def __getattr__(name: str) -> Any:
    """On first use, so that indexing needs no torch. Any name registers all the retrievers."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    modules = [import_module(f"{__name__}.{part}") for part in ("retriever", "breadth_first")]
    return next(getattr(module, name) for module in modules if hasattr(module, name))
