"""Saves a model as a folder that can be put on huggingface.co."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from allennlp.models import load_archive
from allennlp.nn.util import read_state_dict
from safetensors.torch import save

from mhqa_plugin import bundle
from mhqa_plugin.errors import InputError
from mhqa_plugin.stored import card, checksums, pinned
from mhqa_plugin.stored.location import Name, locate
from mhqa_plugin.stored.opening import CONFIG, SAVED_WEIGHTS, opened
from mhqa_plugin.stored.weights import as_difference

_NEEDED = ("dataset_reader", "validation_dataset_reader", "model", "evaluation")


def save_folder(name: Name, target: Path, adapters: bool = False, overrides: str = "") -> None:
    """Replaces what an earlier save put in `target`. Its card and all other files stay."""
    earlier = checksums.listed_files(target) if (target / checksums.FILE).exists() else None
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent) as scratch:
        draft = Path(scratch)
        config = _write_model(name, draft, adapters, overrides)
        checksums.write_checksums(draft)
        members = [*checksums.listed_files(draft), checksums.FILE]
        if earlier is None and (taken := [m for m in members if (target / m).exists()]):
            raise InputError(f"{target} already has a {taken[0]}. Name an empty folder.")
        for member in members:
            (target / member).parent.mkdir(parents=True, exist_ok=True)
            (draft / member).replace(target / member)
    for member in set(earlier or ()) - set(members):
        (target / member).unlink(missing_ok=True)
    if not (target / card.FILE).exists():
        (target / card.FILE).write_text(_card(name, target, config), encoding="utf-8")


def _write_model(name: Name, folder: Path, adapters: bool, overrides: str) -> dict[str, Any]:
    archive = load_archive(name, overrides=overrides)
    given = archive.config.as_dict(quiet=True)
    with opened(name) as source:
        if not (source.folder / bundle.FOLDER).is_dir():
            raise InputError(f"{name} is not one of mhqa-plugin's models.")
        for part in (bundle.FOLDER, "vocabulary"):
            shutil.copytree(
                source.folder / part, folder / part, ignore=shutil.ignore_patterns(".*")
            )
        trained = read_state_dict(source.weights) if adapters else {}
    bundle.write_stamp(folder / bundle.FOLDER)
    # The paths of the author's data, and how it was trained on, stay behind.
    config = {key: given[key] for key in _NEEDED if key in given}
    config["data_loader"] = {
        "type": "mhqa",
        "batch_size": given["data_loader"].get("batch_size", 8),
    }
    config["model"].pop("start_from", None)
    encoder = config["model"]["encoder"]
    adapted = encoder.pop("adapters", None)
    state = archive.model.state_dict()
    if adapters:
        if adapted is None:
            raise InputError(f"{name} was not trained with adapters. Leave out --adapters.")
        scale = archive.model.encoder.adapters.scale
        state, pin = as_difference(trained, encoder["model_name"], scale)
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
