"""Explainable multi-hop question answering, as an AllenNLP plugin.

This module stays light, so that `corpus` and `scoring` import without torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mhqa_plugin.api import Answer, Answerer, Asker, Excerpt, load

__all__ = ["Answer", "Answerer", "Asker", "Excerpt", "load"]


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module("mhqa_plugin.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
