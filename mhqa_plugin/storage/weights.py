"""A saved folder's weights: all of them, or the difference from a pinned public checkpoint.

The difference is our own layers, and for each adapted layer W the factors of W + B A.
"""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from mhqa_plugin.errors import InputError, first_line
from mhqa_plugin.storage.cache import CHECKPOINTS, cache_root
from mhqa_plugin.storage.checksums import sha256

PIN_FILE = "checkpoint.json"
HUB_WEIGHTS = "model.safetensors"
State = dict[str, Tensor]

_TRANSFORMER = "encoder.transformer."
# Smaller tensors, such as a calibration, keep their precision.
_FEWEST_TO_HALVE = 1000
# Adding a difference to a weight in float32 gives it further singular values, which are below this.
_ROUNDING = 1e-5


@dataclass(frozen=True)
class PinnedCheckpoint:
    repo: str
    # A commit, so that the hub's client asks nothing once it has the file.
    revision: str
    sha256: str
    # What the names of the transformer's tensors start with, and those that the model lacks.
    prefix: str
    unused: list[str]

    @classmethod
    def of_folder(cls, folder: Path) -> "PinnedCheckpoint":
        return cls(**json.loads((folder / PIN_FILE).read_bytes()))

    @property
    def own_copy(self) -> Path:
        """Where a user with no network puts the file."""
        from huggingface_hub.utils import validate_repo_id

        validate_repo_id(self.repo)
        return cache_root() / CHECKPOINTS / self.repo / HUB_WEIGHTS

    def fetch(self) -> Path:
        """The user's own copy, or else the hub's, which is downloaded once."""
        path = self.own_copy if os.path.isfile(self.own_copy) else self._download()
        if sha256(path) != self.sha256:
            raise InputError(
                f"{path.resolve()} is not the file that this model was trained on, whose SHA-256 "
                f"is {self.sha256}. Delete it. {self._by_hand()}"
            )
        return path

    def _download(self) -> Path:
        from huggingface_hub import hf_hub_download

        try:
            return Path(hf_hub_download(self.repo, HUB_WEIGHTS, revision=self.revision))
        except Exception as error:  # Those of the hub's transports share no base.
            raise CheckpointUnavailable(
                f"This model needs the checkpoint {self.repo}, which could not be fetched. "
                f"{self._by_hand()} ({first_line(error)})"
            ) from error

    def _by_hand(self) -> str:
        url = f"https://huggingface.co/{self.repo}/resolve/{self.revision}/{HUB_WEIGHTS}"
        return f"Try again with a network, or fetch {url} elsewhere and put it at {self.own_copy}"


class CheckpointUnavailable(InputError):
    """There is no copy, and the hub gave none."""


def read_weights(path: Path) -> State:
    """As a model without adapters names them."""
    stored = {k: v.float() if v.is_floating_point() else v for k, v in load_file(path).items()}
    if not path.with_name(PIN_FILE).exists():
        return stored
    return with_checkpoint(stored, PinnedCheckpoint.of_folder(path.parent))


def with_checkpoint(stored: State, pin: PinnedCheckpoint) -> State:
    """The checkpoint's weights, with those `stored` added or laid over them."""
    stored = dict(stored)
    state = {
        _TRANSFORMER + key.removeprefix(pin.prefix): value
        for key, value in load_file(pin.fetch()).items()
        if key not in pin.unused
    }
    for layer in [key.removesuffix(".A") for key in stored if key.endswith(".A")]:
        up, down = stored.pop(f"{layer}.B"), stored.pop(f"{layer}.A")
        state[f"{layer}.weight"] = torch.addmm(state[f"{layer}.weight"].float(), up, down)
    return state | stored


def as_difference(trained: State, repo: str, rank: int | None) -> tuple[State, PinnedCheckpoint]:
    """`trained` has its adapters merged, so those of several stages become one pair of factors."""
    from huggingface_hub import hf_hub_download

    try:
        path = Path(hf_hub_download(repo, HUB_WEIGHTS))
    except Exception as error:  # Those of the hub's transports share no base.
        raise InputError(
            f"Adapters need a checkpoint with safetensors on the hub: {first_line(error)}"
        ) from error
    own = {key: value for key, value in trained.items() if not key.startswith(_TRANSFORMER)}
    ours = {k.removeprefix(_TRANSFORMER): v for k, v in trained.items() if k not in own}
    public, first = load_file(path), next(iter(ours))
    prefix = next((key.removesuffix(first) for key in public if key.endswith(first)), "")
    for key, value in ours.items():
        theirs = public.get(prefix + key)
        if theirs is not None and torch.equal(theirs.float(), value):
            continue
        if theirs is None or theirs.shape != value.shape or value.dim() != 2 or "embed" in key:
            raise InputError(
                f"The encoder differs from {repo} in {key}, so it was not trained with adapters "
                "alone. Leave out --adapters."
            )
        layer = _TRANSFORMER + key.removesuffix(".weight")
        own[f"{layer}.B"], own[f"{layer}.A"] = _factors(value - theirs.float(), rank)
    halved = {k: v.half() if v.numel() >= _FEWEST_TO_HALVE else v for k, v in own.items()}
    unused = sorted(public.keys() - {prefix + key for key in ours})
    return halved, PinnedCheckpoint(repo, path.parent.name, sha256(path), prefix, unused)


def _factors(difference: Tensor, rank: int | None) -> tuple[Tensor, Tensor]:
    """B and A of the least rank that gives the difference, or the nearest of at most `rank`."""
    left, values, right = torch.linalg.svd(difference, full_matrices=False)
    roots = values[: max(int((values > _ROUNDING).sum()), 1)][:rank].sqrt()
    return left[:, : len(roots)] * roots, roots.unsqueeze(1) * right[: len(roots)]
