"""The type of what an answering model's `forward` returns."""

from typing import TypedDict

from torch import Tensor

from mhqa_plugin.dataset_readers.sequence import Reading
from mhqa_plugin.prediction import DraftLine


class ModelOutput(TypedDict, total=False):
    # With labels.
    loss: Tensor
    # Out of training. `make_output_human_readable` makes whole lines of these three.
    predictions: list[DraftLine]
    trace: dict[str, Tensor]
    metadata: list[Reading]
    # From a span model: the fields of `AnswerScores`.
    span_start_logits: Tensor
    span_end_logits: Tensor
    type_logits: Tensor
    support_logits: Tensor
    sentence_scores: Tensor
    paragraph_scores: Tensor
    # From a `multi_hop` model, out of training: what its `Calibration` takes.
    confidence_features: Tensor
    # From a model that chooses among candidates. Shape: (batch_size, num_candidates)
    candidate_logits: Tensor
