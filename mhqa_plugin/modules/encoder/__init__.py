"""The transformer, run over windows of a sequence of any length."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from allennlp.common import Registrable
from allennlp.common.checks import ConfigurationError
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from mhqa_plugin.modules.batches import TextBatch
from mhqa_plugin.modules.encoder import checkpoints
from mhqa_plugin.modules.encoder.adapters import Adapters
from mhqa_plugin.modules.functional import segment_reduce, spread
from mhqa_plugin.modules.onnx import int8

_ROUND = 32


def merge_windows(values: Tensor, text: TextBatch) -> Tensor:
    """From (batch_size, num_windows, window_length, dim) to each token's mean; 0 for padding."""
    positions = text["windows"].flatten(1)
    if values.size(1) == 1:  # Each token occurs once, in its own place.
        return values[:, 0] * (positions >= 0).unsqueeze(-1)
    # On a CPU, two sums take a quarter of the time of one mean.
    sums, counts = (
        segment_reduce(part, positions, text["token_ids"].size(1), "sum")
        for part in (values.flatten(1, 2), torch.ones_like(positions))
    )
    return sums / counts.clamp(min=1).unsqueeze(-1)


def passes_over(lengths: dict[int, int], is_cpu: bool, limit: int) -> dict[int, list[int]]:
    """Groups windows, whose `lengths` are given by row, under the length that each pass has.

    A CPU pays for padding, so there under a sixth of a window is. A GPU pays for passes and for
    new shapes, so it gets one pass, of a round length within the encoder's `limit`.
    """
    if not is_cpu:
        return {min(-(-max(lengths.values()) // _ROUND) * _ROUND, limit): sorted(lengths)}
    groups: dict[int, list[int]] = {}
    for row in sorted(lengths, key=lengths.__getitem__, reverse=True):
        size = min(groups, default=0)
        groups.setdefault(size if 0 < 5 * size < 6 * lengths[row] else lengths[row], []).append(row)
    return {size: sorted(rows) for size, rows in groups.items()}


def _of_length(values: Tensor, length: int) -> Tensor:
    """Cuts the second dimension, or pads it with zeros."""
    return nn.functional.pad(values, (0, 0) * (values.dim() - 2) + (0, length - values.size(1)))


class Encoder(nn.Module, Registrable):
    """Registered as `transformer`, the default. docs/configuration.md explains the options.

    A token that several windows repeat gets the mean of its states. Longformer attends globally
    from everything that precedes the context.
    """

    default_implementation = "transformer"
    is_int8 = False

    def __init__(
        self,
        model_name: str,
        load_weights: bool = True,
        squad_archive: str | None = None,
        frozen: bool = False,
        frozen_layers: int | None = None,
        gradient_checkpointing: bool = False,
        config_overrides: dict[str, Any] | None = None,
        tokens_per_pass: int = 16384,
        num_markers: int = 0,
        serialization_dir: str | None = None,
        adapters: Adapters | None = None,
    ) -> None:
        from transformers import AutoModel, AutoModelForQuestionAnswering

        super().__init__()
        config = checkpoints.encoder_config(model_name, serialization_dir, **config_overrides or {})
        self.model_name = model_name
        self.output_dim: int = config.hidden_size
        self._frozen = frozen
        self._tokens_per_pass = tokens_per_pass

        architectures = config.architectures or ()
        answers = not squad_archive and any("QuestionAnswering" in name for name in architectures)
        kind = AutoModelForQuestionAnswering if answers else AutoModel
        whole = checkpoints.build_transformer(
            kind, model_name, config, load_weights and not squad_archive
        )
        self.transformer = whole.base_model
        if getattr(self.transformer, "pooler", None) is not None:
            self.transformer.pooler = None  # Unused parameters break distributed training.
        self.scores_spans = bool(squad_archive or answers)
        # In a list, so that it is a parameter of no model until a head takes it.
        self._span_scorer: list[nn.Module] = []
        if squad_archive:
            self._span_scorer.append(nn.Sequential(nn.Linear(self.output_dim, 2)))
            if load_weights:
                checkpoints.load_squad_stage(
                    squad_archive, self.transformer, self._span_scorer[0].get_submodule("0")
                )
        elif answers:
            head = [child for child in whole.children() if child is not self.transformer]
            self._span_scorer.append(nn.Sequential(*head))

        table = self.transformer.get_input_embeddings().weight.detach()
        self.markers = None
        if num_markers:
            drawn = torch.randn(num_markers, table.size(1)) * table.std() + table.mean()
            self.markers = nn.Parameter(drawn)
        if frozen_layers is not None:
            checkpoints.freeze_lower_layers(self.transformer, frozen_layers)
        self.adapters = adapters
        if adapters is not None:
            adapters.add_to(self.transformer)
        if frozen:
            self.requires_grad_(False).train()
        elif gradient_checkpointing:
            self.transformer.activation_checkpointing_enable({"use_reentrant": False})
            # Only the reentrant kind needs it, and it would send gradients through frozen layers.
            self.transformer.disable_input_require_grads()

    def take_span_scorer(self) -> nn.Module | None:
        """The checkpoint's start and end scorer, if it was trained for question answering."""
        return self._span_scorer.pop() if self._span_scorer else None

    def use_int8(self) -> None:
        """For prediction on a CPU. There is no way back to training."""
        int8.quantize_linear_layers(self.transformer)
        self.is_int8 = True

    def train(self, mode: bool = True) -> "Encoder":
        return super().train(mode and not self._frozen)

    def forward(self, text: TextBatch) -> Tensor:
        """Takes a batch's tokens and their windows.

        Returns a state for each token, 0 for padding. Shape: (batch_size, num_tokens, output_dim)
        """
        return merge_windows(self.window_states(text), text)

    def window_states(self, text: TextBatch) -> Tensor:
        """Shape: (batch_size, num_windows, window_length, output_dim)"""
        checkpoints.check_same_encoder(text["encoder"], self.model_name)
        batch_size, num_windows, length = text["windows"].shape
        self._check_length(length)
        positions = text["windows"].flatten(1)

        def in_windows(values: Tensor) -> Tensor:
            return spread(values, positions).view(-1, length)

        present = (positions >= 0).view(-1, length)
        columns = (
            in_windows(text["token_ids"]),
            in_windows(text["type_ids"]),
            in_windows(text["markers"] + 1),
            in_windows(text["prefix_mask"]),
            present,
        )
        counts = text["window_counts"]
        used = [row * num_windows + n for row, count in enumerate(counts) for n in range(count)]
        lengths = text["window_lengths"]
        if num_windows == 1 or self.is_int8:
            lengths = (length,) * len(used)
        by_row = dict(zip(used, lengths, strict=True))
        groups = passes_over(by_row, positions.is_cpu, self.max_length)
        padded = sum(size * len(rows) for size, rows in groups.items())
        recompute = num_windows > 1 and padded > self._tokens_per_pass
        parts = ([_of_length(c[rows], size) for c in columns] for size, rows in groups.items())
        found = [_of_length(self._encode_in_passes(part, recompute), length) for part in parts]
        # A short text beside a long one has windows of nothing but padding.
        states = found[0].new_zeros(*present.shape, self.output_dim)
        states[[row for rows in groups.values() for row in rows]] = torch.cat(found)
        return states.float().view(batch_size, num_windows, length, -1)

    def _encode_in_passes(self, columns: Sequence[Tensor], recompute: bool) -> Tensor:
        """With `recompute`, training keeps the activations of one pass at a time."""
        if self.is_int8:
            return int8.encode_one_by_one(self.encode_windows, columns)
        rows = max(self._tokens_per_pass // columns[0].size(1), 1)
        parts = zip(*(column.split(rows) for column in columns), strict=True)
        encode: Callable[..., Tensor] = self.encode_windows
        saves_anyway = self.transformer.is_activation_checkpointing
        if recompute and self.training and not saves_anyway:
            encode = partial(checkpoint, encode, use_reentrant=False)
        return torch.cat([encode(*part) for part in parts])

    def encode_windows(
        self, token_ids: Tensor, type_ids: Tensor, markers: Tensor, prefix: Tensor, present: Tensor
    ) -> Tensor:
        """Arguments have the shape (num_windows, window_length). `markers` count from 1."""
        config, length = self.transformer.config, token_ids.size(1)
        if config.model_type == "longformer":  # It would pad by itself, with a warning.
            padding = (0, -length % max(config.attention_window))
            token_ids, type_ids, markers, prefix, present = (
                nn.functional.pad(column, padding)
                for column in (token_ids, type_ids, markers, prefix, present)
            )
        embeddings = self.transformer.get_input_embeddings()(token_ids)
        if self.markers is not None:
            marked = nn.functional.embedding((markers - 1).clamp(min=0), self.markers)
            embeddings = torch.where(markers.unsqueeze(-1) > 0, marked, embeddings)
        # A window that is all padding still needs something to attend to.
        attention_mask = present.long()
        attention_mask[:, 0] = 1
        inputs = {"inputs_embeds": embeddings, "attention_mask": attention_mask}
        if getattr(config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = type_ids
        if config.model_type == "longformer":
            inputs["global_attention_mask"] = prefix.long()
        return self.transformer(**inputs).last_hidden_state[:, :length]

    @property
    def max_length(self) -> int:
        limit = getattr(self.transformer.config, "max_position_embeddings", sys.maxsize)
        # RoBERTa's family counts positions from beyond its padding index.
        return limit - getattr(getattr(self.transformer, "embeddings", None), "padding_idx", -1) - 1

    def _check_length(self, length: int) -> None:
        if length > (limit := self.max_length):
            raise ConfigurationError(
                f"{self.model_name} reads {limit} tokens at a time, and was given {length}. "
                f"Set dataset_reader.max_tokens to {limit} or less."
            )


Encoder.register("transformer")(Encoder)
