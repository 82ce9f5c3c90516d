"""Runs patches as AllenNLP's modules are imported, and gives those modules their own `import`."""

import builtins
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

from mhqa_plugin.compat.imports import import_for_allennlp

Patch = Callable[[Any], None]
PATCHES: dict[str, list[Patch]] = defaultdict(list)


def after_import(module_name: str) -> Callable[[Patch], Patch]:
    """Call the decorated function with the named module, as soon as that has been executed."""

    def register(patch: Patch) -> Patch:
        PATCHES[module_name].append(patch)
        return patch

    return register


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = {**vars(builtins), "__import__": import_for_allennlp}
        super().exec_module(module)
        for patch in PATCHES.get(module.__name__, ()):
            patch(module)


class _Finder(MetaPathFinder):
    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not fullname.startswith(("allennlp.", "allennlp_models.")):
            return None
        spec = PathFinder.find_spec(fullname, path)
        if spec is not None and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(fullname, spec.loader.path)
        return spec


def install() -> None:
    sys.meta_path.insert(0, _Finder())
