"""`allennlp train`, with short errors and an early look at the data paths."""

from argparse import ArgumentParser, Namespace
from typing import Any

from allennlp.commands import Subcommand, train

from mhqa_plugin.commands.common import read_config, with_short_errors
from mhqa_plugin.corpus.sources import resolve


@Subcommand.register("train", exist_ok=True)
class Train(train.Train):
    def add_subparser(self, parser: Any) -> ArgumentParser:
        subparser = super().add_subparser(parser)
        subparser.set_defaults(func=with_short_errors(_train))
        return subparser


def _train(args: Namespace) -> None:
    config = read_config(args.param_path, args.overrides).as_dict(quiet=True)
    if config.get("data_loader", {}).get("type") == "mhqa":
        # Before the run folder is made, or emptied by --force.
        for part in ("train", "validation", "test"):
            resolve(config.get(f"{part}_data_path") or [])
    train.train_model_from_args(args)
