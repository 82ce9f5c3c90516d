"""DatasetReaders: tokens, offsets, labels and graph tensors."""

from mhqa_plugin.dataset_readers.base import Example, QuestionReader
from mhqa_plugin.dataset_readers.multi_hop import MultiHopReader
from mhqa_plugin.dataset_readers.spans import HotpotReader, MusiqueReader, TwoWikiReader
from mhqa_plugin.dataset_readers.wikihop import MentionReader, WikiHopReader
