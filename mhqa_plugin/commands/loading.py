"""Opens the configs and archives that a command names, with short errors."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from allennlp.common import Params
from allennlp.common.checks import ConfigurationError, check_for_gpu
from allennlp.common.params import parse_overrides, with_overrides
from allennlp.data import DatasetReader

from mhqa_plugin.api import NOT_OVER_A_CORPUS, load, with_switches, without_pruning
from mhqa_plugin.commands.common import add_ignore_options, ignore_options
from mhqa_plugin.commands.outputs import guard_outputs
from mhqa_plugin.commands.settings import check_settings
from mhqa_plugin.corpus.documents.listing import require_sources
from mhqa_plugin.dataset_readers import QuestionReader
from mhqa_plugin.errors import InputError
from mhqa_plugin.modules.device import chosen_device
from mhqa_plugin.predictors import QuestionPredictor
from mhqa_plugin.storage.loading import is_saved_folder, stored_config
from mhqa_plugin.storage.location import resolved_once


def is_config(path: str) -> bool:
    return Path(path).suffix in (".jsonnet", ".json")


def read_config(path: str, overrides: str) -> Params:
    try:
        config = Params.from_file(path, overrides)
        check_settings(path)
        return config
    except (RuntimeError, ValueError) as error:  # From jsonnet, or an override of an unknown key.
        raise ConfigurationError(f"{path} with its overrides is not valid: {error}") from error


def reader_of_config(path: str, overrides: str, training: bool = False) -> QuestionReader:
    config = read_config(path, overrides)
    separate = not training and "validation_dataset_reader" in config
    reader = DatasetReader.from_params(config.pop(f"{'validation_' * separate}dataset_reader"))
    if not isinstance(reader, QuestionReader) or not reader.builds_graphs:
        raise ConfigurationError(f"{path} is not the config of a multi-hop answering model.")
    return reader


def archived_config(args: Namespace, cuda_device: int) -> dict[str, Any]:
    """An archive's own config, after a quick check of all that `load_archive` will be given."""
    check_for_gpu(chosen_device(cuda_device))
    require_sources(getattr(args, "corpus", None) or ())
    option = "archive_file" if hasattr(args, "archive_file") else "archive"
    setattr(args, option, resolved_once(getattr(args, option)))
    config = stored_config(getattr(args, option))
    try:
        overridden = with_overrides(config, parse_overrides(args.overrides))
    except (RuntimeError, ValueError) as error:
        raise ConfigurationError(f"The overrides are not valid: {error}") from error
    guard_outputs(args, overridden)
    return config


def add_int8_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--int8", action="store_true", help="run the encoder in 8 bits, which is faster on a CPU"
    )


def add_switches(parser: ArgumentParser) -> None:
    add_int8_option(parser)
    parser.add_argument(
        "--always-answer", action="store_true", help='give the best guess in place of "no answer"'
    )
    parser.add_argument(
        "--no-pruning", action="store_true", help="have a ready model read whole paragraphs"
    )


def switched_overrides(args: Namespace) -> str:
    archive, overrides = getattr(args, "archive_file", None) or args.archive, args.overrides
    if getattr(args, "no_pruning", False):
        overrides = without_pruning(overrides, stored_config(archive))
    return with_switches(
        overrides,
        int8=args.int8,
        always_answer=getattr(args, "always_answer", False),
        compiled=is_saved_folder(archive),
    )


def add_corpus_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--corpus",
        action="append",
        help="a folder, file or index to retrieve from, in place of each record's own paragraphs",
    )
    add_ignore_options(parser)


def apply_corpus(args: Namespace, config: dict[str, Any]) -> None:
    """Adds `--corpus` to the overrides. A retriever that they or the archive name is kept."""
    if not hasattr(args, "corpus") or not (args.corpus or ignore_options(args)):
        return
    given = parse_overrides(args.overrides)
    config = with_overrides(config, given)
    for block in {"dataset_reader", "validation_dataset_reader"} & config.keys():
        if str(config[block].get("type")).startswith("wikihop"):
            raise InputError(NOT_OVER_A_CORPUS)
        given = {key: value for key, value in given.items() if key.partition(".")[0] != block}
        retriever = config[block].get("retriever") or {}
        retriever = {"type": retriever} if isinstance(retriever, str) else retriever
        if not (corpus := args.corpus or retriever.get("corpus")):
            raise InputError("--exclude and --no-ignore are for a corpus. Give --corpus.")
        given[block] = config[block] | {
            "retriever": retriever | {"corpus": corpus} | ignore_options(args)
        }
    args.overrides = json.dumps(given)


def add_model_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--cuda-device", type=int, help="a GPU's id, or -1; by default a GPU that works"
    )
    parser.add_argument("--overrides", default="", help="JSON that overrides the config")
    add_switches(parser)


def load_predictor(args: Namespace) -> QuestionPredictor:
    device = -1 if args.int8 and args.cuda_device is None else chosen_device(args.cuda_device)
    apply_corpus(args, archived_config(args, device))
    return load(args.archive, device, switched_overrides(args)).predictor
