"""The `import` statement as AllenNLP's modules see it.

They import libraries for vision, parsing and fairness at the top level, and names that have since
been removed. Those become stand-ins that raise, naming what is missing, when they are called.
"""

import builtins
import pkgutil
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

OPTIONAL = {"torchvision", "fairscale", "h5py", "lmdb", "nltk", "scipy", "sklearn"}
REMOVED = {"huggingface_hub": {"HfFolder", "Repository"}}
# By module of AllenNLP, further libraries that it gets as stand-ins. `start_lean` lists them.
DEFERRED: dict[str, set[str]] = {}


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


class _TransformersWithAdamW:
    """`transformers.AdamW` is gone, and `allennlp.training.optimizers` subclasses it."""

    def __getattr__(self, name: str) -> Any:
        import transformers

        from mhqa_plugin.compat.adamw import AdamW

        return AdamW if name == "AdamW" else getattr(transformers, name)


def import_for_allennlp(
    name: str,
    globals: Mapping[str, Any] | None = None,
    locals: Mapping[str, Any] | None = None,
    fromlist: Sequence[str] = (),
    level: int = 0,
) -> Any:
    library = name.partition(".")[0]
    is_unused = library in DEFERRED.get((globals or {}).get("__name__", ""), ())
    if level == 0 and (is_unused or _is_optional(library)):
        return _stand_in(name if fromlist else library)
    if name == "transformers" and globals and globals["__name__"].endswith("training.optimizers"):
        return _TransformersWithAdamW()
    module = builtins.__import__(name, globals, locals, fromlist, level)
    if removed := REMOVED.get(name, set()).intersection(fromlist or ()):
        kept = {item: getattr(module, item) for item in fromlist if item not in removed}
        return SimpleNamespace(**kept, **{item: _stand_in(f"{name}.{item}") for item in removed})
    return module
