"""From a model's name to its place on disk, fetching it if need be."""

import os
import re
from pathlib import Path

from mhqa_plugin.errors import InputError, first_line
from mhqa_plugin.storage import card, checksums
from mhqa_plugin.storage.members import ARCHIVE, CONFIG, SAVED_WEIGHTS
from mhqa_plugin.storage.trust import MAX_CONFIG_BYTES, MAX_MEMBERS, checked_config, size_limit

READY = Path(__file__).parent / "ready"
DEFAULT = "mhqa:base"

Name = str | os.PathLike[str]
_FIRST = (CONFIG, checksums.FILE)
_PARTS = (*_FIRST, card.FILE, "vocabulary/*", "mhqa/*")
_OF_SAVED, _OF_RUN = (SAVED_WEIGHTS, "checkpoint.json"), ("weights.th", "best.th", "meta.json")


def ready_models() -> dict[str, Path]:
    return {f"mhqa:{path.parent.name}": path.parent for path in sorted(READY.glob("*/config.json"))}


def locate(name: Name) -> Path:
    """A path, `mhqa:NAME`, `hf://OWNER/REPO[@REVISION]`, or any URL that AllenNLP can fetch."""
    if os.path.exists(name := os.fspath(name)):
        return Path(name)
    if name.startswith("mhqa:"):
        if name not in (ready := ready_models()):
            raise InputError(f"There is no ready model {name}; try {' or '.join(ready)}.")
        return ready[name]
    if is_hub_model(name):
        return fetch_model(name)
    from allennlp.common.file_utils import cached_path  # It imports the clients of three clouds.

    return Path(cached_path(name))


def at_commit(name: str) -> str:
    """A name for a config to keep, which means the same model later and on another machine."""
    if not is_hub_model(name) or re.search("@[0-9a-f]{40}$", name):
        return name
    return f"{name.rstrip('/').partition('@')[0]}@{fetch_model(name).name}"


def is_hub_model(name: str) -> bool:
    return name.startswith("hf://") and name.rstrip("/").count("/") == 3


def fetch_model(name: str) -> Path:
    """The folder of `hf://OWNER/REPO[@REVISION]`, which is named after its commit."""
    repo, _, revision = name.removeprefix("hf://").rstrip("/").partition("@")
    try:
        return _fetch(name, repo, revision or None)
    except InputError:
        raise
    except Exception as error:  # Those of the hub's transports share no base.
        raise InputError(f"{name} could not be fetched: {first_line(error)}") from error


def _fetch(name: str, repo: str, revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download, snapshot_download
    from huggingface_hub.errors import DryRunError, LocalEntryNotFoundError

    patterns = [*_PARTS, *_OF_SAVED, *_OF_RUN, ARCHIVE]
    try:
        found = snapshot_download(repo, revision=revision, allow_patterns=patterns, dry_run=True)
    except DryRunError as error:  # The hub is out of reach, and an earlier copy will do.
        try:
            return Path(
                snapshot_download(repo, revision=revision, allow_patterns=[], local_files_only=True)
            )
        except LocalEntryNotFoundError:
            raise (error.__cause__ or error) from None
    sizes = {file.filename: file.file_size or 0 for file in found}
    if not sizes.keys() & {ARCHIVE, SAVED_WEIGHTS, "weights.th", "best.th"}:
        raise InputError(f"{name} is not a usable model: it has no weights from `mhqa save`.")
    unused = {ARCHIVE, *(_OF_RUN if SAVED_WEIGHTS in sizes else ())}
    wanted = sorted(sizes.keys() - unused) if CONFIG in sizes else [ARCHIVE]
    if len(wanted) > MAX_MEMBERS or sum(map(sizes.__getitem__, wanted)) > size_limit():
        raise InputError(f"{name} has too many files, or is larger than MHQA_ARCHIVE_MB allows.")
    if any(sizes.get(member, 0) > MAX_CONFIG_BYTES for member in _FIRST):
        raise InputError(f"{name} is not a usable model: its config is too large.")

    def download(member: str) -> Path:
        return Path(hf_hub_download(repo, member, revision=found[0].commit_hash))

    if CONFIG not in sizes:
        return download(ARCHIVE).parent
    folder = download(CONFIG).parent
    checked_config((folder / CONFIG).read_bytes(), name)
    if checksums.FILE in sizes:
        listed = checksums.listed_files(download(checksums.FILE).parent)
        wanted = [member for member in wanted if member in (*listed, card.FILE)]
    for member in wanted:
        download(member)
    return folder
