"""Turns a model's scores into chances that can be taken at their word."""

from typing import NamedTuple

import torch
from torch import Tensor, nn


class Chances(NamedTuple):
    """Shape of each: (batch_size,)"""

    # That the paragraphs give an answer.
    answerable: Tensor
    # That they do, and that the model's guess is right.
    right: Tensor


class Calibration(nn.Module):
    """Two logistic regressions on x, which is the answerable logit, the log-odds of the guess, and
    the four `answer_signs`:

        answerable = sigmoid(a . [x; 1] + shift)        right = answerable * sigmoid(b . [x; 1])

    Until the `calibrate_confidence` callback fits a and b, they pass the first two through.
    """

    weights: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("weights", torch.eye(2, 7))

    def forward(self, features: Tensor, shift: float = 0.0) -> Chances:
        """Takes x, (batch_size, 6), and returns both chances."""
        whole = nn.functional.pad(features, (0, 1), value=1.0).unsqueeze(1)
        first, second = (whole * self.weights).sum(-1).unbind(-1)
        answerable = (first + shift).sigmoid()
        return Chances(answerable, answerable * second.sigmoid())
