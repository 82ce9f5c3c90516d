"""The models behind learned selection, and the calibration of the re-ranker."""

import logging
from collections.abc import Iterator
from typing import Any, TypedDict, cast

import numpy as np
import torch
from allennlp.common import FromParams
from allennlp.common.checks import ConfigurationError
from allennlp.data import Vocabulary
from allennlp.models import Model
from allennlp.training import TrainerCallback
from torch import Tensor, nn

from mhqa_plugin.models.base import QuestionModel
from mhqa_plugin.modules.batches import OptionBatch
from mhqa_plugin.modules.encoder import checkpoints
from mhqa_plugin.modules.functional import binary_loss, choice_loss
from mhqa_plugin.modules.reasoners.messages import rounded
from mhqa_plugin.prediction import RankingLine
from mhqa_plugin.scoring.selection import score_selection
from mhqa_plugin.selection.learned.readers import ScoringExample
from mhqa_plugin.selection.pair_selector import grow_selection

logger = logging.getLogger(__name__)

_WEIGHTS = np.linspace(0.0, 2.0, 21).tolist()


class CrossEncoder(nn.Module, FromParams):
    """Keeps a re-ranking checkpoint's own classifier, and adds one to a plain encoder."""

    def __init__(
        self,
        model_name: str,
        load_weights: bool = True,
        frozen_layers: int | None = None,
        config_overrides: dict[str, Any] | None = None,
        rows_per_pass: int = 16,
        serialization_dir: str | None = None,
    ) -> None:
        from transformers import AutoModelForSequenceClassification

        super().__init__()
        config = checkpoints.encoder_config(model_name, serialization_dir, **config_overrides or {})
        config.num_labels = 1
        self.model_name = model_name
        self._rows_per_pass = rows_per_pass
        self.transformer = checkpoints.build_transformer(
            AutoModelForSequenceClassification, model_name, config, load_weights
        )
        if frozen_layers is not None:
            checkpoints.freeze_lower_layers(self.transformer.base_model, frozen_layers)

    def forward(self, options: OptionBatch) -> Tensor:
        """Takes the tokens of each question with each of its options.

        Returns a logit for each option, 0 for padding. Shape: (batch_size, num_options)
        """
        checkpoints.check_same_encoder(options["encoder"], self.model_name)
        config = self.transformer.config
        token_ids, type_ids = options["token_ids"].flatten(0, 1), options["type_ids"].flatten(0, 1)
        lengths = (token_ids >= 0).sum(-1).tolist()
        # Rows of one length go together. One always runs, so that the loss has a gradient.
        rows = sorted((row for row, n in enumerate(lengths) if n), key=lengths.__getitem__) or [0]
        scores = torch.zeros(len(lengths), device=token_ids.device)
        for first in range(0, len(rows), self._rows_per_pass):
            part = rows[first : first + self._rows_per_pass]
            ids = token_ids[part, : max(lengths[part[-1]], 1)]
            inputs = {
                "input_ids": ids.masked_fill(ids < 0, config.pad_token_id or 0),
                "attention_mask": (ids >= 0).long(),
            }
            if getattr(config, "type_vocab_size", 0) > 1:
                inputs["token_type_ids"] = type_ids[part, : ids.size(1)].clamp(min=0)
            scores[part] = self.transformer(**inputs).logits[:, 0].float()
        present = options["token_ids"][..., 0] >= 0
        return scores.view_as(present) * present


class ScoringOutput(TypedDict, total=False):
    # Shape: (batch_size, num_options)
    logits: Tensor
    loss: Tensor
    predictions: list[RankingLine]


class ScoringModel(QuestionModel):
    """A subclass has the `_loss` of the logits, and says how they `_rank` the paragraphs."""

    def __init__(self, vocab: Vocabulary, encoder: CrossEncoder, **kwargs: Any) -> None:
        super().__init__(vocab, **kwargs)
        self.encoder = encoder

    def forward(
        self,
        options: OptionBatch,
        metadata: list[ScoringExample],
        labels: dict[str, Tensor] | None = None,
    ) -> ScoringOutput:
        """Takes a batch from a `ScoringReader`. The label `right` marks the gold options.

        Returns the network's logits; with `labels`, the loss; and out of training, each
        question's ranking, which also counts in the metrics.
        """
        logits = self.encoder(options)
        loss = {} if labels is None else {"loss": self._loss(logits, options, labels["right"])}
        ranked = {} if self.training else {"predictions": [*self._rank(logits, options, metadata)]}
        return cast(ScoringOutput, {"logits": logits, **loss, **ranked})

    def _report(self, example: ScoringExample, ranking: tuple[int, ...]) -> RankingLine:
        question = example.question
        self.scores(score_selection(question, ranking[:3], ranking))
        names = [question.name_of(index) for index in ranking]
        return {"id": question.id, "paragraphs": names, "ranking": list(ranking)}


@Model.register("paragraph_classifier")
class ParagraphClassifier(ScoringModel):
    """The papers' first stage: is this paragraph gold? Registered as `paragraph_classifier`."""

    def _loss(self, logits: Tensor, options: OptionBatch, right: Tensor) -> Tensor:
        return binary_loss(logits, right)

    def _rank(
        self, logits: Tensor, options: OptionBatch, examples: list[ScoringExample]
    ) -> Iterator[RankingLine]:
        for example, row in zip(examples, logits.double().sigmoid().tolist(), strict=True):
            order = sorted(range(len(example.texts)), key=lambda place: -row[place])
            report = self._report(example, tuple(example.options.chains[p][0] for p in order))
            yield report | {"probabilities": [rounded(row[place]) for place in order]}


@Model.register("chain_reranker")
class ChainReranker(ScoringModel):
    """A chain's score is the fast scorer's plus `weight` times the network's.

    Registered as `chain_reranker`. The network is ignored where the fast scorer leads by `margin`
    or more. The `calibrate_reranker` callback fits both numbers, and they are saved as weights.
    """

    weight: Tensor
    margin: Tensor

    def __init__(self, vocab: Vocabulary, encoder: CrossEncoder, **kwargs: Any) -> None:
        super().__init__(vocab, encoder, **kwargs)
        self.register_buffer("weight", torch.tensor(1.0))
        self.register_buffer("margin", torch.tensor(torch.inf))

    def _loss(self, logits: Tensor, options: OptionBatch, right: Tensor) -> Tensor:
        return choice_loss(options["prior"] + logits, right >= 0, right > 0)

    def _rank(
        self, logits: Tensor, options: OptionBatch, examples: list[ScoringExample]
    ) -> Iterator[RankingLine]:
        margin, combined = self.margin.item(), options["prior"] + self.weight * logits
        for example, row in zip(examples, combined.tolist(), strict=True):
            chains, count = example.options.chains, len(example.texts)
            if reranked := example.options.margin < margin:
                order = sorted(range(count), key=lambda place: -row[place])
                chains = [chains[place] for place in order] + chains[count:]
            self.scores({"reranked": float(reranked)})
            yield self._report(example, grow_selection(chains, 2).ranking) | {"reranked": reranked}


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
    fixable = (right[:, 0] == 0) & (right > 0).any(-1)
    return weight, (margins[fixable].max().item() + 1e-3 if fixable.any() else 0.0)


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
