"""Keeps the import paths of earlier releases working. Each gives the very object of today."""

import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Old path and new, below `mhqa_plugin`. A colon sets off a name inside a module. A module that
# is gone has None, and consists of the names listed for it.
MOVED: dict[str, str | None] = {
    "compat.framework:use_current_amp": "compat.training:use_current_amp",
    "corpus.hotpot:parse_facts": "corpus.labels:parse_facts",
    "corpus.reading:PARSERS": "corpus.records:PARSERS",
    "corpus.reading:dataset_of": "corpus.records:dataset_of",
    "explain.page.context:Passage": "explain.page.context:ShownParagraph",
    "models.paragraph_scoring": "learned_selection.models",
    "models:ChainReranker": "learned_selection:ChainReranker",
    "models:ParagraphClassifier": "learned_selection:ParagraphClassifier",
    "modules.cross_encoder": "learned_selection.cross_encoder",
    "pipeline": None,
    "pipeline.data_loader": "training.data_loader",
    "pipeline.learned_selection": "learned_selection.selectors",
    "pipeline.preparation": "training.preparation",
    "pipeline:CascadeSelector": "learned_selection:CascadeSelector",
    "pipeline:ClassifierSelector": "learned_selection:ClassifierSelector",
    "pipeline:QuestionDataLoader": "training:QuestionDataLoader",
    "readers.passage": "readers.sequence",
    "readers.selection": "learned_selection.readers",
    "readers.sequence:Passage": "readers.sequence:TokenSequence",
    "readers:ChainReader": "learned_selection:ChainReader",
    "readers:ParagraphReader": "learned_selection:ParagraphReader",
    "training.calibration": "learned_selection.calibration",
    "training:CalibrateReranker": "learned_selection:CalibrateReranker",
}
_PREFIX = "mhqa_plugin."


def _resolve(path: str) -> Any:
    module, _, name = path.partition(":")
    found = import_module(_PREFIX + module)
    return getattr(found, name) if name else found


def old_names(module_name: str) -> Callable[[str], Any]:
    """The `__getattr__` of a module that has lost names or submodules."""
    here = module_name.removeprefix(_PREFIX)

    def get(name: str) -> Any:
        if path := MOVED.get(f"{here}:{name}") or MOVED.get(f"{here}.{name}"):
            return _resolve(path)
        raise AttributeError(f"module {module_name!r} has no attribute {name!r}")

    return get


class _Importer:
    """A finder and loader. Subclassing `importlib.abc` would slow every start."""

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        here = fullname.removeprefix(_PREFIX)
        if here == fullname or here not in MOVED:
            return None
        loader: Any = self
        return ModuleSpec(fullname, loader, is_package=MOVED[here] is None)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        here = module.__name__.removeprefix(_PREFIX)
        if path := MOVED[here]:
            # The import statement returns whatever it then finds in this place.
            sys.modules[module.__name__] = _resolve(path)
            return
        get = old_names(module.__name__)
        names = [old.partition(":")[2] for old in MOVED if old.startswith(f"{here}:")]
        vars(module).update({name: get(name) for name in names}, __all__=names, __getattr__=get)


def install() -> None:
    # First, since an upgrade in place can leave a folder that would pass for a package.
    sys.meta_path.insert(0, _Importer())
