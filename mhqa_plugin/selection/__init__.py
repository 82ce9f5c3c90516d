"""Chooses the paragraphs that the model reads. See also `learned_selection`."""

from mhqa_plugin.selection.pair_selector import PairSelector
from mhqa_plugin.selection.selector import AllSelector, GoldSelector, ParagraphSelector, Selection

__all__ = ["AllSelector", "GoldSelector", "PairSelector", "ParagraphSelector", "Selection"]
