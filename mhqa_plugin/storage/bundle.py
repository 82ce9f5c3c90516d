"""The folder `mhqa/` of a run, which makes its archive self-contained.

Whatever a reader or model takes from outside (tokenizer, encoder config, selector, spaCy model)
is written there on first use and read from there afterwards.
"""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from allennlp.common.checks import ConfigurationError

from mhqa_plugin.errors import InputError
from mhqa_plugin.storage.atomic import new_folder, write_json
from mhqa_plugin.storage.members import RUN_WEIGHTS
from mhqa_plugin.storage.migrations import check_version

FOLDER = "mhqa"
FORMAT_VERSION = 4
_FITTED_BY = {"retriever": "fit-retriever", "beam": "fit-selector --beam"}


# While a model is being loaded, the names in its own config.
_SEALED: ContextVar[set[str] | None] = ContextVar("sealed", default=None)


@contextmanager
def sealed(names: set[str]) -> Iterator[None]:
    """While a model loads, none of `names` is looked for outside it."""
    token = _SEALED.set(names)
    try:
        yield
    finally:
        _SEALED.reset(token)


def part_name(kind: str, source: str) -> str:
    """Keyed by source, so that an override at prediction time never meets the old files."""
    return f"{kind}-{hashlib.sha256(source.encode()).hexdigest()[:12]}"


@contextmanager
def bundled(
    serialization_dir: str | None,
    kind: str,
    source: str,
    write: Callable[[Path], object],
    is_shipped: bool = False,
) -> Iterator[Path]:
    """Yield the folder that holds the `kind` named `source`, having `write` fill it if it is new.

    Read all that you need inside the block: an extracted archive is deleted once it has loaded.
    """
    name = part_name(kind, source)
    folder = open_bundle(serialization_dir) / name if serialization_dir else None
    loading = _SEALED.get()
    is_inside = folder is not None and folder.exists()
    if loading and source in loading and not (is_inside or is_shipped):
        raise InputError(f"The model lacks its own copy of the {kind} {source!r}.")
    # A trained run takes nothing more in, or it would go on serving an override's first version.
    if folder is None or (not is_inside and (loading or _is_trained(folder.parents[1]))):
        with tempfile.TemporaryDirectory() as scratch:
            write(Path(scratch))
            yield Path(scratch)
        return
    if not folder.exists():
        with new_folder(folder, scratch=folder.parents[1]) as draft:
            write(draft)
    yield folder


def _is_trained(run: Path) -> bool:
    return any(RUN_WEIGHTS.fullmatch(path.name) for path in run.glob("*.th"))


def open_bundle(serialization_dir: str) -> Path:
    """Create the bundle of a new run, or check that this release can read an existing one."""
    root = Path(serialization_dir, FOLDER)
    stamp = root / "format.json"
    if not stamp.exists():
        _require_inclusion(Path(serialization_dir, "config.json"))
        write_stamp(root)
    check_version("This archive", json.loads(stamp.read_text())["version"], FORMAT_VERSION)
    return root


def write_stamp(root: Path) -> None:
    write_json({"version": FORMAT_VERSION}, root / "format.json")


def _require_inclusion(config: Path) -> None:
    if config.exists():
        included = json.loads(config.read_bytes()).get("include_in_archive") or []
        if FOLDER not in included:
            raise InputError(
                f'Add `include_in_archive: ["{FOLDER}"]` to the config. Without it the archive '
                "would lack its tokenizer and selector."
            )


def encoder_folder(model_name: str, serialization_dir: str | None) -> AbstractContextManager[Path]:
    def write(folder: Path) -> None:
        from transformers import AutoConfig

        AutoConfig.from_pretrained(model_name, trust_remote_code=False).save_pretrained(folder)

    return bundled(serialization_dir, "encoder", model_name, write)


@contextmanager
def fitted_weights(kind: str, name: str, home: Path, run: str | None) -> Iterator[Any]:
    """Yields the JSON of a file in `home` or of the user's, which then travels in the archive.

    If the block cannot make sense of it, that is reported as the wrong file.
    """
    shipped = home / f"{name}.json"

    def write(folder: Path) -> None:
        shutil.copyfile(shipped if shipped.exists() else name, folder / "weights.json")

    with bundled(run, kind, name, write, is_shipped=shipped in home.iterdir()) as folder:
        text = (folder / "weights.json").read_bytes()
    try:
        yield json.loads(text)
    except (ValueError, TypeError, AttributeError, KeyError, RuntimeError):
        command = _FITTED_BY.get(kind, "fit-selector")
        raise ConfigurationError(f"{name} is not from `mhqa {command}`.") from None
