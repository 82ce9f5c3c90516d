"""Chooses the paragraphs that the model reads. Those with a network are in `learned`."""

from mhqa_plugin.selection.beam_selector import BeamSelector
from mhqa_plugin.selection.pair_selector import PairSelector
from mhqa_plugin.selection.selector import AllSelector, GoldSelector, ParagraphSelector, Selection

__all__ = ["ParagraphSelector", "Selection"]
