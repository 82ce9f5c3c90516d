"""AllenNLP's trainer with bf16, and with an fp16 that accumulates and recovers."""

import inspect
from typing import Any

import torch
from allennlp.common.checks import ConfigurationError
from allennlp.training import GradientDescentTrainer, Trainer, TrainerCallback

from mhqa_plugin.modules.device import has_bf16, in_precision

PRECISIONS = ("auto", "fp32", "bf16", "fp16")


class _ScaledBackward(TrainerCallback):
    """AllenNLP's fp16 backward pass forgets to divide by the number of accumulated batches, and
    its checkpoints lack the scaler."""

    def __init__(self, scaler: torch.amp.GradScaler) -> None:
        super().__init__("")
        self._scaler = scaler

    def on_backward(self, trainer: Any, batch_outputs: dict[str, Any], *args: Any) -> bool:
        self._scaler.scale(batch_outputs["loss"] / trainer.batches_in_step).backward()
        return True

    def state_dict(self) -> dict[str, Any]:
        return self._scaler.state_dict()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._scaler.load_state_dict(state_dict)


@Trainer.register("mixed_precision", constructor="from_partial_objects")
class MixedPrecisionTrainer(GradientDescentTrainer):
    """Registered as `mixed_precision`, for any model. It adds `precision` to `gradient_descent`.

    `auto` is bf16 on a GPU that has it, fp16 on an older one, and fp32 on a CPU.
    """

    def __init__(self, *args: Any, precision: str = "auto", **kwargs: Any) -> None:
        if precision not in PRECISIONS:
            raise ConfigurationError(f"precision must be one of {PRECISIONS}, not {precision!r}.")
        if kwargs.get("use_amp"):
            raise ConfigurationError('In place of use_amp, set precision to "bf16" or "fp16".')
        # AllenNLP's constructor swallows options that it does not know.
        if unknown := kwargs.keys() - inspect.signature(super().__init__).parameters.keys():
            raise ConfigurationError(f"The trainer has no option {', '.join(sorted(unknown))}.")
        super().__init__(*args, **kwargs)
        if precision == "auto" and self.cuda_device.type == "cuda":
            precision = "bf16" if has_bf16(self.cuda_device) else "fp16"
        self._dtype = {"bf16": torch.bfloat16, "fp16": torch.float16}.get(precision)
        if precision == "fp16":
            self._scaler = torch.amp.GradScaler(self.cuda_device.type)
            self._callbacks.append(_ScaledBackward(self._scaler))

    @property
    def batches_in_step(self) -> int:
        """How many batches the current update accumulates; an epoch's last may have fewer."""
        usual = self._num_gradient_accumulation_steps
        return min(usual, len(self.data_loader) - usual * self._batches_in_epoch_completed)

    def batch_outputs(self, batch: dict[str, Any], for_training: bool) -> dict[str, Any]:
        with in_precision(self.cuda_device, self._dtype):
            return super().batch_outputs(batch, for_training)
