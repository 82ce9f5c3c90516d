"""The public checkpoint that a model's adapters were trained on."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from mhqa_plugin.errors import InputError, first_line
from mhqa_plugin.storage.cache import CHECKPOINTS, cache_root
from mhqa_plugin.storage.checksums import sha256

FILE = "checkpoint.json"
HUB_WEIGHTS = "model.safetensors"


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
        return cls(**json.loads((folder / FILE).read_bytes()))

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
