"""Calibrates a model's confidence on training records that it never trained on."""

import logging
from functools import partial
from itertools import compress
from typing import Any

import torch
from allennlp.common.checks import ConfigurationError
from allennlp.training import TrainerCallback
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from mhqa_plugin.models import MultiHopModel
from mhqa_plugin.prediction import DraftLine
from mhqa_plugin.records import Question
from mhqa_plugin.scoring import judgement
from mhqa_plugin.scoring.abstention import verdict_of
from mhqa_plugin.selection.fitting import minimise
from mhqa_plugin.training.preparation import Shares

logger = logging.getLogger(__name__)

_VARIANTS: Shares = {"answer_removed": 0.7, "hop_removed": 0.15, "name_changed": 0.15}
# With fewer of either outcome, a fit would be worse than none.
_FEWEST = 10
# For the weights and for the bias. A few records can move the bias, but it takes many to turn it.
_PRIOR_STRENGTHS = 20.0, 0.5


@torch.enable_grad()
def fit_logistic(
    features: Tensor, outcomes: Tensor, share: float | None = None, prior: Tensor | None = None
) -> Tensor | None:
    """The weights and then the bias, for a world in which `share` of the outcomes are true.

    They are drawn towards zero, or towards a `prior`, with which any number of records will do.
    """
    fewest = min(outcomes.sum().item(), (~outcomes).sum().item())
    if len(outcomes) == 0 or (prior is None and fewest < _FEWEST):
        return None
    seen = outcomes.float().mean().item()
    wanted = share if share is not None and fewest else seen
    class_weights = torch.where(
        outcomes, wanted / max(seen, 1e-9), (1 - wanted) / max(1 - seen, 1e-9)
    )
    centre = torch.zeros(features.size(1) + 1) if prior is None else prior.detach().cpu()
    weights = centre.clone().requires_grad_()
    of_weights, of_bias = (1.0, 0.0) if prior is None else _PRIOR_STRENGTHS

    def loss() -> Tensor:
        logits = features @ weights[:-1] + weights[-1]
        misfit = binary_cross_entropy_with_logits(
            logits, outcomes.float(), class_weights, reduction="sum"
        )
        moves = (weights - centre).square()
        return misfit + of_weights * moves[:-1].sum() + of_bias * moves[-1]

    minimise([weights], loss)
    return weights.detach()


def outcome_of(line: DraftLine, question: Question, has_forms: bool) -> tuple[bool, bool] | None:
    """Whether there is an answer, and whether the guess is right. F1 cannot judge a long one."""
    if not (verdict := verdict_of(line, question)) or question.labels is None:
        return None
    is_right = judgement.is_right(line["best_guess"], question.labels)
    return verdict.has_answer, is_right if has_forms else verdict.guess_is_right


@TrainerCallback.register("calibrate_confidence")
class CalibrateConfidence(TrainerCallback):
    """Fits a `multi_hop` model's `Calibration` after each epoch, and so after its validation.

    Registered as `calibrate_confidence`. It uses the data loader's `hold_out` records and the
    variants of them that `derive` names, weighted as if `unanswerable_share` had no answer. A model
    that was calibrated before starts from that fit, so that a few records are enough. Unless it
    is `required`, other models are passed over.
    """

    def __init__(
        self,
        serialization_dir: str,
        unanswerable_share: float = 0.3,
        derive: Shares | None = None,
        required: bool = True,
    ) -> None:
        super().__init__(serialization_dir)
        if not 0 < unanswerable_share < 1:
            raise ConfigurationError("unanswerable_share must lie between 0 and 1.")
        self._answerable_share = 1 - unanswerable_share
        self._derive, self._required = derive or _VARIANTS, required
        self._priors: list[Tensor | None] = []

    def state_dict(self) -> dict[str, Any]:
        return {"priors": self._priors}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._priors = state_dict.get("priors", [None, None])

    def on_start(self, trainer: Any, is_primary: bool = True, **kwargs: Any) -> None:
        super().on_start(trainer, is_primary, **kwargs)
        if not isinstance(trainer.model, MultiHopModel):
            if not self._required:
                return
            raise ConfigurationError('calibrate_confidence needs model.type to be "multi_hop".')
        weights = trainer.model.calibration.weights.cpu().clone()
        rows = zip(weights, torch.eye(*weights.shape), strict=True)
        self._priors = self._priors or [None if row.equal(unfit) else row for row, unfit in rows]

    @torch.no_grad()
    def on_epoch(self, trainer: Any, *args: Any, **kwargs: Any) -> None:
        if not (trainer.data_loader.holds_out and isinstance(trainer.model, MultiHopModel)):
            return
        model, rows, outcomes = trainer.model.eval(), list[list[float]](), list[tuple[bool, bool]]()
        for batch in trainer.data_loader.held_out_batches(self._derive):
            output = trainer.batch_outputs(batch, for_training=False)
            questions = (reading.question for reading in batch["metadata"])
            judged = partial(outcome_of, has_forms=model.form_head is not None)
            found = list(map(judged, output["predictions"], questions))
            rows += compress(output["confidence_features"].tolist(), found)
            outcomes += filter(None, found)
        model.scores.reset()
        features = torch.tensor(rows)
        has_answer, is_right = torch.tensor(outcomes, dtype=torch.bool).view(-1, 2).unbind(-1)
        fits = (
            fit_logistic(features, has_answer, self._answerable_share, self._priors[0]),
            fit_logistic(features[has_answer], is_right[has_answer], prior=self._priors[1]),
        )
        for row, fit in zip(model.calibration.weights, fits, strict=True):
            if fit is not None:
                row.copy_(fit)
        if any(fit is None for fit in fits):
            logger.warning("Too few records to calibrate confidence. Raise data_loader.hold_out.")
