"""Sets up a run's folder and settles its config, and says what `--force` may delete."""

import json
import logging
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from allennlp.common import Registrable
from allennlp.common.checks import ConfigurationError
from allennlp.models import Model

from mhqa_plugin.errors import InputError
from mhqa_plugin.storage import bundle, migrations
from mhqa_plugin.storage.loading import LoadOptions, StoredModel, plugin_class
from mhqa_plugin.storage.location import at_commit
from mhqa_plugin.storage.members import CONFIG, READERS, RUN_MEMBER, RUN_WEIGHTS, Config, paths_in
from mhqa_plugin.storage.sources import local_files

logger = logging.getLogger(__name__)

# What `train` and `find-lr` leave behind.
_MARKS = ((CONFIG, "meta.json"), ("lr-losses.png",))
_SAMPLES = {
    f"{dataset}_{part}"
    for dataset in ("hotpot", "wikihop", "2wiki", "musique")
    for part in ("train", "dev")
}
# They held for the data that the archive was trained on.
_OF_THE_OLD_DATA = ("max_instances", "skip_bad_records")


def _are_samples(source: Any) -> list[bool]:
    paths = map(Path, paths_in(source, is_path=True))
    return [p.parts[-3:-1] == ("fixtures", "data") and p.stem in _SAMPLES for p in paths]


def settle(config: Config, resumed: Path | None = None) -> None:
    """Makes a config say just what its run does, in place. A `resumed` run keeps what it chose."""
    is_stored = resumed is not None and (resumed / CONFIG).is_file()
    stored = json.loads((resumed / CONFIG).read_bytes()) if resumed and is_stored else {}
    started = str(stored.get("model", {}).get("start_from"))
    spell_out(config, lambda n: started if f"{started}@".startswith(f"{n}@") else at_commit(n))
    migrations.resume_without_retriever(config, stored)
    migrations.record_path_rule(config, stored, Registrable._registry)
    validation = config.get("validation_data_path")
    is_foreign = not all(_are_samples(config.get("train_data_path")))
    if is_foreign and any(_are_samples(validation)) and not stored.get("validation_data_path"):
        logger.warning(
            "The embedded sample cannot validate other data, so this run keeps its last epoch. "
            "To choose the best one, set validation_data_path."
        )
        config["validation_data_path"] = None


def _check_replaceable(folder: Path, inputs: Iterable[str]) -> None:
    """Only an earlier run, and none that holds what the new one reads."""
    if not any(all((folder / name).is_file() for name in marks) for marks in _MARKS):
        raise InputError(f"{folder} is not a training run, so --force will not delete it.")
    for name in inputs:
        for path in [name] if os.path.exists(name) else local_files(name):
            if Path(path).resolve().is_relative_to(folder.resolve()):
                raise InputError(
                    f"--force would delete {path}, which this run reads. Name another folder."
                )


@contextmanager
def replacing_run(folder: Path, config: Config, *other_inputs: str) -> Iterator[None]:
    """Moves any earlier run away. It comes back if the new one fails before it has any weights.

    Otherwise it is deleted, but for the files that no run wrote, which go to the new one.
    """
    if not any(folder.glob("*")):
        yield
        return
    _check_replaceable(folder, (*paths_in(config), *other_inputs))
    folder = folder.resolve()
    aside = Path(tempfile.mkdtemp(prefix=f"{folder.name}.replaced-", dir=folder.parent))
    old, is_replaced = folder.rename(aside / "run"), True
    try:
        yield
    except BaseException:
        is_replaced = any(RUN_WEIGHTS.fullmatch(path.name) for path in folder.glob("*.th"))
        raise
    finally:
        if is_replaced:
            _move_foreign_files(old, folder)
            shutil.rmtree(old)
        else:
            if folder.exists():
                _move_foreign_files(folder, old)
                shutil.rmtree(folder)
            old.rename(folder)
        aside.rmdir()


def _move_foreign_files(run: Path, target: Path) -> None:
    target.mkdir(exist_ok=True)
    for path in list(run.iterdir()):
        if not RUN_MEMBER.fullmatch(path.name):
            name = path.name
            while os.path.lexists(target / name):
                name += ".old"
            path.rename(target / name)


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
        for block in READERS:
            if _is_from_archive(config.get(block)):
                reader = old.get(block) or old["dataset_reader"]
                kept = {key: value for key, value in reader.items() if key not in _OF_THE_OLD_DATA}
                if isinstance(kept.get("retriever"), dict):
                    kept["retriever"] = kept["retriever"] | {"corpus": []}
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
        start = StoredModel.locate(model["start_from"])
        # Worker processes build from the copied config, and would not know it for a stranger's.
        if "distributed" in config:
            start.load(LoadOptions(allow_onnx=False))
        with start.opened() as files:
            shutil.copytree(bundle.open_bundle(str(files.folder)), target)
        bundle.write_stamp(target)


def _is_from_archive(block: Any) -> bool:
    return isinstance(block, dict) and block.get("type") == "from_archive"


def _ours(archive: str | None) -> Config | None:
    if not archive:
        return None
    config = StoredModel.locate(archive).config
    model = config.get("model")
    if not (isinstance(model, dict) and model.get("type") in Model.list_available()):
        return None
    return config if plugin_class(config) else None


def _laid_over(old: Config, new: Config) -> Config:
    return _merged(old, {k: v for k, v in new.items() if k not in ("type", "archive_file")})


def _merged(old: Any, new: Any) -> Any:
    """A block of another `type` replaces the old one, whose options it may not have."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    if new.get("type", old.get("type")) != old.get("type"):
        return new
    return old | {key: _merged(old.get(key), value) for key, value in new.items()}
