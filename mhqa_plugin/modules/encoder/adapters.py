"""Low-rank adapters (Hu et al., 2022): W + (alpha / rank) B A, where only A and B train.

The frozen layers are most of such a step's work and need no gradient of their own, so they can
run in 8-bit integers (after Wortsman et al., 2023).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from allennlp.common import FromParams
from allennlp.common.checks import ConfigurationError
from torch import Tensor, nn

_BLOCK = 2**16


@dataclass
class Adapters(FromParams):
    """On every linear layer of a transformer that is not frozen. B starts at zero."""

    rank: int = 16
    alpha: int = 32
    # On a CPU, train with the frozen layers in 8 bits.
    int8: bool = False

    def __post_init__(self) -> None:
        if self.rank < 1:
            raise ConfigurationError(f"The adapters' rank must be at least 1, not {self.rank}.")

    def add_to(self, transformer: nn.Module) -> None:
        import peft  # Slow to import, and a ready model answers without it.

        names = [
            name
            for name, module in transformer.named_modules()
            if isinstance(module, nn.Linear) and module.weight.requires_grad
        ]
        if not names:
            raise ConfigurationError("Every layer is frozen, so there is none to adapt.")
        config = peft.LoraConfig(r=self.rank, lora_alpha=self.alpha, target_modules=names)
        peft.inject_adapter_in_model(config, transformer)
        if self.int8:
            round_frozen_layers(transformer)


def merge_adapters(model: nn.Module) -> None:
    """Puts a plain linear layer in the place of each adapted one."""
    for name, module in list(model.named_modules()):
        if hasattr(module, "lora_A"):
            module.merge()
            model.set_submodule(name, module.get_base_layer().requires_grad_())


class _Product:
    """x W' for a fixed W, with a scale for each row of x and of W."""

    def __init__(self, weight: Tensor) -> None:
        self._steps = weight.abs().amax(1).clamp(min=1e-30) / 127
        levels = (weight / self._steps.unsqueeze(1)).round().to(torch.int8).contiguous()
        self._packed = torch.ops.onednn.qlinear_prepack(levels, None)
        self._zeros = torch.zeros(len(weight), dtype=torch.long)

    def __call__(self, rows: Tensor, centre: Tensor) -> Tensor:
        """(x - centre) W'. Rows are rounded in blocks that stay in the processor's cache."""
        levels = torch.empty(rows.shape, dtype=torch.uint8)
        steps = rows.new_empty(len(rows), 1)
        size = max(_BLOCK // rows.size(1), 1)
        for block, own, step in zip(*(t.split(size) for t in (rows, levels, steps)), strict=True):
            block = block - centre
            torch.div(block.abs().amax(1, keepdim=True).clamp_(min=1e-30), 127, out=step)
            own.copy_(block.mul_(step.reciprocal()).add_(128.5))
        weight, output = (self._packed, self._steps, self._zeros), (1.0, 0, torch.float32)
        return torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 128, *weight, None, *output, "none", [], ""
        ).mul_(steps)


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, layer: "FrozenInt8Linear") -> Tensor:
        context.layer = layer
        # A few dimensions are large in every token, and would take up all the levels.
        mean = rows.mean(0)
        shift = nn.functional.linear(mean, layer.weight, layer.bias)
        return layer.ahead(rows, mean).add_(shift)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.layer.back(gradient, gradient.new_zeros(())), None


class FrozenInt8Linear(nn.Linear):
    """y = (x - mean x) W' + (mean x) W' + b, with the first product and its gradient rounded.

    Out of training, once unfrozen, under autocast, and without VNNI, it is a plain linear layer.
    """

    @cached_property
    def ahead(self) -> _Product:
        return _Product(self.weight)

    @cached_property
    def back(self) -> _Product:
        return _Product(self.weight.T)

    def forward(self, states: Tensor) -> Tensor:
        """Takes x, (..., inputs), and returns y, (..., outputs)."""
        rounds = self.training and states.is_cpu and not self.weight.requires_grad and has_vnni()
        if not rounds or torch.is_autocast_enabled("cpu"):
            return super().forward(states)
        return _Linear.apply(states.flatten(0, -2), self).unflatten(0, states.shape[:-1])


def has_vnni() -> bool:
    """Without it, sums of 8-bit products overflow."""
    return bool(torch.cpu.get_capabilities().get("avx512_vnni"))


def round_frozen_layers(transformer: nn.Module) -> None:
    for module in transformer.modules():
        if type(module) is nn.Linear and not module.weight.requires_grad:
            module.__class__ = FrozenInt8Linear
