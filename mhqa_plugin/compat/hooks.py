"""Runs patches as AllenNLP's modules are imported, and gives those modules their own `import`.

They import libraries for vision, parsing and fairness at the top level, and names that have since
been removed. Those become stand-ins that raise, naming what is missing, when they are called.
"""

import ast
import builtins
import pkgutil
import sys
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib import import_module
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

OPTIONAL = {"torchvision", "fairscale", "h5py", "lmdb", "nltk", "scipy", "sklearn"}
REMOVED = {"huggingface_hub": {"HfFolder", "Repository"}}
# By module of AllenNLP, further libraries that it gets as stand-ins. `start_lean` lists them.
_DEFERRED: dict[str, set[str]] = {}


class _StandIn(type):
    """A class, because AllenNLP subclasses some of these names and annotates with others."""

    _target: str

    def __getattr__(cls, name: str) -> type:
        if name.startswith("_"):
            raise AttributeError(name)
        return _stand_in(f"{cls._target}.{name}")

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        try:
            real = pkgutil.resolve_name(cls._target)
        except (ImportError, AttributeError) as error:
            library = cls._target.partition(".")[0]
            raise ImportError(
                f"This part of AllenNLP needs {cls._target}, which is not available. "
                f"Install a release of {library} that has it."
            ) from error
        return real(*args, **kwargs)


def _stand_in(target: str) -> type:
    return _StandIn(target.rpartition(".")[2], (), {"_target": target})


@cache
def _is_optional(library: str) -> bool:
    # torchvision waits even when present: it fails to import beside a torch of another build.
    return library in OPTIONAL and (library == "torchvision" or find_spec(library) is None)


def _transformers_with_adamw() -> Any:
    """`transformers.AdamW` is gone, and `allennlp.training.optimizers` subclasses it."""
    import torch
    import transformers

    class AdamW(torch.optim.AdamW):
        def __init__(self, params: Any, correct_bias: bool = True, **options: Any) -> None:
            if not correct_bias:
                raise ValueError("correct_bias=false went with transformers.AdamW; remove it.")
            super().__init__(params, **options)

    return SimpleNamespace(AdamW=AdamW, Adafactor=transformers.Adafactor)


def import_for_allennlp(
    name: str,
    globals: Mapping[str, Any] | None = None,
    locals: Mapping[str, Any] | None = None,
    fromlist: Sequence[str] = (),
    level: int = 0,
) -> Any:
    library = name.partition(".")[0]
    is_unused = library in _DEFERRED.get((globals or {}).get("__name__", ""), ())
    if level == 0 and (is_unused or _is_optional(library)):
        return _stand_in(name if fromlist else library)
    if name == "transformers" and globals and globals["__name__"].endswith("training.optimizers"):
        return _transformers_with_adamw()
    module = builtins.__import__(name, globals, locals, fromlist, level)
    if removed := REMOVED.get(name, set()).intersection(fromlist or ()):
        kept = {item: getattr(module, item) for item in fromlist if item not in removed}
        return SimpleNamespace(**kept, **{item: _stand_in(f"{name}.{item}") for item in removed})
    return module


Patch = Callable[[Any], None]
PATCHES: dict[str, list[Patch]] = defaultdict(list)
# Packages whose names are imported on first use. `start_lean` lists them.
_LAZY_PACKAGES: set[str] = set()


def after_import(module_name: str) -> Callable[[Patch], Patch]:
    """Call the decorated function with the named module, as soon as that has been executed."""

    def register(patch: Patch) -> Patch:
        PATCHES[module_name].append(patch)
        return patch

    return register


def _import_on_use(package: ModuleType, source: bytes) -> None:
    homes = {
        name.name: statement.module or ""
        for statement in ast.parse(source).body
        if isinstance(statement, ast.ImportFrom)
        for name in statement.names
    }

    def get(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package.__name__!r} has no attribute {name!r}")
        return getattr(import_module(homes[name]), name)

    vars(package)["__getattr__"] = get


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = {**vars(builtins), "__import__": import_for_allennlp}
        if module.__name__ in _LAZY_PACKAGES:
            _import_on_use(module, Path(self.path).read_bytes())
            return
        super().exec_module(module)
        for patch in PATCHES.get(module.__name__, ()):
            patch(module)


class _Finder(MetaPathFinder):
    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if fullname.startswith(("allennlp.", "allennlp_models.")):
            spec = PathFinder.find_spec(fullname, path)
        elif fullname == "allennlp" and fullname in _DEFERRED:  # It may have a finder of its own.
            others = (finder for finder in sys.meta_path if finder is not self)
            spec = next(filter(None, (other.find_spec(fullname, None) for other in others)), None)
        else:
            return None
        if spec is not None and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(fullname, spec.loader.path)
        return spec


def install() -> None:
    sys.meta_path.insert(0, _Finder())


# Each does nothing but import all its modules.
_PACKAGES = (
    *("common", "data", "data.data_loaders", "data.dataset_readers", "data.fields", "evaluation"),
    *("models", "nn.parallel", "predictors", "training", "training.callbacks", "training.metrics"),
)
_SLOW_IMPORTS = {
    "allennlp": {"transformers", "spacy"},
    "allennlp.common.util": {"spacy", "dill"},
    "allennlp.common.file_utils": {"cached_path"},
    "allennlp.data.vocabulary": {"transformers"},
}


def start_lean() -> None:
    """Has AllenNLP load its parts on first use. Only for a process that runs one command."""
    if "allennlp" not in sys.modules:
        _LAZY_PACKAGES.update(f"allennlp.{name}" for name in _PACKAGES)
        _DEFERRED.update(_SLOW_IMPORTS)
        after_import("allennlp.common.plugins")(_scan_for_no_plugins)


def _scan_for_no_plugins(module: Any) -> None:
    module.import_plugins = lambda: None
