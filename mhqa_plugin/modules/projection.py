"""Turns the encoder's windows into narrow states that a reasoner can work on."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from mhqa_plugin.modules.batches import TextBatch
from mhqa_plugin.modules.encoder import merge_windows
from mhqa_plugin.modules.functional import segment_reduce, spread

# Span logits and log-odds run to about ten, and are divided by this before a layer reads them.
LOGIT_SCALE = 5.0
_LEAST_MARGIN = -20.0


def selector_logits(text: TextBatch) -> Tensor:
    """The log-odds of each paragraph's probability, or 0. Shape: (batch_size, num_paragraphs)"""
    if "chances" in text:
        return text["chances"].logit(eps=1e-4)
    return text["token_ids"].new_zeros(len(text["token_ids"]), text["num_paragraphs"]).float()


class Projected(NamedTuple):
    # Shape: (batch_size, num_tokens, output_dim)
    tokens: Tensor
    # Start and end logits, minus those of the window's first token, which means "no answer" in
    # a SQuAD 2 checkpoint. That makes windows comparable. Shape: (batch_size, num_tokens, 2)
    margins: Tensor
    # The same logits as they are.
    logits: Tensor


class Projection(nn.Module):
    """token = LayerNorm(W state + U margins + V signals of its sentence)

    A sentence's signals are its best margins and its paragraph's, as they are and against the
    question's best; its place in its paragraph; and the selector's probability for that paragraph.
    """

    def __init__(
        self, input_dim: int, output_dim: int, span_scorer: nn.Module | None, dropout: float
    ) -> None:
        super().__init__()
        self.output_dim = output_dim
        # Named apart, so that it trains at the encoder's rate.
        self.pretrained_scorer = span_scorer
        self.new_scorer = None if span_scorer else nn.Linear(input_dim, 2, bias=False)
        self.narrow = nn.Linear(input_dim, output_dim)
        self.of_margins = nn.Linear(2, output_dim, bias=False)
        self.of_signals = nn.Linear(12, output_dim, bias=False)
        self.norm = nn.LayerNorm(output_dim)
        self.dropout = nn.Dropout(dropout)

    def forward(self, windows: Tensor, text: TextBatch) -> Projected:
        """Takes `Encoder.window_states` and their batch. Returns a state and margins per token."""
        scorer = self.pretrained_scorer or self.new_scorer
        assert scorer is not None
        logits, narrow = _of_each_token([scorer, self.narrow], windows, text["windows"] >= 0)
        margins = merge_windows(logits - logits[:, :, :1], text)
        narrow = self.dropout(merge_windows(narrow, text))
        seen = margins.detach().masked_fill(~text["answerable"].unsqueeze(-1), _LEAST_MARGIN)
        seen = seen.clamp(min=_LEAST_MARGIN) / LOGIT_SCALE
        signals = spread(self.of_signals(_sentence_signals(seen, text)), text["token_to_node"])
        tokens = self.norm(narrow + self.of_margins(seen / 2) + signals).float()
        return Projected(tokens, margins, merge_windows(logits, text))


def _of_each_token(layers: list[nn.Module], windows: Tensor, present: Tensor) -> list[Tensor]:
    """Most of a batch of windows is padding. A CPU skips it; a GPU would have to wait to do so."""
    if not windows.is_cpu:
        return [layer(windows).float() for layer in layers]
    states = windows[present]
    outputs = [layer(states).float() for layer in layers]
    return [
        out.new_zeros(*present.shape, out.size(1)).index_put_((present,), out) for out in outputs
    ]


def _sentence_signals(margins: Tensor, text: TextBatch) -> Tensor:
    places = text["node_to_paragraph"]
    own = segment_reduce(margins, text["token_to_node"], places.size(1), "amax")
    of_paragraph = spread(segment_reduce(own, places, text["num_paragraphs"], "amax"), places)
    best = margins.amax(dim=1, keepdim=True)
    numbers = torch.arange(places.size(1), device=places.device).expand_as(places)
    depth = numbers + spread(
        segment_reduce(-numbers, places, text["num_paragraphs"], "amax"), places
    )
    odds = spread(selector_logits(text), places)
    others = torch.stack([depth == 0, depth.log1p(), odds / LOGIT_SCALE, odds.sigmoid()], dim=-1)
    signals = torch.cat([own, own - best, of_paragraph, of_paragraph - best, others], dim=-1)
    return signals * (places >= 0).unsqueeze(-1)
