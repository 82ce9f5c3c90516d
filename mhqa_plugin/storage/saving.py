"""Saves a model as a folder that can be put on huggingface.co, without any path of its author's."""

import gzip
import json
import logging
import os
import re
import shutil
import tarfile
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Any

from safetensors.torch import save

from mhqa_plugin.errors import InputError
from mhqa_plugin.storage import bundle, card, checksums
from mhqa_plugin.storage.atomic import write_json
from mhqa_plugin.storage.loading import LoadOptions, StoredModel, build_readers
from mhqa_plugin.storage.members import ARCHIVE, CONFIG, SAVED_MEMBER, SAVED_WEIGHTS, Config
from mhqa_plugin.storage.weights import PIN_FILE, as_difference

logger = logging.getLogger(__name__)

_NEEDED = ("dataset_reader", "validation_dataset_reader", "model", "evaluation")
_ONLY_FOR_TRAINING = ("start_from", "initializer", "serialization_dir")
_HUB_NAME = re.compile(r"\w[\w.-]*(?:/\w[\w.-]*)?")


def _earlier_members(target: Path) -> set[str]:
    """What an earlier save put there. Other programs write a checksums.json too."""
    if not (target / checksums.FILE).exists():
        return set()
    with suppress(InputError):
        listed = set(checksums.listed_files(target))
        has_ours = {CONFIG, SAVED_WEIGHTS, f"{bundle.FOLDER}/format.json"} <= listed
        if has_ours and all(map(SAVED_MEMBER.fullmatch, listed)):
            return listed | {checksums.FILE}
    raise InputError(f"{target} has a {checksums.FILE} that we did not write. Name another folder.")


def save_folder(
    model: StoredModel, target: Path, adapters: bool, overrides: str, rank: int | None
) -> None:
    """Replaces what an earlier save put in `target`. Its card and all other files stay."""
    earlier = _earlier_members(target)
    if target.resolve() == model.path.resolve():
        raise InputError(f"{target} is the model itself. Name another folder.")
    target.resolve().parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target if target.is_dir() else target.resolve().parent) as scratch:
        draft = Path(scratch)
        config = _write_model(model, draft, adapters, overrides, rank)
        checksums.write_checksums(draft)
        members = [*checksums.listed_files(draft), checksums.FILE]
        if taken := [m for m in members if m not in earlier and os.path.lexists(target / m)]:
            raise InputError(f"{target} already has a {taken[0]}. Name an empty folder.")
        if not os.path.lexists(target / card.FILE):
            (draft / card.FILE).write_text(_card(model.path, target, config), encoding="utf-8")
            members.append(card.FILE)
        for member in members:
            (target / member).parent.mkdir(parents=True, exist_ok=True)
            (draft / member).replace(target / member)
    for member in earlier.difference(members):
        (target / member).unlink(missing_ok=True)
        with suppress(OSError):  # Unless it is empty.
            os.removedirs((target / member).parent)


def _write_model(
    model: StoredModel, folder: Path, adapters: bool, overrides: str, rank: int | None
) -> Config:
    archive = model.load(LoadOptions(overrides=overrides, allow_onnx=False))
    with model.opened() as source:
        if not (source.folder / bundle.FOLDER).is_dir():
            raise InputError(f"{model.name} is not one of mhqa-plugin's models.")
        _copy_parts(source.folder, folder)
    bundle.write_stamp(folder / bundle.FOLDER)
    build_readers(archive.config, folder)  # This bundles what the model lacks or overrides name.
    given = archive.config.as_dict(quiet=True)
    checkpoint, config = given["model"]["encoder"]["model_name"], without_paths(given, folder)
    config["model"]["encoder"].pop("adapters", None)
    state = archive.model.state_dict()
    if adapters:
        state, pin = as_difference(state, checkpoint, rank)
        write_json(asdict(pin), folder / PIN_FILE)
    (folder / SAVED_WEIGHTS).write_bytes(save({k: v.contiguous() for k, v in state.items()}))
    write_json(config, folder / CONFIG)
    return config


def _card(source: Path, target: Path, config: Config) -> str:
    if (source / checksums.FILE).exists() and (source / card.FILE).is_file():
        return (source / card.FILE).read_text(encoding="utf-8")
    metrics = (source.parent if source.name == ARCHIVE else source) / "metrics.json"
    figures = json.loads(metrics.read_bytes()) if metrics.is_file() else {}
    return card.draft_card(target.resolve().name, config, figures)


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
        with (model := StoredModel.locate(archive)).opened() as source:
            _copy_parts(source.folder, Path(scratch))
            shutil.copyfile(source.weights, Path(scratch, "weights.th"))
        Path(scratch, CONFIG).write_text(json.dumps(without_paths(model.config, Path(scratch))))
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


def _copy_parts(model: Path, target: Path) -> None:
    """The bundle and the vocabulary."""
    for part in (bundle.FOLDER, "vocabulary"):
        shutil.copytree(model / part, target / part, ignore=shutil.ignore_patterns(".*"))
