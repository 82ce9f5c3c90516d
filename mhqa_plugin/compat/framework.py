"""Patches to AllenNLP's plugins, registry and commands."""

import logging
from difflib import get_close_matches
from types import UnionType
from typing import Any, Union

from mhqa_plugin.compat.hooks import after_import


@after_import("allennlp.common.plugins")
def register_in_any_folder(module: Any) -> None:
    """AllenNLP has no entry points, and its scan of all allennlp-models downloads nltk data."""
    module.DEFAULT_PLUGINS = (
        "mhqa_plugin",
        "allennlp_models.rc.models",
        "allennlp_semparse",
        "allennlp_server",
    )


@after_import("allennlp.common.plugins")
def scan_each_package_once(module: Any) -> None:
    """Every load of a model would walk all of AllenNLP again, which takes half a second."""
    scan, scanned = module.import_module_and_submodules, set()

    def scan_once(package_name: str, exclude: set[str] | None = None) -> None:
        if package_name not in scanned:
            scan(package_name, exclude)
            scanned.add(package_name)

    module.import_module_and_submodules = scan_once


@after_import("allennlp.common.from_params")
def understand_union_syntax(module: Any) -> None:
    """An argument annotated `Selector | None` would get its config as a plain dict."""
    remove_optional = module.remove_optional

    def remove_optional_in_any_spelling(annotation: Any) -> Any:
        if isinstance(annotation, UnionType):
            annotation = Union[annotation.__args__]  # noqa: UP007
        return remove_optional(annotation)

    module.remove_optional = remove_optional_in_any_spelling


@after_import("allennlp.common.util")
def take_device_numbers_as_cuda(module: Any) -> None:
    """`torch.device(0)` now means any accelerator, and raises before AllenNLP's own check can."""
    import torch

    def int_to_device(device: int | torch.device) -> torch.device:
        if isinstance(device, torch.device):
            return device
        return torch.device("cpu") if device < 0 else torch.device("cuda", device)

    module.int_to_device = int_to_device


@after_import("allennlp.commands")
def register_subcommands_first(module: Any) -> None:
    """Plugins load after the parsers are built, too late to replace `predict`."""
    parse_args = module.parse_args

    def parse_with_plugins(prog: str | None = None) -> Any:
        module.import_plugins()
        return parse_args(prog)

    module.parse_args = parse_with_plugins


@after_import("allennlp.common.registrable")
def suggest_without_nltk(module: Any) -> None:
    """Its ImportError would take the place of the message about an unregistered name."""
    module._get_suggestion = lambda name, known: next(iter(get_close_matches(name, known)), None)


@after_import("allennlp.common.registrable")
@after_import("allennlp.common.plugins")
def start_quietly(module: Any) -> None:
    """Every start would list the plugins, and each name that we register anew."""
    module.logger.addFilter(lambda record: record.levelno != logging.INFO)
