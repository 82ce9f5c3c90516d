"""An optimiser and a schedule that AllenNLP lacks."""

import math
import re
from typing import Any

import torch
from allennlp.training.learning_rate_schedulers import LearningRateScheduler, PolynomialDecay
from allennlp.training.optimizers import Optimizer, make_parameter_groups

_OF_ENCODER = r"encoder\.transformer\.|pretrained_scorer\."


@Optimizer.register("fused_adamw")
class FusedAdamW(Optimizer, torch.optim.AdamW):
    """AdamW in one kernel, on CPU or GPU. Registered as `fused_adamw`."""

    def __init__(
        self,
        model_parameters: list[tuple[str, torch.nn.Parameter]],
        parameter_groups: list[tuple[list[str], dict[str, Any]]] | None = None,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.01,
    ) -> None:
        # A frozen encoder with no span head leaves its group empty, which deserves no warning.
        if parameter_groups and not any(re.search(_OF_ENCODER, n) for n, _ in model_parameters):
            parameter_groups = [
                ([pattern for pattern in patterns if pattern != _OF_ENCODER], options)
                for patterns, options in parameter_groups
            ]
        groups = make_parameter_groups(model_parameters, parameter_groups)
        super().__init__(groups, lr=lr, betas=betas, eps=eps, weight_decay=weight_decay, fused=True)


@LearningRateScheduler.register("linear_with_warmup_share")
class LinearWithWarmupShare(PolynomialDecay):
    """Warms up over a share of the run, so that one config fits any amount of data.

    Registered as `linear_with_warmup_share`. The last step still has a rate above zero.
    """

    def __init__(
        self,
        optimizer: torch.optim.Optimizer,
        num_epochs: int,
        num_steps_per_epoch: int,
        warmup_share: float = 0.1,
    ) -> None:
        warmup_steps = math.ceil(warmup_share * num_epochs * num_steps_per_epoch)
        super().__init__(optimizer, num_epochs, num_steps_per_epoch, warmup_steps=warmup_steps)
        self.total_steps += 1
