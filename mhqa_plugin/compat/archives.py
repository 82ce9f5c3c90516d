"""Has AllenNLP load every kind of model that we store, as data, and train on from it."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import wraps
from pathlib import Path
from typing import Any

from mhqa_plugin.compat.hooks import after_import
from mhqa_plugin.storage import trust
from mhqa_plugin.storage.atomic import draft_of


@after_import("allennlp.models.archival")
def load_any_kind(module: Any) -> None:
    """A ready model or a saved folder goes wherever an archive does, and so does a loaded one."""

    @wraps(module.load_archive)
    def load_archive(
        archive_file: Any, cuda_device: int = -1, overrides: Any = "", weights_file: Any = None
    ) -> Any:
        from mhqa_plugin.storage.loading import LoadOptions, StoredModel

        if isinstance(archive_file, module.Archive):
            return archive_file
        options = LoadOptions(cuda_device, overrides, weights_file)
        return StoredModel.locate(archive_file).load(options)

    module.load_archive = load_archive


@after_import("allennlp.models.archival")
def extract_safely(module: Any) -> None:
    """A member named `../x` would be written outside the temporary folder."""

    @contextmanager
    def extracted_archive(archive_file: str, cleanup: bool = True) -> Iterator[str]:
        with ExitStack() as stack:
            stack.callback(shutil.rmtree, folder := tempfile.mkdtemp(), ignore_errors=True)
            trust.unpack(archive_file, folder)
            if not cleanup:
                stack.pop_all()
            yield folder

    module.extracted_archive = extracted_archive


@after_import("allennlp.models.archival")
def archive_whole_or_not_at_all(module: Any) -> None:
    """A full disk would leave half an archive, in the place of a whole one."""
    archive = module.archive_model

    @wraps(archive)
    def archive_model(
        serialization_dir: Any,
        weights: str = module._DEFAULT_WEIGHTS,
        archive_path: Any = None,
        include_in_archive: list[str] | None = None,
    ) -> str:
        target = os.fspath(archive_path or serialization_dir)
        target = os.path.join(target, "model.tar.gz") if os.path.isdir(target) else target
        with draft_of(target) as draft:
            archive(serialization_dir, weights, str(draft), include_in_archive)
        return target

    module.archive_model = archive_model


@after_import("allennlp.common.registrable")
def import_nothing_for_a_model(module: Any) -> None:
    registrable = module.Registrable
    resolve = registrable.resolve_class_name.__func__

    def resolve_class_name(cls: type, name: str) -> Any:
        if name not in registrable._registry[cls]:
            trust.check_class_name(name, cls)
        return resolve(cls, name)

    registrable.resolve_class_name = classmethod(resolve_class_name)


@after_import("allennlp.nn.util")
def read_safetensors(module: Any) -> None:
    read = module.read_state_dict

    @wraps(read)
    def read_state_dict(path: Any, *args: Any, **kwargs: Any) -> Any:
        from mhqa_plugin.storage.weights import read_weights

        is_saved = Path(path).suffix == ".safetensors"
        return read_weights(Path(path)) if is_saved else read(path, *args, **kwargs)

    module.read_state_dict = read_state_dict


@after_import("allennlp.training.util")
def prepare_each_run(module: Any) -> None:
    """Every run passes here before its config is written, also one started from Python."""
    create = module.create_serialization_dir

    @wraps(create)
    def create_serialization_dir(
        params: Any, serialization_dir: Any, recover: bool, force: bool
    ) -> None:
        from mhqa_plugin.storage import runs

        folder = Path(serialization_dir)
        runs.settle(params.params, folder if recover else None)
        with runs.replacing_run(folder, params.params) if force else nullcontext():
            create(params, serialization_dir, recover, False)
        runs.take_bundle(params.params, folder)

    module.create_serialization_dir = create_serialization_dir
