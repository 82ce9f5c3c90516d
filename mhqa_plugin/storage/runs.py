"""Sets up a run's folder and settles its config, and says what `--force` may delete."""

import json
import logging
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mhqa_plugin.errors import InputError
from mhqa_plugin.records.sources import local_files
from mhqa_plugin.storage.fine_tuning import spell_out
from mhqa_plugin.storage.location import at_commit
from mhqa_plugin.storage.members import CONFIG, RUN_MEMBER, RUN_WEIGHTS, paths_in

logger = logging.getLogger(__name__)

# What `train` and `find-lr` leave behind.
_MARKS = ((CONFIG, "meta.json"), ("lr-losses.png",))
_SAMPLES = {
    f"{dataset}_{part}"
    for dataset in ("hotpot", "wikihop", "2wiki", "musique")
    for part in ("train", "dev")
}


def _are_samples(source: Any) -> list[bool]:
    paths = map(Path, paths_in(source, is_path=True))
    return [p.parts[-3:-1] == ("fixtures", "data") and p.stem in _SAMPLES for p in paths]


def settle(config: dict[str, Any], resumed: Path | None = None) -> None:
    """Makes a config say just what its run does, in place. A `resumed` run keeps what it chose."""
    is_stored = resumed is not None and (resumed / CONFIG).is_file()
    stored = json.loads((resumed / CONFIG).read_bytes()) if resumed and is_stored else {}
    started = str(stored.get("model", {}).get("start_from"))
    spell_out(config, lambda n: started if f"{started}@".startswith(f"{n}@") else at_commit(n))
    validation = config.get("validation_data_path")
    is_foreign = not all(_are_samples(config.get("train_data_path")))
    if is_foreign and any(_are_samples(validation)) and not stored.get("validation_data_path"):
        logger.warning(
            "The embedded sample cannot validate other data, so this run keeps its last epoch. "
            "To choose the best one, set validation_data_path."
        )
        config["validation_data_path"] = None


def check_replaceable(config: dict[str, Any], folder: Path, *others: str) -> None:
    """Only an earlier run, and none that holds what the new one reads."""
    if not (folder.is_dir() and any(folder.iterdir())):
        return
    if not any(all((folder / name).is_file() for name in marks) for marks in _MARKS):
        raise InputError(f"{folder} is not a training run, so --force will not delete it.")
    for name in (*paths_in(config), *others):
        for path in [name] if os.path.exists(name) else local_files(name):
            if Path(path).resolve().is_relative_to(folder.resolve()):
                raise InputError(
                    f"--force would delete {path}, which this run reads. Name another folder."
                )


@contextmanager
def set_aside(folder: Path) -> Iterator[None]:
    """Moves a run away. It comes back if the new one fails before it has any weights.

    Otherwise it is deleted, but for the files that no run wrote, which go to the new one.
    """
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
