"""Runs patches as AllenNLP's modules are imported, and gives those modules their own `import`."""

import ast
import builtins
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from mhqa_plugin.compat.imports import DEFERRED, import_for_allennlp

Patch = Callable[[Any], None]
PATCHES: dict[str, list[Patch]] = defaultdict(list)
# Packages whose names are imported on first use. `start_lean` lists them.
LAZY_PACKAGES: set[str] = set()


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
        if module.__name__ in LAZY_PACKAGES:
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
        elif fullname == "allennlp" and fullname in DEFERRED:  # It may have a finder of its own.
            others = (finder for finder in sys.meta_path if finder is not self)
            spec = next(filter(None, (other.find_spec(fullname, None) for other in others)), None)
        else:
            return None
        if spec is not None and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(fullname, spec.loader.path)
        return spec


def install() -> None:
    sys.meta_path.insert(0, _Finder())
