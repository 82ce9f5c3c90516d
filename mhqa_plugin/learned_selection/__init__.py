"""Paragraph selectors with a network: their readers, models, calibration and use."""

from mhqa_plugin.learned_selection.calibration import CalibrateReranker
from mhqa_plugin.learned_selection.models import ChainReranker, ParagraphClassifier
from mhqa_plugin.learned_selection.readers import ChainReader, ParagraphReader
from mhqa_plugin.learned_selection.selectors import CascadeSelector, ClassifierSelector

__all__ = [
    "CalibrateReranker",
    "CascadeSelector",
    "ChainReader",
    "ChainReranker",
    "ClassifierSelector",
    "ParagraphClassifier",
    "ParagraphReader",
]
