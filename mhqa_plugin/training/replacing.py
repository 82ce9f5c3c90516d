"""What `allennlp train --force` may delete."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mhqa_plugin.corpus.sources import local_files
from mhqa_plugin.errors import InputError

# What `train` and `find-lr` leave behind.
_MARKS = (("config.json", "meta.json"), ("lr-losses.png",))
# The options of a config that name something on disk, besides those that end in `_data_path`.
_READ = {
    "start_from",
    "archive_file",
    "archive",
    "squad_archive",
    "model_name",
    "corpus",
    "weights",
}


def check_replaceable(config: dict[str, Any], folder: Path, *others: str) -> None:
    """Only an earlier run, and none that holds what the new one reads."""
    if not (folder.is_dir() and any(folder.iterdir())):
        return
    if not any(all((folder / name).is_file() for name in marks) for marks in _MARKS):
        raise InputError(f"{folder} is not a training run, so --force will not delete it.")
    for name in (*_inputs(config), *others):
        for path in [name] if os.path.exists(name) else local_files(name):
            if Path(path).resolve().is_relative_to(folder.resolve()):
                raise InputError(
                    f"--force would delete {path}, which this run reads. Name another folder."
                )


@contextmanager
def set_aside(folder: Path) -> Iterator[None]:
    """Moves a run away. It comes back if the new one fails before it has any weights."""
    folder = folder.resolve()
    aside = Path(tempfile.mkdtemp(prefix=f"{folder.name}.replaced-", dir=folder.parent))
    folder.rename(aside / "run")
    try:
        yield
    except BaseException:
        if not any(folder.glob("*.th")):
            shutil.rmtree(folder, ignore_errors=True)
            (aside / "run").rename(folder)
        shutil.rmtree(aside)
        raise
    shutil.rmtree(aside)


def _inputs(value: Any, is_read: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _inputs(item, is_read or key in _READ or key.endswith("_data_path"))
    elif isinstance(value, list):
        for item in value:
            yield from _inputs(item, is_read)
    elif is_read and isinstance(value, str):
        yield value
