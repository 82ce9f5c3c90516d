"""Patches to AllenNLP's trainer, schedules and callbacks."""

import inspect
import secrets
import warnings
from functools import wraps
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

from mhqa_plugin.compat.hooks import after_import
from mhqa_plugin.errors import InputError


@after_import("allennlp.training.gradient_descent_trainer")
def use_current_amp(module: Any) -> None:
    """`torch.cuda.amp` is deprecated, and warns on every batch."""
    import torch

    module.amp = SimpleNamespace(
        autocast=lambda enabled: torch.autocast("cuda", enabled=enabled),
        GradScaler=torch.amp.GradScaler,
    )


@after_import("allennlp.training.gradient_descent_trainer")
def clip_sparse_gradients(module: Any) -> None:
    """torch has no norm of a sparse tensor."""
    import torch

    def clip_grad_norm_(parameters: list[Any], max_norm: float) -> Any:
        for parameter in parameters:
            if parameter.grad.is_sparse:
                parameter.grad = parameter.grad.coalesce()
        values = [p.grad._values() if p.grad.is_sparse else p.grad for p in parameters]
        norm = torch.nn.utils.get_total_norm(values)
        torch._foreach_mul_(values, (max_norm / (norm + 1e-6)).clamp(max=1))
        return norm

    dense = module.clip_grad_norm_
    module.clip_grad_norm_ = lambda parameters, max_norm: (
        clip_grad_norm_ if any(p.grad.is_sparse for p in parameters) else dense
    )(parameters, max_norm)


@after_import("allennlp.common.util")
def measure_gpu_memory_quietly(module: Any) -> None:
    """`reset_max_memory_allocated` is deprecated, and warns in every epoch."""
    measure = module.peak_gpu_memory

    @wraps(measure)
    def peak_gpu_memory() -> dict[int, int]:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*reset_max_memory_allocated")
            return measure()

    module.peak_gpu_memory = peak_gpu_memory


@after_import("allennlp.training.checkpointer")
def recover_numpy_rates(module: Any) -> None:
    """The cosine schedule's rates are NumPy's floats, which `torch.load` now refuses."""
    import numpy as np
    import torch

    load = module.Checkpointer.load_checkpoint
    numbers: Any = [np.float64().__reduce__()[0], np.dtype, np.dtypes.Float64DType]

    @wraps(load)
    def load_checkpoint(self: Any) -> Any:
        with torch.serialization.safe_globals(numbers):
            return load(self)

    module.Checkpointer.load_checkpoint = load_checkpoint


@after_import("allennlp.training.learning_rate_schedulers.pytorch_lr_schedulers")
def reduce_on_plateau_without_verbose(module: Any) -> None:
    """torch has dropped that argument."""
    from torch.optim.lr_scheduler import ReduceLROnPlateau

    kind = module.ReduceOnPlateauLearningRateScheduler

    @wraps(kind.__init__)
    def construct(*args: Any, **kwargs: Any) -> None:
        options = inspect.signature(construct).bind(*args, **kwargs).arguments
        self, _ = options.pop("self"), options.pop("verbose", None)
        super(kind, self).__init__(ReduceLROnPlateau(**options))

    kind.__init__ = construct


@after_import("allennlp.training.callbacks.wandb")
def start_current_wandb(module: Any) -> None:
    """`wandb.util.generate_id` and the argument `anonymous` are gone."""
    kind = module.WandBCallback
    construct = kind.__init__

    @wraps(construct)
    def with_an_id(self: Any, *args: Any, **kwargs: Any) -> None:
        if find_spec("wandb") is None:
            raise InputError("The wandb callback needs its library: pip install wandb")
        construct(self, *args, **kwargs)
        self._run_id = secrets.token_hex(4)
        del self._wandb_kwargs["anonymous"]

    kind.__init__ = with_an_id
