"""Finds the few channels that would use up a layer's 8-bit range (SmoothQuant, Xiao et al. 2023).

They belong to the weights and show on nearly any text, so a probe of common tokens takes the place
of the paper's calibration data.
"""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

_PROBE_WINDOWS, _PROBE_LENGTH = 16, 128


def channel_scales(peaks: Tensor) -> Tensor:
    """s = max(1, sqrt(peak / the median peak)), and x W = (x / s) (s W).

    It is rounded to a power of two, so that a machine's last bits seldom change it.
    """
    ratios = (peaks / peaks.median().clamp(min=1e-6)).clamp(min=1)
    return 2 ** (ratios.log2() / 2).round()


@torch.no_grad()
def input_scales(transformer: Any, layers: Iterable[str]) -> dict[str, np.ndarray]:
    config, scales = transformer.config, {}

    def note(name: str, _: Any, inputs: tuple[Tensor]) -> None:
        scales[name] = channel_scales(inputs[0].abs().amax(dim=(0, 1))).numpy()

    # A vocabulary starts with its special tokens, its punctuation and its commonest words.
    length = min(_PROBE_LENGTH, config.max_position_embeddings // 2)
    ids = torch.randperm(_PROBE_WINDOWS * length, generator=torch.Generator().manual_seed(0))
    ids = ids.view(_PROBE_WINDOWS, length) % config.vocab_size
    ids[:, 0] = config.bos_token_id or 0
    hooks = [
        transformer.get_submodule(name).register_forward_pre_hook(partial(note, name))
        for name in layers
    ]
    transformer.eval()(ids, attention_mask=torch.ones_like(ids))
    for hook in hooks:
        hook.remove()
    return scales
