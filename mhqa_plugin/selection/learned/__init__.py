"""Paragraph selectors with a network: their readers, models, calibration and use."""

from mhqa_plugin.selection.learned.models import ChainReranker, ParagraphClassifier
from mhqa_plugin.selection.learned.readers import ChainReader, ParagraphReader
from mhqa_plugin.selection.learned.selectors import CascadeSelector, ClassifierSelector
