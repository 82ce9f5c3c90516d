"""Calibrates a model's confidence on training records that it never trained on."""

import logging
from typing import Any

import torch
from allennlp.common.checks import ConfigurationError
from allennlp.training import TrainerCallback
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from mhqa_plugin.models import MultiHopModel
from mhqa_plugin.scoring.abstention import Verdict, verdict_of
from mhqa_plugin.selection.fitting import minimise

logger = logging.getLogger(__name__)

_VARIANTS = {"answer_removed": 0.7, "hop_removed": 0.15, "name_changed": 0.15}
# With fewer of either outcome, a fit would be worse than none.
_FEWEST = 10


@torch.enable_grad()
def fit_logistic(features: Tensor, outcomes: Tensor, share: float | None = None) -> Tensor | None:
    """The weights and then the bias, for a world in which `share` of the outcomes are true."""
    if min(outcomes.sum().item(), (~outcomes).sum().item()) < _FEWEST:
        return None
    seen = outcomes.float().mean().item()
    wanted = seen if share is None else share
    class_weights = torch.where(outcomes, wanted / seen, (1 - wanted) / (1 - seen))
    weights = torch.zeros(features.size(1) + 1, requires_grad=True)

    def loss() -> Tensor:
        logits = features @ weights[:-1] + weights[-1]
        misfit = binary_cross_entropy_with_logits(
            logits, outcomes.float(), class_weights, reduction="sum"
        )
        return misfit + weights[:-1].square().sum()

    minimise([weights], loss)
    return weights.detach()


@TrainerCallback.register("calibrate_confidence")
class CalibrateConfidence(TrainerCallback):
    """Fits a `multi_hop` model's `Calibration` after each epoch, and so after its validation.

    Registered as `calibrate_confidence`. It uses the data loader's `hold_out` records and the
    variants of them that `derive` names, weighted as if `unanswerable_share` had no answer.
    """

    def __init__(
        self,
        serialization_dir: str,
        unanswerable_share: float = 0.3,
        derive: dict[str, float] | None = None,
    ) -> None:
        super().__init__(serialization_dir)
        if not 0 < unanswerable_share < 1:
            raise ConfigurationError("unanswerable_share must lie between 0 and 1.")
        self._answerable_share = 1 - unanswerable_share
        self._derive = derive or _VARIANTS

    def on_start(self, trainer: Any, is_primary: bool = True, **kwargs: Any) -> None:
        super().on_start(trainer, is_primary, **kwargs)
        if not isinstance(trainer.model, MultiHopModel):
            raise ConfigurationError('calibrate_confidence needs model.type to be "multi_hop".')

    @torch.no_grad()
    def on_epoch(self, trainer: Any, *args: Any, **kwargs: Any) -> None:
        model, rows = trainer.model.eval(), []
        verdicts: list[Verdict] = []
        for batch in trainer.data_loader.held_out_batches(self._derive):
            output = trainer.batch_outputs(batch, for_training=False)
            rows += output["confidence_features"].tolist()
            questions = (reading.question for reading in batch["metadata"])
            verdicts += filter(None, map(verdict_of, output["predictions"], questions))
        model.scores.reset()
        features = torch.tensor(rows)
        has_answer = torch.tensor([verdict.has_answer for verdict in verdicts], dtype=torch.bool)
        is_right = torch.tensor([verdict.guess_is_right for verdict in verdicts], dtype=torch.bool)
        fits = (
            fit_logistic(features, has_answer, self._answerable_share),
            fit_logistic(features[has_answer], is_right[has_answer]),
        )
        for row, fit in zip(model.calibration.weights, fits, strict=True):
            if fit is not None:
                row.copy_(fit)
        if any(fit is None for fit in fits):
            logger.warning("Too few records to calibrate confidence. Raise data_loader.hold_out.")
