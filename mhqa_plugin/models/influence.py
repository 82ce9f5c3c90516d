"""Which edges an answer rests on: the gradient of its log-probability by each edge's strength.

Attention alone does not show that. Prediction runs without gradients, and often in inference mode,
whose tensors autograd cannot use, so the layers after the encoder run on copies.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar

import torch
from torch import Tensor

from mhqa_plugin.modules import AnswerScores, Reasoning
from mhqa_plugin.modules.batches import GraphBatch
from mhqa_plugin.modules.functional import mask_scores
from mhqa_plugin.modules.projection import Projected
from mhqa_plugin.prediction import DraftLine

Result = TypeVar("Result")
# What each rule differentiates by. A weight only moves attention among a node's senders, so with
# the paper's softmax it has no effect where there is one sender. A scale is of the message itself.
PATH_RULES = {
    "gradient": ("log_weights", "log_scales"),
    "weight_gradient": ("log_weights",),
    "attention": (),
}


@contextmanager
def _with_gradients() -> Iterator[None]:
    with torch.inference_mode(False), torch.enable_grad():
        yield


def _copied(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copied(item) for key, item in value.items()}
    if isinstance(value, Projected):
        return Projected(*map(_copied, value))
    return value.detach().clone() if isinstance(value, Tensor) else value


def probed(
    reason: Callable[..., Result], graph: GraphBatch, keys: Sequence[str], *inputs: Any
) -> tuple[Result, Tensor]:
    """`reason(graph, *inputs)`, and a probe: zeros that were added to the graph's `keys`."""
    had_gradients = torch.is_grad_enabled()
    with _with_gradients():
        copy = _copied(graph)
        probe = torch.zeros_like(copy["edges"], dtype=torch.float32, requires_grad=True)
        copy |= {key: copy.get(key, 0) + probe for key in keys}
        return reason(copy, *(inputs if had_gradients else map(_copied, inputs))), probe


@_with_gradients()
def of_choice(logits: Tensor, mask: Tensor, chosen: Tensor) -> Tensor:
    """The log-probability of what was `chosen`. Shape: (batch_size,)"""
    log_probabilities = mask_scores(logits, _copied(mask)).log_softmax(-1)
    return log_probabilities.gather(1, _copied(chosen)[:, None]).squeeze(1)


@_with_gradients()
def of_answer(
    scores: AnswerScores, answerable: Tensor, first: Tensor, last: Tensor, drafts: list[DraftLine]
) -> Tensor:
    """The log-probability of each guess: of its span, or of yes or no. Shape: (batch_size,)"""
    of_type = scores.type_logits.log_softmax(-1).amax(-1)
    of_start = of_choice(scores.span_start_logits, answerable, first)
    of_end = of_choice(scores.span_end_logits, answerable, last)
    is_span = ["total" in draft["reasoning"]["scores"] for draft in drafts]
    return torch.where(of_type.new_tensor(is_span) > 0, of_start + of_end, of_type)


@_with_gradients()
def with_influence(reasoning: Reasoning, guesses: Tensor, probe: Tensor) -> Reasoning:
    """Adds `influence` to the trace: the gradient of the `guesses`, an edge's two ways summed."""
    if not guesses.requires_grad:
        return reasoning
    (gradient,) = torch.autograd.grad(
        guesses.sum(), probe, retain_graph=True, materialize_grads=True
    )
    # In fp16 it may overflow, and attention then decides.
    influence = (gradient + gradient.mT).nan_to_num(0, 0, 0)
    return replace(reasoning, trace={**reasoning.trace, "influence": influence})
