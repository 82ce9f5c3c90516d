"""Patches to AllenNLP's plugins, commands, trainer and archives."""

import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import PureWindowsPath
from types import SimpleNamespace, UnionType
from typing import Any, Union

from mhqa_plugin.compat.hooks import after_import
from mhqa_plugin.errors import InputError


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

    def parse_with_our_subcommands(prog: str | None = None) -> Any:
        import_module("mhqa_plugin.commands")
        return parse_args(prog)

    module.parse_args = parse_with_our_subcommands


@after_import("allennlp.training.gradient_descent_trainer")
def use_current_amp(module: Any) -> None:
    """`torch.cuda.amp` is deprecated, and warns on every batch."""
    import torch

    module.amp = SimpleNamespace(
        autocast=lambda enabled: torch.autocast("cuda", enabled=enabled),
        GradScaler=torch.amp.GradScaler,
    )


def _plain_member(member: tarfile.TarInfo) -> tarfile.TarInfo:
    path = PureWindowsPath(member.name)  # It splits at either slash.
    if path.anchor or ".." in path.parts or not (member.isfile() or member.isdir()):
        raise tarfile.TarError(f"{member.name!r} is a link, or lies outside the destination")
    return member


@after_import("allennlp.models.archival")
def extract_safely(module: Any) -> None:
    """A member named `../x` would be written outside the temporary folder."""

    @contextmanager
    def extracted_archive(archive_file: str, cleanup: bool = True) -> Iterator[str]:
        folder = tempfile.mkdtemp()
        try:
            with tarfile.open(archive_file, "r:gz") as archive:
                # Python 3.11 has extraction filters only from 3.11.4 on.
                archive.extraction_filter = getattr(tarfile, "data_filter", None)
                archive.extractall(folder, map(_plain_member, archive))
        except (tarfile.TarError, EOFError, zlib.error) as error:
            shutil.rmtree(folder)
            raise InputError(f"{archive_file} is not a usable model archive: {error}.") from error
        try:
            yield folder
        finally:
            if cleanup:
                shutil.rmtree(folder, ignore_errors=True)

    module.extracted_archive = extracted_archive
