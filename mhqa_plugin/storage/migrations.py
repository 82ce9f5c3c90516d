"""Upgrades what earlier releases stored, as it is loaded. No other module knows of old formats.

Later formats of models only added options and saved folders. Those options' defaults keep the old
behaviour, except for `path_rule`. tests/releases holds files of each release.
"""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from mhqa_plugin.errors import InputError
from mhqa_plugin.storage.members import READERS, Config

_OURS = "mhqa_plugin."
_BY_ATTENTION = ("span_answering", "candidate_choice", "mention_choice")
_OF_RECORDS = re.compile(
    r"(?:\.(?:jsonl?|ndjson|tsv|tar)|(?:^|/)wiki_\d+)(?:\.gz|\.bz2)?$|\.parquet$", re.IGNORECASE
)


def check_version(what: str, version: int, newest: int) -> None:
    if version > newest:
        raise InputError(
            f"{what} has format version {version}, and this mhqa-plugin reads up to {newest}. "
            "Upgrade mhqa-plugin."
        )


def upgraded_config(config: Config, is_saved: bool, registry: Mapping[type, Any]) -> Config:
    """A model's config, as this release would have written it. `registry` is AllenNLP's."""
    entries = (entry for names in registry.values() for entry in names.items())
    names = {c.__name__: name for name, (c, _) in entries if c.__module__.startswith(_OURS)}

    def upgraded(value: Any, key: str) -> Any:
        if isinstance(value, dict):
            return {name: upgraded(item, name) for name, item in value.items()}
        if key == "corpus" and is_saved:  # Its author's folder means nothing on another disk.
            return []
        is_import_path = isinstance(value, str) and value.startswith(_OURS)  # It may have moved.
        return names.get(value.rpartition(".")[2], value) if is_import_path else value

    config = upgraded(config, "")
    if rule := _former_path_rule(config):
        config["model"].setdefault("path_rule", rule)
    return config


def _former_path_rule(config: Config) -> str | None:
    """What a stored config means if it names no `path_rule`, unless that is today's default."""
    if not isinstance(model := config.get("model"), dict):
        return None
    if model.get("type") != "multi_hop":
        return "attention" if model.get("type") in _BY_ATTENTION else None
    given = model.get("reasoner")
    reasoner = given if isinstance(given, dict) else {"type": given}
    if reasoner.get("type") == "dfgn":
        return "attention"
    return None if reasoner.get("update") == "typed" else "weight_gradient"


def record_path_rule(config: Config, stored: Config, registry: Mapping[type, Any]) -> None:
    """A new run names its rule, lest it be taken for an old one. A resumed run keeps its own."""
    if not (former := _former_path_rule(upgraded_config(config, False, registry))):
        return
    if not stored or "path_rule" in stored["model"]:
        config["model"].setdefault("path_rule", "gradient")
    elif config["model"].get("path_rule") == former:
        del config["model"]["path_rule"]


def resume_without_retriever(config: Config, stored: Config) -> None:
    """Fine-tuning used to drop its model's retriever, and a resumed run keeps its config."""
    for block in filter(stored.__contains__, READERS):
        if "retriever" not in stored[block] and "start_from" in stored["model"]:
            config.get(block, {}).pop("retriever", None)


def upgraded_prediction(prediction: Mapping[str, Any]) -> Mapping[str, Any]:
    """The first release's predictions did not name their data set."""
    return {"dataset": "wikihop", **prediction} if "candidates" in prediction else prediction


class IndexUpgrade:
    """Shows an index of format 1 as one of today's, and writes nothing, since it may be read-only.

    It is made from the index's list of files, which in format 1 is that list and nothing else.
    """

    def __init__(self, manifest: Mapping[str, Any]) -> None:
        self.is_current = not manifest or isinstance(manifest.get("files"), dict)
        self.files: dict[str, list[Any]] = (
            manifest.get("files", {})
            if self.is_current
            else {name: [*state, state[0]] for name, state in manifest.items()}
        )

    def term(self, term: str) -> str:
        """Format 1 dropped the signs of C++ and C#."""
        return term if self.is_current else re.sub(r"\b(\w)(?:plusplus|sharp)\b", r"\1", term)

    def passage(self, values: dict[str, Any], source: str) -> dict[str, Any]:
        """Format 1 gave a record's number as its line."""
        if self.is_current or not _OF_RECORDS.search(source):
            return values
        return values | {
            "places": [],
            "record": values["places"][0][1] if values["places"] else None,
        }


def drop_old_results(database: Path, application_id: int) -> None:
    """An SQLite file without our mark also has search results, which may quote deleted text."""
    with suppress(FileNotFoundError), database.open("rb") as stream:
        if (header := stream.read(72)) and header[68:] != application_id.to_bytes(4):
            os.truncate(database, 0)
