"""Registers `mhqa`, and has AllenNLP's smaller commands take our configs or say what they need."""

import json
import os
from argparse import REMAINDER, ArgumentParser, Namespace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from allennlp.commands import Subcommand, build_vocab, find_learning_rate, print_results
from allennlp.commands.train import TrainModel
from allennlp.common.util import prepare_environment
from allennlp.training import util

from mhqa_plugin.commands import mhqa
from mhqa_plugin.commands.common import Command, with_short_errors
from mhqa_plugin.commands.loading import read_config
from mhqa_plugin.commands.outputs import Output, OutputFile, OutputFolder, declare, guard_outputs
from mhqa_plugin.errors import InputError


@Subcommand.register("mhqa")
class Mhqa(Subcommand):
    def add_subparser(self, parser: Any) -> ArgumentParser:
        subparser = parser.add_parser(self.name, description=mhqa.SUMMARY, help=mhqa.SUMMARY)
        mhqa.add_commands(subparser, mhqa.COMMANDS)
        return subparser


def _run_as(name: str, command: Command | None = None, **outputs: type[Output]) -> None:
    """Keeps a command's flags, and gives it short errors and guarded `outputs`."""
    base: Any = Subcommand.by_name(name)

    @Subcommand.register(name, exist_ok=True)
    class Guarded(base):
        def add_subparser(self, parser: Any) -> ArgumentParser:
            subparser = super().add_subparser(parser)
            for dest, kind in outputs.items():
                declare(subparser, dest, kind)
            subparser.set_defaults(func=with_short_errors(command or subparser.get_default("func")))
            return subparser


def _refuse(name: str, reason: str) -> None:
    def refuse(_: Namespace) -> None:
        raise InputError(reason)

    @Subcommand.register(name, exist_ok=True)
    class Refusal(Subcommand):
        requires_plugins = False

        def add_subparser(self, parser: Any) -> ArgumentParser:
            # With no mark for flags, it takes any arguments.
            subparser = parser.add_parser(name, help=reason, prefix_chars="\0", add_help=False)
            subparser.add_argument("arguments", nargs=REMAINDER)
            subparser.set_defaults(func=with_short_errors(refuse))
            return subparser


def _find_learning_rate(args: Namespace) -> None:
    if find_spec("matplotlib") is None:
        raise InputError("find-lr draws a plot, and needs matplotlib: pip install matplotlib")
    config, folder = read_config(args.param_path, args.overrides), args.serialization_dir
    guard_outputs(args, config.params)
    if config.get("trainer", {}).get("type", None) != "mhqa":
        find_learning_rate.find_learning_rate_from_args(args)
        return
    util.create_serialization_dir(config, folder, recover=False, force=args.force)
    prepare_environment(config)
    for key in ("distributed", "include_in_archive", "evaluation", "validation_data_path"):
        config.pop(key, None)
    config["trainer"]["callbacks"] = []
    trainer = TrainModel.from_params(config, serialization_dir=folder, local_rank=0).trainer
    rates, losses = find_learning_rate.search_learning_rate(
        trainer, args.start_lr, args.end_lr, args.num_batches, args.linear, args.stopping_factor
    )
    smooth = find_learning_rate._smooth(losses, 0.98)
    find_learning_rate._save_plot(rates, smooth, str(Path(folder, "lr-losses.png")))


def _build_vocabulary(args: Namespace) -> None:
    guard_outputs(args, read_config(args.param_path, args.overrides).params)
    if os.path.exists(args.output_path) and not args.force:
        raise InputError(f"{args.output_path} already exists. Use --force to replace it.")
    build_vocab.build_vocab_from_args(args)


def _print_results(args: Namespace) -> None:
    """Without `--keys`, all that the runs have."""
    files = sorted(Path(args.path).rglob(args.metrics_filename))
    if not (args.keys or files):
        raise InputError(f"{args.path} holds no {args.metrics_filename}.")
    args.keys = args.keys or [*{key: 0 for path in files for key in json.loads(path.read_bytes())}]
    print_results.print_results_from_args(args)


_run_as("find-lr", _find_learning_rate, serialization_dir=OutputFolder)
_run_as("build-vocab", _build_vocabulary, output_path=OutputFile)
_run_as("print-results", _print_results)
for _name in ("cached-path", "count-instances", "diff"):
    _run_as(_name)
_refuse("push-to-hf", "Use `allennlp mhqa save MODEL -o FOLDER`, then `hf upload REPO FOLDER`.")
if find_spec("checklist") is None:
    _refuse(
        "checklist", "This needs the checklist library, and suits none of mhqa-plugin's models."
    )
