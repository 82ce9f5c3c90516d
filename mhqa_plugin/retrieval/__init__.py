"""From a corpus to a question's paragraphs."""

from mhqa_plugin.retrieval.breadth_first import BreadthFirstRetriever
from mhqa_plugin.retrieval.hybrid import HybridRetriever
from mhqa_plugin.retrieval.retriever import Bm25Retriever, Hit, Retriever

__all__ = ["Hit", "Retriever"]
