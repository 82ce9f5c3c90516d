"""Stands in for `transformers.AdamW`, the base of AllenNLP's `huggingface_adamw`."""

from typing import Any

import torch


class AdamW(torch.optim.AdamW):
    def __init__(self, params: Any, correct_bias: bool = True, **options: Any) -> None:
        if not correct_bias:
            raise ValueError("correct_bias=false went with transformers.AdamW; remove that line.")
        super().__init__(params, **options)
