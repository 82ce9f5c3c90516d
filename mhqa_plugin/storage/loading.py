"""The one way to find, open and load a model, of whatever kind it is."""

import io
import shutil
import tarfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import torch
from allennlp.common import Params, Registrable
from allennlp.common.checks import ConfigurationError
from allennlp.common.meta import META_NAME, Meta
from allennlp.common.params import parse_overrides, with_overrides
from allennlp.data import DatasetReader
from allennlp.models import Model, archival

from mhqa_plugin.errors import InputError
from mhqa_plugin.storage import bundle, checksums, trust
from mhqa_plugin.storage.location import Name, locate
from mhqa_plugin.storage.members import ARCHIVE, CONFIG, READERS, SAVED_WEIGHTS, Config
from mhqa_plugin.storage.migrations import upgraded_config


@dataclass(frozen=True)
class LoadOptions:
    cuda_device: int = -1
    # AllenNLP's overrides of the config, as a user wrote them or as a dict.
    overrides: str | Mapping[str, Any] = field(default_factory=dict)
    weights_file: str | None = None
    int8: bool = False
    always_answer: bool = False
    min_confidence: float | None = None
    prune: bool = True
    # Whether the encoder may run in ONNX Runtime, where it cannot be trained or saved.
    allow_onnx: bool = True


class Files(NamedTuple):
    folder: Path
    weights: Path


@dataclass(frozen=True)
class StoredModel:
    """An archive, a run or a saved folder on this disk, with its checked and upgraded config."""

    name: Name
    path: Path
    is_saved: bool
    config: Config

    @classmethod
    def locate(cls, name: Name) -> "StoredModel":
        path = locate(name)
        if not (path / CONFIG).exists() and (path / ARCHIVE).is_file():  # AllenNLP's hub folders.
            path /= ARCHIVE
        is_saved = any((path / member).exists() for member in (checksums.FILE, SAVED_WEIGHTS))
        try:
            config = trust.checked_config(_config_bytes(path), name)
        except (OSError, EOFError, StopIteration, tarfile.TarError, zlib.error) as error:
            cause = str(error) or f"it has no {CONFIG}"
            raise InputError(f"{name} is not a usable model archive: {cause}.") from error
        return cls(name, path, is_saved, upgraded_config(config, is_saved, Registrable._registry))

    def config_with(self, overrides: str | Mapping[str, Any]) -> Config:
        try:
            given = parse_overrides(overrides) if isinstance(overrides, str) else dict(overrides)
            return with_overrides(self.config, given)
        except (RuntimeError, ValueError) as error:  # From jsonnet, or for an unknown key.
            raise ConfigurationError(f"The overrides are not valid: {error}") from error

    @contextmanager
    def opened(self) -> Iterator[Files]:
        """Checks the files. What is unpacked or copied lasts as long as the block."""
        with TemporaryDirectory() as scratch:
            folder = Path(scratch)
            if self.is_saved:
                # AllenNLP writes a lock beside the vocabulary, and an install may be read-only.
                weights = self.path / SAVED_WEIGHTS
                for member in set(checksums.verified_files(self.path)) - {SAVED_WEIGHTS}:
                    (folder / member).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(self.path / member, folder / member)
            elif self.path.is_dir():
                folder, weights = self.path, Path(archival.get_weights_path(self.path))
                checksums.verify_torch_file(weights)
            else:
                trust.unpack(self.path, scratch)
                weights = Path(archival.get_weights_path(folder))
            for of_encoder in folder.glob(f"{bundle.FOLDER}/encoder-*/{CONFIG}"):
                trust.checked_config(of_encoder.read_bytes(), self.name)
            yield Files(folder, weights)

    # A path takes a gradient, which weights that were made in inference mode cannot give.
    @torch.inference_mode(False)
    def load(self, options: LoadOptions) -> archival.Archive:
        config = Params(self.config_with(options.overrides))
        for block in READERS if not options.prune else ():
            if config.params.get(block, {}).get("keep_sentences"):
                config[block]["keep_sentences"] = 0
        with self.opened() as files, bundle.sealed(trust.strings_in(self.config)):
            try:
                readers = build_readers(config, files.folder)
                files = files._replace(weights=Path(options.weights_file or files.weights))
                model = self._model(config.duplicate(), files, options)
                path = files.folder / META_NAME
                if meta := Meta.from_path(path) if path.exists() else None:
                    archival._check_version_compatibility(self.name, meta)
            except (InputError, ConfigurationError):
                raise
            except Exception as error:  # Each library has its own for a damaged file.
                cause = " ".join(f"{type(error).__name__}: {error}".split())[:400]
                raise InputError(f"{self.name} could not be loaded: {cause}") from error
        return archival.Archive(model, config, *readers, meta)

    def _model(self, config: Params, files: Files, options: LoadOptions) -> Model:
        """Decides between torch and ONNX. The config's `model` may hold the three switches too."""
        load = partial(Model.load, config, files.folder, files.weights, options.cuda_device)
        if (kind := plugin_class(config.params)) is None:
            if options.int8 or options.always_answer or options.min_confidence is not None:
                raise ConfigurationError(
                    "int8, always_answer and min_confidence are for mhqa-plugin's models."
                )
            return load()
        int8 = config["model"].pop_bool("int8", options.int8)
        always_answer = config["model"].pop_bool("always_answer", options.always_answer)
        wants_onnx = config["model"].pop_bool("compiled", int8 or self.is_saved)
        if int8 and options.cuda_device >= 0:
            raise ConfigurationError("int8 runs on a CPU. Leave out either int8 or the GPU.")
        # A subclass from another package may use its encoder in ways that ONNX cannot serve.
        may_convert = options.allow_onnx and kind.__module__.startswith("mhqa_plugin.")
        is_onnx = wants_onnx and may_convert and options.cuda_device < 0
        model = kind.load_onnx(config["model"], files, int8, load) if is_onnx else load()
        if int8:
            model.use_int8()
        if always_answer or options.min_confidence is not None:
            model.abstain_below(0 if always_answer else options.min_confidence)
        return model


def plugin_class(config: Config) -> Any:
    """The class of a config's model if it is a `QuestionModel`, and otherwise None."""
    block = config["model"]
    kind = Model.resolve_class_name(block if isinstance(block, str) else block["type"])[0]
    return kind if hasattr(kind, "load_onnx") else None


def build_readers(config: Params, folder: Path) -> tuple[DatasetReader, DatasetReader]:
    """For training and for validation, which are one unless the config has two."""
    blocks = [config.duplicate()[block] for block in READERS if block in config]
    readers = [DatasetReader.from_params(block, serialization_dir=str(folder)) for block in blocks]
    return readers[0], readers[-1]


def _config_bytes(path: Path) -> bytes:
    """Without unpacking the rest."""
    if path.is_dir():
        return (path / CONFIG).read_bytes()
    with tarfile.open(path, "r:gz") as archive:
        member = next(m for m in trust.plain_members(archive) if Path(m.name) == Path(CONFIG))
        return (archive.extractfile(member) or io.BytesIO()).read(trust.MAX_CONFIG_BYTES)
