"""Takes the author's paths out of a model's config, and out of the files that travel with it."""

import gzip
import json
import logging
import os
import re
import shutil
import tarfile
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Any

from mhqa_plugin.errors import InputError
from mhqa_plugin.storage import bundle
from mhqa_plugin.storage.members import ARCHIVE, CONFIG
from mhqa_plugin.storage.opening import opened

logger = logging.getLogger(__name__)

Config = dict[str, Any]

_NEEDED = ("dataset_reader", "validation_dataset_reader", "model", "evaluation")
_ONLY_FOR_TRAINING = ("start_from", "initializer", "serialization_dir")
_HUB_NAME = re.compile(r"\w[\w.-]*(?:/\w[\w.-]*)?")


def _is_hub_name(name: str) -> bool:
    return bool(_HUB_NAME.fullmatch(name)) and not os.path.exists(name)


def without_paths(config: Config, folder: Path) -> Config:
    """What prediction needs of `config`. `folder` has the model's bundle, which is changed too."""
    parts, renamed = folder / bundle.FOLDER, dict[str, str]()

    def public(value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {k: public(v, k) for k, v in value.items() if k not in _ONLY_FOR_TRAINING}
        if key == "corpus":
            return []
        if isinstance(value, list):
            return [public(item, key) for item in value]
        if not isinstance(value, str):
            return value
        if key == "squad_archive":  # Once trained, it only says that the model has a span head.
            return "bundled"
        if key == "reranker" and not _is_hub_name(value):
            logger.warning("The re-ranker %s is a folder of yours, and is not saved.", value)
            return None
        if value not in renamed and (own := sorted(parts.glob(bundle.part_name("*", value)))):
            is_known = _is_hub_name(value) and (key == "model_name" or value.isidentifier())
            renamed[value] = value if is_known else _rename(own)
        if value not in renamed and (PureWindowsPath(value).root or value.startswith("~/")):
            raise InputError(
                f"The option {key} names {value}, and a saved model holds no path of yours. "
                "Change it with --overrides."
            )
        return renamed.get(value, value)

    kept = {key: public(config[key]) for key in _NEEDED if key in config}
    kept["data_loader"] = {"type": "mhqa", "batch_size": config["data_loader"].get("batch_size", 8)}
    for path in parts.glob(f"encoder-*/{CONFIG}"):
        if (of_encoder := json.loads(path.read_bytes())).pop("_name_or_path", None):
            path.write_text(json.dumps(of_encoder, indent=2))
    for path in parts.glob("spacy-*/config.cfg"):
        path.write_text(_without_spacy_paths(path.read_text("utf-8")), "utf-8")
    for path in parts.glob(f"selector-*/{ARCHIVE}"):
        _repack(path)
    return kept


def _rename(parts: list[Path]) -> str:
    """Gives the parts that came from one source a new name for it, which is no path."""
    kinds, folder = [part.name.rpartition("-")[0] for part in parts], parts[0].parent
    names = (f"bundled:{kinds[0]}:{number}" for number in range(1, 1000))
    name = next(name for name in names if not any(folder.glob(bundle.part_name("*", name))))
    for kind, part in zip(kinds, parts, strict=True):
        part.rename(folder / bundle.part_name(kind, name))
    return name


def _without_spacy_paths(settings: str) -> str:
    """Its section `[paths]` names what it was trained on."""
    section = re.compile(r"(?ms)^\[paths\]\n.*?(?=^\[|\Z)")
    return section.sub(lambda found: re.sub(r" = .*", " = null", found[0]), settings)


def _repack(archive: Path) -> None:
    """A learned selector is an archive, with a config of its own and its author's user name."""
    with TemporaryDirectory() as scratch:
        with opened(archive) as source:
            copy_parts(source.folder, Path(scratch))
            shutil.copyfile(source.weights, Path(scratch, "weights.th"))
        Path(scratch, CONFIG).write_text(json.dumps(without_paths(source.config, Path(scratch))))
        with (
            gzip.GzipFile(archive, "wb", mtime=0) as stream,
            tarfile.open(fileobj=stream, mode="w") as packed,
        ):
            for path in sorted(Path(scratch).iterdir()):
                packed.add(path, path.name, filter=_without_owner)


def _without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member


def copy_parts(model: Path, target: Path) -> None:
    """The bundle and the vocabulary."""
    for part in (bundle.FOLDER, "vocabulary"):
        shutil.copytree(model / part, target / part, ignore=shutil.ignore_patterns(".*"))
