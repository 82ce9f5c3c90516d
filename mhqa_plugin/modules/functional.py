"""Masked and segmented operations that are safe in half precision and on empty rows.

`segments`, of shape (batch_size, length), gives each position's segment, or -1 for none.
"""

import torch
from torch import Tensor


def mask_scores(scores: Tensor, mask: Tensor) -> Tensor:
    return scores.masked_fill(~mask, torch.finfo(scores.dtype).min)


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """Over the last dimension. A row with nothing to attend to is all zeros."""
    return mask_scores(scores, mask).softmax(-1) * mask


def masked_max(values: Tensor, mask: Tensor) -> Tensor:
    """Over dimension 1 of (batch_size, length, dim)."""
    return mask_scores(values, mask.unsqueeze(-1)).amax(1)


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """One number; 0, with a gradient, when everything is masked."""
    return values.masked_fill(~mask, 0).sum() / mask.sum().clamp(min=1)


def _along(index: Tensor, values: Tensor) -> Tensor:
    return index if values.dim() == 2 else index.unsqueeze(-1).expand(-1, -1, values.size(-1))


def segment_reduce(values: Tensor, segments: Tensor, count: int, how: str) -> Tensor:
    """The `sum`, `mean` or `amax` of each of `count` segments; 0 for an empty one."""
    slots = values.new_zeros(values.size(0), count + 1, *values.shape[2:])
    index = _along(segments + 1, values)
    if how == "sum":
        return slots.scatter_add(1, index, values)[:, 1:]
    return slots.scatter_reduce(1, index, values, how, include_self=False)[:, 1:]


def spread(values: Tensor, segments: Tensor) -> Tensor:
    """Give each position its segment's value, or 0 where it has no segment."""
    padded = torch.cat([torch.zeros_like(values[:, :1]), values], dim=1)
    return padded.gather(1, _along(segments + 1, values))


def segment_softmax(scores: Tensor, segments: Tensor, count: int) -> Tensor:
    inside = segments >= 0
    peak = spread(segment_reduce(scores.detach(), segments, count, "amax"), segments)
    weights = mask_scores(scores - peak, inside).exp()
    # A segment's total is at least 1, from its peak.
    return weights / spread(segment_reduce(weights, segments, count, "sum"), segments).clamp(
        min=0.5
    )


def choice_loss(scores: Tensor, mask: Tensor, right: Tensor, smoothing: float = 0.0) -> Tensor:
    """Cross-entropy of a softmax over `mask`, where any one of `right` will do.

    The mean is over the rows that have a right choice. Smoothing is spread over `mask` alone.
    """
    right = right & mask
    log_probabilities = mask_scores(scores.float(), mask).log_softmax(-1).masked_fill(~mask, 0)
    loss = -mask_scores(log_probabilities, right).logsumexp(-1)
    uniform = -log_probabilities.sum(-1) / mask.sum(-1).clamp(min=1)
    return masked_mean((1 - smoothing) * loss + smoothing * uniform, right.any(-1))


def binary_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Mean binary cross-entropy over the labels that are not -1."""
    losses = torch.nn.functional.binary_cross_entropy_with_logits(
        logits.float(), labels.clamp(min=0).float(), reduction="none"
    )
    return masked_mean(losses, labels >= 0)
