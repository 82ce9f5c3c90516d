"""DatasetReaders: tokens, offsets, labels and graph tensors."""

from mhqa_plugin.readers.base import Example, QuestionReader
from mhqa_plugin.readers.candidates import WikiHopReader
from mhqa_plugin.readers.mentions import MentionReader
from mhqa_plugin.readers.multi_hop import MultiHopReader
from mhqa_plugin.readers.spans import HotpotReader, MusiqueReader, TwoWikiReader

__all__ = [
    "Example",
    "HotpotReader",
    "MentionReader",
    "MultiHopReader",
    "MusiqueReader",
    "QuestionReader",
    "TwoWikiReader",
    "WikiHopReader",
]
