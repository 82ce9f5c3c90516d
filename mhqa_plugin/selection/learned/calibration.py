"""Fits the re-ranker's weight and margin on training records that it never trained on."""

import logging
from typing import Any

import numpy as np
import torch
from allennlp.common.checks import ConfigurationError
from allennlp.training import TrainerCallback

from mhqa_plugin.modules.functional import choice_loss

logger = logging.getLogger(__name__)

_WEIGHTS = np.linspace(0.0, 2.0, 21).tolist()


def fit_cascade(
    prior: torch.Tensor, logits: torch.Tensor, right: torch.Tensor, max_share: float
) -> tuple[float, float]:
    """The network's weight and the margin. Rows are questions; `right` is -1 for padding.

    The `max_share` closest calls are in play. The weight is the one that gives their gold chains
    the highest likelihood. The margin is the narrowest that still covers every one of them that the
    fast scorer got wrong, since only those can gain.
    """
    margins = (prior[:, 0] - prior[:, 1]).masked_fill(right[:, 1] < 0, torch.inf)
    close = margins.argsort()[: max(int(max_share * len(margins)), 1)]
    prior, logits, right, margins = prior[close], logits[close], right[close], margins[close]
    weight = min(_WEIGHTS, key=lambda w: choice_loss(prior + w * logits, right >= 0, right > 0))
    mendable = (right[:, 0] == 0) & (right > 0).any(-1)
    return weight, (margins[mendable].max().item() + 1e-3 if mendable.any() else 0.0)


@TrainerCallback.register("calibrate_reranker")
class CalibrateReranker(TrainerCallback):
    """Runs after each epoch, on the data loader's `hold_out`. Registered as `calibrate_reranker`.

    That is after the epoch's validation, so judge the result with `allennlp evaluate`.
    """

    def __init__(self, serialization_dir: str, max_share: float = 0.35) -> None:
        super().__init__(serialization_dir)
        self._max_share = max_share

    def on_start(self, trainer: Any, is_primary: bool = True, **kwargs: Any) -> None:
        super().on_start(trainer, is_primary, **kwargs)
        if next(trainer.data_loader.held_out_batches(), None) is None:
            raise ConfigurationError("calibrate_reranker needs data_loader.hold_out above 0.")

    @torch.no_grad()
    def on_epoch(self, trainer: Any, *args: Any, **kwargs: Any) -> None:
        model = trainer.model.eval()
        priors, logits, rights = [], [], []
        for batch in trainer.data_loader.held_out_batches():
            priors += batch["options"]["prior"]
            logits += model.encoder(batch["options"])
            rights += batch["labels"]["right"]

        def table(rows: list[torch.Tensor], padding: int) -> torch.Tensor:
            padded = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=padding)
            return torch.nn.functional.pad(padded, (0, 1), value=padding)

        weight, margin = fit_cascade(
            table(priors, 0), table(logits, 0), table(rights, -1), self._max_share
        )
        model.weight.fill_(weight)
        model.margin.fill_(margin)
        logger.info("On %d held-out records: weight %.2f, margin %.2f", len(priors), weight, margin)
