"""From a model's name to its place on disk."""

import os
from pathlib import Path

from mhqa_plugin.errors import InputError, first_line

READY = Path(__file__).parents[1] / "ready"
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
    if name.startswith("hf://") and name.rstrip("/").count("/") == 3:
        return _from_hub(name)
    return Path(cached_path(name))


def _from_hub(name: str) -> Path:
    from huggingface_hub import snapshot_download

    repo, _, revision = name.removeprefix("hf://").rstrip("/").partition("@")
    try:
        return Path(snapshot_download(repo, revision=revision or None))
    except Exception as error:  # Those of the hub's transports share no base.
        raise InputError(f"{name} could not be fetched: {first_line(error)}") from error
