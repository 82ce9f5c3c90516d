"""A saved folder's weights: all of them, or the difference from a pinned checkpoint.

The difference is our own layers, and for each adapted layer W the factors of W + B A.
"""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from mhqa_plugin.errors import InputError, first_line
from mhqa_plugin.storage import pinned
from mhqa_plugin.storage.checksums import sha256
from mhqa_plugin.storage.pinned import PinnedCheckpoint

State = dict[str, Tensor]

_TRANSFORMER = "encoder.transformer."
# Smaller tensors, such as a calibration, keep their precision.
_FEWEST_TO_HALVE = 1000


def read_weights(path: Path) -> State:
    """As a model without adapters names them."""
    stored = {k: v.float() if v.is_floating_point() else v for k, v in load_file(path).items()}
    if not path.with_name(pinned.FILE).exists():
        return stored
    pin = PinnedCheckpoint.of_folder(path.parent)
    state = {
        _TRANSFORMER + key.removeprefix(pin.prefix): value
        for key, value in load_file(pin.fetch()).items()
        if key not in pin.unused
    }
    for layer in [key.removesuffix(".A") for key in stored if key.endswith(".A")]:
        up, down = stored.pop(f"{layer}.B"), stored.pop(f"{layer}.A")
        state[f"{layer}.weight"] = torch.addmm(state[f"{layer}.weight"].float(), up, down)
    return state | stored


def as_difference(trained: State, repo: str, scale: float) -> tuple[State, PinnedCheckpoint]:
    """`trained` has peft's names, and `scale` is its alpha / rank."""
    own, frozen = {}, {}
    for key, value in trained.items():
        if key.endswith(".lora_A.default.weight"):
            own[key.replace(".lora_A.default.weight", ".A")] = value
        elif key.endswith(".lora_B.default.weight"):
            own[key.replace(".lora_B.default.weight", ".B")] = value * scale
        elif key.startswith(_TRANSFORMER):
            frozen[key.removeprefix(_TRANSFORMER).replace(".base_layer.", ".")] = value
        else:
            own[key] = value
    halved = {k: v.half() if v.numel() >= _FEWEST_TO_HALVE else v for k, v in own.items()}
    return halved, _pin(repo, frozen)


def _pin(repo: str, frozen: State) -> PinnedCheckpoint:
    from huggingface_hub import hf_hub_download

    try:
        path = Path(hf_hub_download(repo, pinned.HUB_WEIGHTS))
    except Exception as error:  # Those of the hub's transports share no base.
        raise InputError(
            f"Adapters need a checkpoint with safetensors on the hub: {first_line(error)}"
        ) from error
    public, first = load_file(path), next(iter(frozen))
    prefix = next((key.removesuffix(first) for key in public if key.endswith(first)), "")
    for key, value in frozen.items():
        if prefix + key not in public or not torch.equal(public[prefix + key].float(), value):
            raise InputError(f"The encoder differs from {repo} in {key}. Leave out --adapters.")
    unused = sorted(public.keys() - {prefix + key for key in frozen})
    return PinnedCheckpoint(repo, path.parent.name, sha256(path), prefix, unused)
