"""From a model's name to its place on disk."""

import os
import re
from pathlib import Path

from mhqa_plugin.errors import InputError
from mhqa_plugin.storage.hub import fetch_model, is_hub_model

READY = Path(__file__).parent / "ready"
DEFAULT = "mhqa:base"

Name = str | os.PathLike[str]


def ready_models() -> dict[str, Path]:
    return {f"mhqa:{path.parent.name}": path.parent for path in sorted(READY.glob("*/config.json"))}


def locate(name: Name) -> Path:
    """A path, `mhqa:NAME`, `hf://OWNER/REPO[@REVISION]`, or any URL that AllenNLP can fetch."""
    from allennlp.common.file_utils import cached_path

    name = os.fspath(name)
    if name.startswith("mhqa:") and not os.path.exists(name):
        if name not in (ready := ready_models()):
            raise InputError(f"There is no ready model {name}; try {' or '.join(ready)}.")
        return ready[name]
    if is_hub_model(name):
        return fetch_model(name)
    return Path(cached_path(name))


def resolved_once(name: Name) -> Name:
    """A name that gives the same model each time, without asking the hub again."""
    return str(fetch_model(str(name))) if is_hub_model(str(name)) else name


def at_commit(name: str) -> str:
    """The same for a config, which should mean the same model on another machine."""
    if not is_hub_model(name) or re.search("@[0-9a-f]{40}$", name):
        return name
    return f"{name.rstrip('/').partition('@')[0]}@{fetch_model(name).name}"
