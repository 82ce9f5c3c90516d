"""Has AllenNLP load every kind of model that we store, as data, and train on from it."""

from contextlib import ExitStack
from functools import wraps
from importlib import import_module
from pathlib import Path
from typing import Any

from mhqa_plugin.compat.hooks import after_import
from mhqa_plugin.errors import InputError
from mhqa_plugin.storage import bundle, trust
from mhqa_plugin.storage.loading import opened


@after_import("allennlp.models.archival")
def load_any_kind(module: Any) -> None:
    """A ready model, or a saved folder, goes wherever an archive does."""
    load = module.load_archive

    @wraps(load)
    def load_archive(
        archive_file: Any, cuda_device: int = -1, overrides: Any = "", weights_file: Any = None
    ) -> Any:
        with (
            opened(archive_file) as model,
            bundle.sealed(trust.strings_in(model.config)),
        ):
            try:
                return load(model.folder, cuda_device, overrides, weights_file or model.weights)
            except (InputError, module.ConfigurationError):
                raise
            except Exception as error:  # Each library has its own for a damaged file.
                cause = " ".join(f"{type(error).__name__}: {error}".split())[:400]
                raise InputError(f"{archive_file} could not be loaded: {cause}") from error

    module.load_archive = load_archive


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
        runs, folder = import_module("mhqa_plugin.storage.runs"), Path(serialization_dir)
        runs.settle(params.params, folder if recover else None)
        with ExitStack() as stack:
            if force and any(folder.glob("*")):
                runs.check_replaceable(params.params, folder)
                stack.enter_context(runs.set_aside(folder))
            create(params, serialization_dir, recover, False)
        import_module("mhqa_plugin.storage.runs").take_bundle(params.params, folder)

    module.create_serialization_dir = create_serialization_dir
