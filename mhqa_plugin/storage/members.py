"""The files that make up a model, and the paths that its config names."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

CONFIG = "config.json"
SAVED_WEIGHTS = "weights.safetensors"
ARCHIVE = "model.tar.gz"
READERS = ("dataset_reader", "validation_dataset_reader")
Config = dict[str, Any]

_FOLDERS = r"(?:vocabulary|mhqa)(?:/.*)?"
# What `mhqa save` lists in its checksums.
SAVED_MEMBER = re.compile(rf"config\.json|checkpoint\.json|weights\.safetensors|{_FOLDERS}")
RUN_WEIGHTS = re.compile(r"(?:best|weights|(?:model|training)_state_e\d+_b\d+(?:_w\d+)?)\.th")
# The folder in which an unfinished run keeps its examples.
PREPARED = "prepared_examples"
# What `train` and `find-lr` write.
RUN_MEMBER = re.compile(
    rf"(?:config|meta|metrics(?:_epoch_\d+)?)\.json|out(?:_worker\d+)?\.log|model\.tar\.gz"
    rf"|{RUN_WEIGHTS.pattern}|(?:best\.th|\.\w{{16}})\.part|lr-losses\.png|log|wandb|finished"
    rf"|{PREPARED}|{_FOLDERS}"
)
_WEIGHT_FILES = ("*.th", "*.safetensors", "pytorch_model.bin")
_OF_ANY_MODEL = re.compile(
    rf"{SAVED_MEMBER.pattern}|(?:meta|metrics|checksums|tokenizer\w*|vocab|special_tokens_map)\.json"
    r"|(?:vocab|merges)\.txt|pytorch_model\.bin"
)
# The options of a config that name something on disk, besides those that end in `_data_path`.
_PATH_OPTIONS = {
    *("start_from", "archive_file", "archive", "squad_archive", "model_name"),
    *("corpus", "weights", "reranker"),
}


def is_model_part(path: Path) -> bool:
    """Of a run, a saved folder or an encoder's checkpoint. A run may hold other files too."""
    for folder in path.parents:
        name = path.relative_to(folder).as_posix()
        if _OF_ANY_MODEL.fullmatch(name) and (folder / CONFIG).is_file():
            has_weights = any(any(folder.glob(pattern)) for pattern in _WEIGHT_FILES)
            if has_weights or (folder / "meta.json").exists():
                return True
    return path.is_file() and path.suffix in (".th", ".safetensors")


def paths_in(config: Any, is_path: bool = False) -> Iterator[str]:
    if isinstance(config, dict):
        for key, item in config.items():
            yield from paths_in(item, is_path or key in _PATH_OPTIONS or key.endswith("_data_path"))
    elif isinstance(config, list):
        for item in config:
            yield from paths_in(item, is_path)
    elif is_path and isinstance(config, str):
        yield config
