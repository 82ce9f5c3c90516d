"""Spells out a config that starts from one of our archives, so that its own archive stands alone.

AllenNLP's `from_archive` leaves only a path in the config, and the tokenizer in the old archive.
"""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from allennlp.common.checks import ConfigurationError
from allennlp.models import Model, load_archive

from mhqa_plugin.models.base import QuestionModel
from mhqa_plugin.storage import bundle
from mhqa_plugin.storage.opening import opened, stored_config

Config = dict[str, Any]

# They held for the data that the archive was trained on.
_OF_THE_OLD_DATA = ("max_instances", "skip_bad_records", "retriever")


def spell_out(config: Config, pinned: Callable[[str], str]) -> None:
    """In place. Other keys beside `type: "from_archive"` are laid over the archive's own.

    `pinned` gives the name of a model to start from that will not change during the run.
    """
    model = config.get("model")
    if not isinstance(model, dict):
        return
    for holder, key in (
        (model, "archive_file"),
        (model, "start_from"),
        (model.get("encoder"), "squad_archive"),
    ):
        if isinstance(holder, dict) and isinstance(holder.get(key), str):
            holder[key] = pinned(holder[key])
    if _is_from_archive(model) and (old := _ours(model.get("archive_file"))):
        start = model["archive_file"]
        config["model"] = model = _laid_over(old["model"], model)
        model["start_from"] = start
        for block in ("dataset_reader", "validation_dataset_reader"):
            if _is_from_archive(config.get(block)):
                reader = old.get(block) or old["dataset_reader"]
                kept = {key: value for key, value in reader.items() if key not in _OF_THE_OLD_DATA}
                config[block] = _laid_over(kept, config[block])
    elif isinstance(encoder := model.get("encoder"), dict) and (
        old := _ours(encoder.get("squad_archive"))
    ):
        model["start_from"] = encoder["squad_archive"]
        encoder["squad_archive"] = old["model"]["encoder"].get("squad_archive")
    elif _is_from_archive(config.get("dataset_reader")):
        raise ConfigurationError("Set model.archive_file to one of mhqa-plugin's models.")
    if model.get("start_from"):
        model["encoder"]["load_weights"] = False
        included = config.get("include_in_archive") or []
        config["include_in_archive"] = list(dict.fromkeys([*included, bundle.FOLDER]))


def take_bundle(config: Config, serialization_dir: Path) -> None:
    """The new run gets the tokenizer and selector of the model that it starts from."""
    model, target = config.get("model"), serialization_dir / bundle.FOLDER
    if isinstance(model, dict) and model.get("start_from") and not target.exists():
        # Worker processes build from the copied config, and would not know it for a stranger's.
        if "distributed" in config:
            load_archive(model["start_from"])
        with opened(model["start_from"]) as start:
            bundle.open_bundle(str(start.folder))
            shutil.copytree(start.folder / bundle.FOLDER, target)
        bundle.write_stamp(target)


def _is_from_archive(block: Any) -> bool:
    return isinstance(block, dict) and block.get("type") == "from_archive"


def _ours(archive: str | None) -> Config | None:
    if not archive:
        return None
    config = stored_config(archive)
    model = config.get("model")
    if not (isinstance(model, dict) and model.get("type") in Model.list_available()):
        return None
    return config if issubclass(Model.resolve_class_name(model["type"])[0], QuestionModel) else None


def _laid_over(old: Config, new: Config) -> Config:
    return _merged(old, {k: v for k, v in new.items() if k not in ("type", "archive_file")})


def _merged(old: Any, new: Any) -> Any:
    """A block of another `type` replaces the old one, whose options it may not have."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    if new.get("type", old.get("type")) != old.get("type"):
        return new
    return old | {key: _merged(old.get(key), value) for key, value in new.items()}
