"""AllenNLP's trainer, with exact recovery and whole validation, and its parts."""

import logging
import math
import os
import re
import shutil
import zipfile
import zlib
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from allennlp.common import Params
from allennlp.common.checks import ConfigurationError, check_for_gpu
from allennlp.common.util import int_to_device
from allennlp.training import Checkpointer, Trainer
from allennlp.training.learning_rate_schedulers import LearningRateScheduler, PolynomialDecay
from allennlp.training.optimizers import Optimizer, make_parameter_groups

from mhqa_plugin.modules.device import chosen_device
from mhqa_plugin.storage.atomic import draft_of
from mhqa_plugin.storage.members import PREPARED
from mhqa_plugin.training.data_loader import QuestionDataLoader
from mhqa_plugin.training.precision import MixedPrecisionTrainer

logger = logging.getLogger(__name__)

_OF_ENCODER = r"encoder\.transformer\.|pretrained_scorer\."


def _prepare_together(loaders: list[QuestionDataLoader], device: int) -> None:
    """A process with a warm cache may be ready hours early, and NCCL waits only ten minutes."""
    for loader in loaders:
        loader.shard(dist.get_rank(), dist.get_world_size())
        loader.set_target_device(int_to_device(device))
        len(loader)
    dist.barrier(dist.new_group(backend="gloo", timeout=timedelta(days=7)))


@Trainer.register("mhqa", constructor="from_partial_objects")
class QuestionTrainer(MixedPrecisionTrainer):
    """Registered as `mhqa`. Takes all of `gradient_descent`'s options, and `precision`."""

    _distributed: bool
    _ddp_wrapped_model: Any

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._last_batch = (-1, 0)
        self._check_validation_metric()

    def _check_validation_metric(self) -> None:
        """AllenNLP would notice only after an epoch, and leave no archive."""
        loader, tracker = self._validation_data_loader, self._metric_tracker
        if not isinstance(loader, QuestionDataLoader):
            return
        tracked = {name for _, name in tracker.tracked_metrics} - loader.metric_names
        if lacking := [
            name for name in tracked if name.startswith(("sp_", "joint_", "selection_"))
        ]:
            substitute = "f1" if loader.reader.builds_graphs else "loss"
            logger.warning(
                "Validation has no labels for %s, so it uses %s.", lacking[0], substitute
            )
            tracker.tracked_metrics = [(-1.0 if substitute == "loss" else 1.0, substitute)]

    @classmethod
    def from_params(cls, params: Params, *args: Any, **extras: Any) -> Trainer:
        # Done here, since the schedule is built from the loader's length before `__init__` runs.
        data_loader = extras.get("data_loader")
        if not isinstance(data_loader, QuestionDataLoader):
            raise ConfigurationError('The mhqa trainer needs data_loader.type to be "mhqa".')
        data_loader.start_training()
        # Or AllenNLP would choose again, by another rule.
        device = params["cuda_device"] = chosen_device(params.get("cuda_device", None))
        check_for_gpu(device)
        data_loader.set_target_device(int_to_device(device))
        loaders = data_loader, extras.get("validation_data_loader")
        ours = [loader for loader in loaders if isinstance(loader, QuestionDataLoader)]
        for loader in ours if extras.get("serialization_dir") else ():
            loader.keep_examples_in(Path(extras["serialization_dir"], PREPARED))
        if params.get("distributed", False):
            _prepare_together(ours, device)
        return super().from_params(params, *args, **extras)

    def train(self) -> dict[str, Any]:
        metrics = super().train()
        # They hold the records' text, and a finished run has no more use for them.
        shutil.rmtree(Path(self._serialization_dir, PREPARED), ignore_errors=True)
        return metrics

    def batch_outputs(self, batch: dict[str, Any], for_training: bool) -> dict[str, Any]:
        if for_training:
            self._reseed()
        return super().batch_outputs(batch, for_training)

    def _reseed(self) -> None:
        """Checkpoints hold no random state, so dropout follows from the batch's place alone."""
        step, place = self._last_batch
        place = place + 1 if step == self._total_batches_completed else 0
        self._last_batch = (self._total_batches_completed, place)
        rank = dist.get_rank() if self._distributed else 0
        torch.manual_seed(zlib.crc32(f"{self.data_loader.seed} {rank} {self._last_batch}".encode()))

    def _train_epoch(self, epoch: int) -> dict[str, float]:
        self.data_loader.epoch = epoch
        self.data_loader.is_last_epoch = epoch + 1 == self._num_epochs
        return super()._train_epoch(epoch)

    def _validation_loss(self, epoch: int) -> tuple[float, float | None, int]:
        """Each process validates alone, or all would stop at the end of the shortest shard."""
        if not self._distributed:
            return super()._validation_loss(epoch)
        wrapped = self._ddp_wrapped_model
        self._distributed, self._ddp_wrapped_model = False, None
        try:
            totals = super()._validation_loss(epoch)
        finally:
            self._distributed, self._ddp_wrapped_model = True, wrapped
        self.model.scores.gather()
        return totals

    def _maybe_restore_checkpoint(self) -> None:
        """`best.th` is written after an epoch's checkpoint, so a kill can fall between the two."""
        super()._maybe_restore_checkpoint()
        between_epochs = self._start_after_batches_in_epoch_completed == 0
        if self._start_after_epochs_completed and self._metric_tracker.is_best_so_far():
            self._best_model_filename = best = os.path.join(self._serialization_dir, "best.th")
            if between_epochs and self._primary and self._moving_average is None:
                self._save_model_state(best)

    def _save_model_state(self, path: str) -> None:
        with draft_of(path) as draft:
            super()._save_model_state(str(draft))


@Checkpointer.register("mhqa")
class SafeCheckpointer(Checkpointer):
    """Registered as `mhqa`. Recovers from the newest checkpoint that was written to its end."""

    def _files(self, epochs: int, batches: int) -> list[Path]:
        paths = self._model_state_path(epochs, batches), self._training_state_path(epochs, batches)
        return [Path(path) for path in paths]

    def _is_whole(self, checkpoint: tuple[int, int]) -> bool:
        # `torch.save` writes a zip file, whose directory comes last.
        return all(zipfile.is_zipfile(path) for path in self._files(*checkpoint))

    def _find_all_checkpoints(self) -> set[tuple[int, int]]:
        return set(filter(self._is_whole, super()._find_all_checkpoints()))

    def _remove_checkpoint(self, epochs_completed: int, batches_in_epoch_completed: int) -> None:
        # AllenNLP's pattern for batch 1 also matches batches 10 and 100.
        for path in self._files(epochs_completed, batches_in_epoch_completed):
            path.unlink(missing_ok=True)

    def load_checkpoint(self) -> Any:
        if self._is_primary:  # A torn file would never be overwritten.
            for checkpoint in super()._find_all_checkpoints() - self._find_all_checkpoints():
                self._remove_checkpoint(*checkpoint)
        return super().load_checkpoint()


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
