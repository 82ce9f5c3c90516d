"""Leaves out of AllenNLP's start what one command does not need. It loads when it is used."""

import os
import sys
from typing import Any

from mhqa_plugin.compat import hooks, imports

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
    """Only for a process that runs one command, since a program may use any part of AllenNLP."""
    if "allennlp" not in sys.modules:
        hooks.LAZY_PACKAGES.update(f"allennlp.{name}" for name in _PACKAGES)
        imports.DEFERRED.update(_SLOW_IMPORTS)
        hooks.after_import("allennlp.common.plugins")(_scan_for_no_plugins)
        hooks.after_import("allennlp.common.file_utils")(_take_local_paths_as_they_are)


def _scan_for_no_plugins(module: Any) -> None:
    module.import_plugins = lambda: None


def _take_local_paths_as_they_are(module: Any) -> None:
    """`cached_path` would import the clients of three clouds to say that a file exists."""
    fetch = module.cached_path

    def cached_path(name: Any, *args: Any, **kwargs: Any) -> str:
        is_local = os.path.exists(name) and not (args or kwargs)
        return os.fspath(name) if is_local else fetch(name, *args, **kwargs)

    module.cached_path = cached_path
