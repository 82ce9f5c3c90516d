"""The one guard of every command's outputs.

A command gives each output's argument one of the types below. All its other arguments count as
inputs, and `guard_outputs` runs before the command does.
"""

import os
import re
import tarfile
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from more_itertools import always_iterable, collapse

from mhqa_plugin.corpus.documents.formats.records import is_passage_record
from mhqa_plugin.corpus.documents.ignoring import IGNORE_FILES, IgnoreOptions
from mhqa_plugin.corpus.documents.listing import is_index, would_take_in
from mhqa_plugin.corpus.files import file_values
from mhqa_plugin.corpus.index.file_states import digest_of
from mhqa_plugin.corpus.index.index import Index
from mhqa_plugin.errors import InputError
from mhqa_plugin.records.datasets import single_records
from mhqa_plugin.records.layouts import QUESTION_KEYS
from mhqa_plugin.storage.atomic import is_stream
from mhqa_plugin.storage.cache import cache_root
from mhqa_plugin.storage.members import is_model_part, paths_in
from mhqa_plugin.storage.sources import STANDARD_INPUT, local_files

_RECORDS_TRIED = 20
_KEY = f"(?:{'|'.join(QUESTION_KEYS)})"
# As a key of JSON, or in a table's first line.
_NAMES_QUESTION = re.compile(
    rf'(?is:[\s\ufeff]*[\[{{].*?[{{,]\s*"?{_KEY}"?\s*:)|(?im:\ufeff?(?:.*[,;\t])?"?{_KEY}"?\s*(?:[,;\t]|$))'
)


class Output(str):
    """A path that a command writes."""


class OutputFile(Output):
    """It is replaced as a whole."""


class RecordsFile(OutputFile):
    """It gets records. Its command must tell an earlier output of its own from other records."""


class OutputFolder(Output):
    """Its command replaces only what it knows for its own."""


def declare(parser: ArgumentParser, dest: str, kind: Callable[[str], Any]) -> None:
    """Gives one of AllenNLP's own arguments its type."""
    (action,) = (action for action in parser._actions if action.dest == dest)
    action.type = kind


def holds_records(path: str | Path) -> bool:
    """Whether a file opens with questions or passages, even as CSV or with a slip of the hand."""
    is_parsed = False
    with suppress(InputError), closing(file_values("", os.fspath(path))) as values:
        for record in islice((r for v in values for r in single_records(v)), _RECORDS_TRIED):
            is_question = isinstance(record, Mapping) and record.keys() & QUESTION_KEYS
            if is_question or is_passage_record(record):
                return True
            is_parsed = is_parsed or isinstance(record, Mapping)
    with suppress(OSError), open(path, "rb") as stream:
        opening = stream.read(2**16).decode(errors="ignore").replace("\0", "")
        return not is_parsed and bool(_NAMES_QUESTION.match(opening))
    return False


def _is_archive(path: Path) -> bool:
    with suppress(tarfile.TarError, OSError, EOFError), tarfile.open(path, "r:gz") as archive:
        return any(member.name == "config.json" for member in islice(archive, 5))
    return False


def _corpora(args: Namespace, config: Any) -> Iterator[tuple[str, IgnoreOptions]]:
    options = IgnoreOptions(getattr(args, "exclude", None) or (), getattr(args, "ignore", True))
    for source in getattr(args, "sources", None) or getattr(args, "corpus", None) or ():
        yield source, options
    for block in config.values():
        holder = block.get("retriever", block) if isinstance(block, dict) else None
        if isinstance(holder, dict):
            exclude = options.exclude or tuple(always_iterable(holder.get("exclude")))
            own = IgnoreOptions(exclude, options.ignore and holder.get("ignore", True))
            yield from ((source, own) for source in always_iterable(holder.get("corpus")))


def _is_input(output: Output, inputs: list[str]) -> bool:
    # Standard input may be a file that the shell has redirected.
    names = ("/dev/stdin" if name == STANDARD_INPUT else name for name in inputs)
    paths = (path for name in names for path in (os.path.expanduser(name), *local_files(name)))
    return any(os.path.exists(path) and os.path.samefile(output, path) for path in paths)


def _is_indexed(path: Path, index: Index) -> bool:
    digests = {digest_of(path, is_strict) for is_strict in (False, True)}
    return any(state.passages and state.digest in digests for state in index.files.values())


def _objection(output: Output, inputs: list[str], corpora: list[tuple[str, IgnoreOptions]]) -> str:
    place, is_folder = Path(output).expanduser().resolve(), isinstance(output, OutputFolder)
    if place.exists() and place.is_dir() != is_folder:
        return "is a folder" if place.is_dir() else "is a file"
    if any(map(is_index, place.parents)):
        return "lies in an index"
    if place.is_relative_to(cache_root().resolve()):
        return "lies in the cache"
    for source, options in corpora:
        if would_take_in(source, place, is_folder, options):
            return f"lies among the documents of {source}, and would be read as one"
        if place.is_file() and is_index(source) and _is_indexed(place, Index(source)):
            return f"is a document of {source}"
    if os.path.exists(output) and _is_input(output, inputs):
        return "is also an input"
    if is_model_part(place) or (place.is_file() and _is_archive(place)):
        return "is a model, or part of one"
    if place.is_file() and place.name in IGNORE_FILES:
        return "is an ignore file"
    if place.is_file() and not isinstance(output, RecordsFile) and holds_records(place):
        return "holds records or passages"
    return ""


def guard_outputs(args: Namespace, config: dict[str, Any] | None = None) -> None:
    """A command that reads a config calls this again with it, since that names further inputs."""
    values = [value for value in collapse(vars(args).values()) if isinstance(value, str | Path)]
    outputs = [value for value in values if isinstance(value, Output) and not is_stream(value)]
    given = [os.fspath(value) for value in values if not isinstance(value, Output)]
    parts = [part for value in given for part in re.split(r'[,"]', value)]  # Of a list, or JSON.
    inputs = [*filter(None, {*given, *parts}), *paths_in(config)]
    # An index may lie among its documents: a walk passes over it.
    corpora = [] if getattr(args, "writes_index", False) else list(_corpora(args, config or {}))
    for output in outputs:
        if why := _objection(output, inputs, corpora):
            raise InputError(f"{output} {why}. Name another place for the output.")
    if len({Path(output).resolve() for output in outputs}) < len(outputs):
        raise InputError("Two outputs name the same file.")
