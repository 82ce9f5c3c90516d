"""Runs that a command can be repeated over: each is started, resumed, or found finished."""

import json
from collections.abc import Sequence
from pathlib import Path

from allennlp.commands.train import train_model
from allennlp.common import Params

from mhqa_plugin.errors import InputError
from mhqa_plugin.storage.members import ARCHIVE, CONFIG
from mhqa_plugin.storage.runs import settle


def check_unchanged(config: Params, folder: Path) -> None:
    """Settles `config`, in place, as a run in `folder` would."""
    settle(config.params, folder)
    stored = folder / CONFIG
    if stored.exists() and json.loads(stored.read_bytes()) != config.as_dict(quiet=True):
        raise InputError(
            f"{folder} was trained with another config. Delete it, or name another folder."
        )


def train_to_the_end(config: Params, folder: Path, packages: Sequence[str] = ()) -> Path:
    """Returns the archive."""
    # An interrupted run leaves an archive too, of its best epoch so far.
    finished = folder / "finished"
    if not finished.exists():
        recover = (folder / CONFIG).exists()
        train_model(config, folder, recover=recover, include_package=list(packages))
        finished.touch()
    return folder / ARCHIVE
