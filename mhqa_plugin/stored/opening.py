"""Opens a model of any kind as a folder that AllenNLP can load."""

import json
import shutil
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from mhqa_plugin.errors import InputError
from mhqa_plugin.stored import checksums
from mhqa_plugin.stored.location import Name, locate

CONFIG = "config.json"
SAVED_WEIGHTS = "weights.safetensors"


class Opened(NamedTuple):
    folder: Path
    weights: Path


def _place(name: Name) -> Path:
    """AllenNLP's own hub folders hold an archive."""
    path = locate(name)
    packed = path / "model.tar.gz"
    return packed if not (path / CONFIG).exists() and packed.is_file() else path


@contextmanager
def opened(name: Name) -> Iterator[Opened]:
    """What is unpacked or copied lasts as long as the block."""
    from allennlp.models import archival

    path = _place(name)
    if not path.is_dir():
        with archival.extracted_archive(path) as folder:
            yield Opened(Path(folder), Path(archival.get_weights_path(folder)))
    elif (path / checksums.FILE).exists() or (path / SAVED_WEIGHTS).exists():
        # AllenNLP writes a lock beside the vocabulary, and an install may be read-only.
        with TemporaryDirectory() as folder:
            for member in set(checksums.verified_files(path)) - {SAVED_WEIGHTS}:
                Path(folder, member).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path / member, Path(folder, member))
            yield Opened(Path(folder), path / SAVED_WEIGHTS)
    else:
        yield Opened(path, Path(archival.get_weights_path(path)))


def stored_config(name: Name) -> dict[str, Any]:
    """Without unpacking the rest."""
    path = _place(name)
    try:
        if path.is_dir():
            return json.loads((path / CONFIG).read_bytes())
        with tarfile.open(path, "r:gz") as members:
            member: Any = next(m for m in members if Path(m.name) == Path(CONFIG))
            stream: Any = members.extractfile(member)
            return json.load(stream)
    except (OSError, EOFError, ValueError, StopIteration, tarfile.TarError, zlib.error) as error:
        cause = str(error) or f"it has no {CONFIG}"
        raise InputError(f"{name} is not a usable model archive: {cause}.") from error
