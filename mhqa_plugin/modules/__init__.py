"""The layers: encoder, bi-attention, pooling, reasoners and heads."""

from mhqa_plugin.modules.batches import Layout
from mhqa_plugin.modules.bi_attention import BiAttention
from mhqa_plugin.modules.encoder import Encoder
from mhqa_plugin.modules.heads import AnswerHead, AnswerScores
from mhqa_plugin.modules.reasoners import Reasoner, Reasoning

__all__ = ["AnswerHead", "AnswerScores", "Encoder", "Layout", "Reasoner", "Reasoning"]
