"""The interface of answer heads."""

from typing import NamedTuple

from allennlp.common import Registrable
from torch import Tensor, nn

from mhqa_plugin.modules.batches import Layout
from mhqa_plugin.modules.reasoners import Reasoning


class AnswerScores(NamedTuple):
    # Shape: (batch_size, num_tokens)
    span_start_logits: Tensor
    span_end_logits: Tensor
    # Span, yes, no. Shape: (batch_size, 3)
    type_logits: Tensor
    # Shape: (batch_size, num_nodes)
    support_logits: Tensor
    # What each node's sentence and paragraph added to both logits of its tokens.
    # Shape: (batch_size, num_nodes)
    sentence_scores: Tensor
    paragraph_scores: Tensor


class AnswerHead(nn.Module, Registrable):
    """The model supplies `input_dim`, and the checkpoint's `span_scorer` where there is one."""

    default_implementation = "multi_score"

    def forward(self, reasoning: Reasoning, layout: Layout) -> AnswerScores:
        """Takes a reasoner's states and their layout. Returns every logit, unmasked, in float32."""
        raise NotImplementedError
