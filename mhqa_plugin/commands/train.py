"""`allennlp train`, with short errors, and a seed."""

import json
import logging
from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from allennlp.commands import Subcommand, train
from allennlp.common.params import parse_overrides
from torch.multiprocessing import ProcessRaisedException

from mhqa_plugin.commands.common import with_short_errors
from mhqa_plugin.commands.loading import read_config
from mhqa_plugin.commands.outputs import OutputFolder, declare, guard_outputs
from mhqa_plugin.errors import InputError
from mhqa_plugin.storage.members import Config
from mhqa_plugin.storage.runs import replacing_run
from mhqa_plugin.storage.sources import resolve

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
        seeds, given = seeded(config, args.seed), parse_overrides(args.overrides)
        others = {key: value for key, value in given.items() if key.partition(".")[0] not in seeds}
        args.overrides = json.dumps(others | seeds)
    elif config.get("data_loader", {}).get("seed") not in (None, config.get("random_seed")):
        logger.warning("data_loader.seed is not random_seed. --seed sets all the seeds at once.")
    if config.get("trainer", {}).get("num_epochs", 1) < 1:
        raise InputError("trainer.num_epochs must be at least 1.")
    guard_outputs(args, config)
    check_folder_name(args.serialization_dir)
    if config.get("data_loader", {}).get("type") == "mhqa":
        resolve([path for key, path in config.items() if key.endswith("_data_path") and path])
    folder = Path(args.serialization_dir)
    with replacing_run(folder, config, args.param_path) if args.force else nullcontext():
        try:
            train.train_model_from_args(args)
        except ProcessRaisedException as error:  # A worker's error arrives as its traceback.
            kind, _, message = str(error).rstrip().rpartition("\n")[2].partition(": ")
            raise InputError(message) if kind.startswith("mhqa_plugin.") else error from None


def seeded(config: Config, seed: int) -> Config:
    """The parts of a config that hold its seeds."""
    loader = config.get("data_loader", {})
    own = {"data_loader": loader | {"seed": seed}} if loader.get("type") == "mhqa" else {}
    return dict.fromkeys(("random_seed", "numpy_seed", "pytorch_seed"), seed) | own
