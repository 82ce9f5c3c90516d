"""A transformer that gives one score to a question and a text."""

from typing import Any

import torch
from allennlp.common import FromParams
from torch import Tensor, nn

from mhqa_plugin.modules.batches import OptionBatch
from mhqa_plugin.modules.encoder import checkpoints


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
