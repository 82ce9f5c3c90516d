"""`allennlp train`, with short errors and an early look at the data."""

import json
import logging
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from allennlp.commands import Subcommand, train
from allennlp.common.params import parse_overrides
from more_itertools import consume

from mhqa_plugin.commands.common import with_short_errors
from mhqa_plugin.commands.loading import read_config
from mhqa_plugin.commands.outputs import OutputFolder, declare, guard_outputs
from mhqa_plugin.errors import InputError
from mhqa_plugin.records.datasets import DATASETS
from mhqa_plugin.records.reading import read_questions, require_labels
from mhqa_plugin.storage.runs import check_replaceable, set_aside
from mhqa_plugin.storage.sources import STANDARD_INPUT, resolve

logger = logging.getLogger(__name__)


@Subcommand.register("train", exist_ok=True)
class Train(train.Train):
    def add_subparser(self, parser: Any) -> ArgumentParser:
        subparser = super().add_subparser(parser)
        subparser.add_argument("--seed", type=int, help="set every seed of the run")
        declare(subparser, "serialization_dir", OutputFolder)
        subparser.set_defaults(func=with_short_errors(_train))
        return subparser


def check_folder_name(name: str) -> None:
    if set(name) & set("*?["):
        raise InputError("AllenNLP cannot find its files in a folder whose name has *, ? or [.")


def _train(args: Namespace) -> None:
    config = read_config(args.param_path, args.overrides).as_dict(quiet=True)
    if args.seed is not None:
        args.overrides = _with_seed(args.overrides, config, args.seed)
    elif config.get("data_loader", {}).get("seed") not in (None, config.get("random_seed")):
        logger.warning("data_loader.seed is not random_seed. --seed sets all the seeds at once.")
    if config.get("trainer", {}).get("num_epochs", 1) < 1:
        raise InputError("trainer.num_epochs must be at least 1.")
    guard_outputs(args, config)
    check_folder_name(args.serialization_dir)
    if config.get("data_loader", {}).get("type") == "mhqa":
        _check_data(config, args.force and Path(args.serialization_dir).exists())
    with ExitStack() as stack:
        if args.force and any((folder := Path(args.serialization_dir)).glob("*")):
            check_replaceable(config, folder, args.param_path)
            stack.enter_context(set_aside(folder))
        train.train_model_from_args(args)


def _with_seed(overrides: str, config: dict[str, Any], seed: int) -> str:
    given = parse_overrides(overrides)
    given |= dict.fromkeys(("random_seed", "numpy_seed", "pytorch_seed"), seed)
    if config.get("data_loader", {}).get("type") == "mhqa":
        given = {key: value for key, value in given.items() if not key.startswith("data_loader.")}
        given["data_loader"] = config["data_loader"] | {"seed": seed}
    return json.dumps(given)


def _check_data(config: dict[str, Any], replaces_a_run: bool) -> None:
    paths = {part: config.get(f"{part}_data_path") for part in ("train", "validation", "test")}
    reader = config.get("dataset_reader", {})
    for path in filter(None, paths.values()):
        resolve(path)
        # The loader would find a bad record only after --force, or inside a worker process.
        if (replaces_a_run or "distributed" in config) and path != STANDARD_INPUT:
            dataset = reader.get("type") if reader.get("type") in DATASETS else None
            skips = reader.get("skip_bad_records")
            needs_context = not (reader.get("retriever") or config["data_loader"].get("corpus"))
            questions = read_questions(path, dataset, skips, require_labels, needs_context)
            consume(questions, reader.get("max_instances"))
