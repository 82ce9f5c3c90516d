"""Saves a model as a folder that can be put on huggingface.co."""

import json
import os
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from allennlp.models import archival, load_archive
from allennlp.nn.util import read_state_dict
from safetensors.torch import save

from mhqa_plugin.errors import InputError
from mhqa_plugin.storage import bundle, card, checksums, pinned
from mhqa_plugin.storage.anonymizing import copy_parts, without_paths
from mhqa_plugin.storage.location import Name, locate
from mhqa_plugin.storage.members import CONFIG, SAVED_MEMBER, SAVED_WEIGHTS
from mhqa_plugin.storage.opening import opened
from mhqa_plugin.storage.weights import as_difference


def _earlier_members(target: Path) -> set[str]:
    """What an earlier save put there. Other programs write a checksums.json too."""
    if not (target / checksums.FILE).exists():
        return set()
    with suppress(InputError):
        listed = set(checksums.listed_files(target))
        has_ours = {CONFIG, SAVED_WEIGHTS, f"{bundle.FOLDER}/format.json"} <= listed
        if has_ours and all(map(SAVED_MEMBER.fullmatch, listed)):
            return listed | {checksums.FILE}
    raise InputError(f"{target} has a {checksums.FILE} that we did not write. Name another folder.")


def save_folder(name: Name, target: Path, adapters: bool = False, overrides: str = "") -> None:
    """Replaces what an earlier save put in `target`. Its card and all other files stay."""
    earlier = _earlier_members(target)
    if target.resolve() == locate(name).resolve():
        raise InputError(f"{target} is the model itself. Name another folder.")
    target.resolve().parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target if target.is_dir() else target.resolve().parent) as scratch:
        draft = Path(scratch)
        config = _write_model(name, draft, adapters, overrides)
        checksums.write_checksums(draft)
        members = [*checksums.listed_files(draft), checksums.FILE]
        if taken := [m for m in members if m not in earlier and os.path.lexists(target / m)]:
            raise InputError(f"{target} already has a {taken[0]}. Name an empty folder.")
        if not os.path.lexists(target / card.FILE):
            (draft / card.FILE).write_text(_card(name, target, config), encoding="utf-8")
            members.append(card.FILE)
        for member in members:
            (target / member).parent.mkdir(parents=True, exist_ok=True)
            (draft / member).replace(target / member)
    for member in earlier.difference(members):
        (target / member).unlink(missing_ok=True)
        with suppress(OSError):  # Unless it is empty.
            os.removedirs((target / member).parent)


def _write_model(name: Name, folder: Path, adapters: bool, overrides: str) -> dict[str, Any]:
    archive = load_archive(name, overrides=overrides)
    with opened(name) as source:
        if not (source.folder / bundle.FOLDER).is_dir():
            raise InputError(f"{name} is not one of mhqa-plugin's models.")
        copy_parts(source.folder, folder)
        trained = read_state_dict(source.weights) if adapters else {}
    bundle.write_stamp(folder / bundle.FOLDER)
    if overrides:  # Building the readers here bundles any file that the overrides name.
        archival._load_dataset_readers(archive.config.duplicate(), str(folder))
    given = archive.config.as_dict(quiet=True)
    checkpoint, config = given["model"]["encoder"]["model_name"], without_paths(given, folder)
    adapted = config["model"]["encoder"].pop("adapters", None)
    state = archive.model.state_dict()
    if adapters:
        if adapted is None:
            raise InputError(f"{name} was not trained with adapters. Leave out --adapters.")
        scale = archive.model.encoder.adapters.scale
        state, pin = as_difference(trained, checkpoint, scale)
        _write_json(folder / pinned.FILE, asdict(pin))
    (folder / SAVED_WEIGHTS).write_bytes(save({k: v.contiguous() for k, v in state.items()}))
    _write_json(folder / CONFIG, config)
    return config


def _write_json(path: Path, value: Any) -> None:
    path.write_text(json.dumps(value, indent=1) + "\n", newline="\n")


def _card(name: Name, target: Path, config: dict[str, Any]) -> str:
    source = locate(name)
    if (source / checksums.FILE).exists() and (source / card.FILE).is_file():
        return (source / card.FILE).read_text(encoding="utf-8")
    metrics = (source.parent if source.name == "model.tar.gz" else source) / "metrics.json"
    figures = json.loads(metrics.read_bytes()) if metrics.is_file() else {}
    return card.draft_card(target.resolve().name, config, figures)
