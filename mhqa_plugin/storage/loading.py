"""Opens a model of any kind as a folder that AllenNLP can load."""

import io
import json
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from mhqa_plugin.errors import InputError
from mhqa_plugin.storage import bundle, checksums
from mhqa_plugin.storage.location import Name, locate
from mhqa_plugin.storage.members import CONFIG, SAVED_WEIGHTS
from mhqa_plugin.storage.trust import MAX_CONFIG_BYTES, checked_config, plain_members


class Opened(NamedTuple):
    folder: Path
    weights: Path
    config: dict[str, Any]


def _place(name: Name) -> Path:
    """AllenNLP's own hub folders hold an archive."""
    path = locate(name)
    packed = path / "model.tar.gz"
    return packed if not (path / CONFIG).exists() and packed.is_file() else path


def is_saved_folder(name: Name) -> bool:
    return any((_place(name) / member).exists() for member in (checksums.FILE, SAVED_WEIGHTS))


@contextmanager
def opened(name: Name) -> Iterator[Opened]:
    """What is unpacked or copied lasts as long as the block."""
    from allennlp.models import archival

    folder = path = _place(name)
    with ExitStack() as stack:
        if not path.is_dir():
            folder = Path(stack.enter_context(archival.extracted_archive(path)))
        weights = Path(archival.get_weights_path(folder))
        if is_saved_folder(path):
            # AllenNLP writes a lock beside the vocabulary, and an install may be read-only.
            folder, weights = Path(stack.enter_context(TemporaryDirectory())), path / SAVED_WEIGHTS
            for member in set(checksums.verified_files(path)) - {SAVED_WEIGHTS}:
                (folder / member).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path / member, folder / member)
            if (folder / CONFIG).is_file():
                (folder / CONFIG).write_text(json.dumps(stored_config(path)))
        elif path.is_dir():
            _check_crc(weights)
        if not (folder / CONFIG).is_file():
            raise InputError(f"{name} is not a usable model archive: it has no {CONFIG}.")
        for of_encoder in folder.glob(f"{bundle.FOLDER}/encoder-*/{CONFIG}"):
            checked_config(of_encoder.read_bytes(), name)
        yield Opened(folder, weights, checked_config((folder / CONFIG).read_bytes(), name))


def _check_crc(weights: Path) -> None:
    """`torch.save` writes a zip file, whose checksums `torch.load` does not read."""
    if zipfile.is_zipfile(weights):
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(weights) as archive:
            if archive.testzip() is None:
                return
        raise InputError(f"{weights} is damaged: it differs from its checksum.")


def _without_corpus(config: dict[str, Any]) -> dict[str, Any]:
    """Older saved folders name their author's corpus, which means nothing on another disk."""
    for block in config.values():
        if isinstance(block, dict) and isinstance(block.get("retriever"), dict):
            block["retriever"]["corpus"] = []
    return config


def stored_config(name: Name) -> dict[str, Any]:
    """Without unpacking the rest."""
    path = _place(name)
    try:
        if path.is_dir():
            config = checked_config((path / CONFIG).read_bytes(), name)
            return _without_corpus(config) if is_saved_folder(path) else config
        with tarfile.open(path, "r:gz") as archive:
            member = next(m for m in plain_members(archive) if Path(m.name) == Path(CONFIG))
            stream: Any = archive.extractfile(member) or io.BytesIO()
            return checked_config(stream.read(MAX_CONFIG_BYTES), name)
    except (OSError, EOFError, StopIteration, tarfile.TarError, zlib.error) as error:
        cause = str(error) or f"it has no {CONFIG}"
        raise InputError(f"{name} is not a usable model archive: {cause}.") from error
