"""What a lean process leaves out of AllenNLP's start. Anything left out loads when it is used."""

import json
import os
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from mhqa_plugin import lean
from mhqa_plugin.compat.hooks import after_import


@after_import("allennlp.common.plugins")
def import_only_our_parts(module: Any) -> None:
    """In place of every module of AllenNLP and of ours."""
    if lean.is_on:
        parts = ("mhqa_plugin.predictors", "mhqa_plugin.selection.learned")
        module.import_plugins = lambda: [*map(import_module, parts)]


@after_import("allennlp.common.file_utils")
def take_local_paths_as_they_are(module: Any) -> None:
    """`cached_path` would import the clients of three clouds to say that a file exists."""
    fetch = module.cached_path

    def cached_path(name: Any, *args: Any, **kwargs: Any) -> str:
        is_local = os.path.exists(name) and not (args or kwargs)
        return os.fspath(name) if is_local else fetch(name, *args, **kwargs)

    if lean.is_on:
        module.cached_path = cached_path


@after_import("allennlp.common.params")
def take_json_as_it_is(module: Any) -> None:
    """Each start of jsonnet takes 70 ms."""
    evaluate, evaluate_file = module.evaluate_snippet, module.evaluate_file

    def as_json(text: str) -> str | None:
        with suppress(ValueError):
            return json.dumps(json.loads(text, parse_float=number), sort_keys=True)
        return None

    def number(text: str) -> float:
        return int(value) if (value := float(text)).is_integer() else value

    if lean.is_on:
        module.evaluate_snippet = lambda name, text, **options: (
            as_json(text) or evaluate(name, text, **options)
        )
        module.evaluate_file = lambda path, **options: (
            as_json(Path(path).read_text("utf-8")) or evaluate_file(path, **options)
        )
