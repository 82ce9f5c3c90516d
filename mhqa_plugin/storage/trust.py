"""A model is data: its config may choose among the classes at hand, and bring in no others."""

import json
import sys
from collections.abc import Iterator
from typing import Any

from mhqa_plugin.errors import InputError

MAX_CONFIG_BYTES = 10**7
_BRING_CODE = ("trust_remote_code", "use_kernels", "kernel_config", "quantization_config")
# Kept for the process's life, since commands build more from a config after the model has loaded.
_NAMED_BY_MODELS: set[str] = set()


def _entries(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    yield key, value
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _entries(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _entries(item, key)


def strings_in(config: Any) -> set[str]:
    return {value for _, value in _entries(config) if isinstance(value, str)}


def checked_config(text: bytes, model: object) -> dict[str, Any]:
    """AllenNLP would take it as jsonnet, which can read any file."""
    try:
        config = json.loads(text)
        entries = list(_entries(config))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{model} is not a usable model: a config is not plain JSON.") from error
    if not isinstance(config, dict):
        raise InputError(f"{model} is not a usable model: a config is not an object.")
    for key, value in entries:
        if key == "_pretrained" or value == "from_archive":
            raise InputError(f"{model} is refused: its config would open another archive.")
        # transformers takes an implementation with a slash as a kernel to fetch from the hub.
        fetches_a_kernel = "_implementation" in key and "/" in str(value)
        if fetches_a_kernel or (key in _BRING_CODE and value):
            raise InputError(f"{model} is refused: its {key} asks for code of its author's choice.")
    _NAMED_BY_MODELS.update(name for name in strings_in(config) if "." in name)
    return config


def check_class_name(name: str, base: type) -> None:
    """For a name that is not registered, which AllenNLP would import and call."""
    if name in _NAMED_BY_MODELS:
        module, _, member = name.rpartition(".")
        found = getattr(sys.modules.get(module), "__dict__", {}).get(member)
        if not (isinstance(found, type) and issubclass(found, base)):
            raise InputError(
                f"The model's config names {name!r}, which is no {base.__name__} that has been "
                "imported. If you trust its package, name that with --include-package."
            )
