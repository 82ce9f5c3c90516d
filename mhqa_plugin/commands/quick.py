"""Starts the commands that people wait for, without loading all of AllenNLP and of us."""

import gc
import logging
import os
from argparse import ArgumentParser
from importlib import import_module

from mhqa_plugin.commands.common import configure_command, run_command


def run_quickly(name: str, arguments: list[str]) -> None:
    level = "DEBUG" if os.environ.get("ALLENNLP_DEBUG") else os.environ.get("ALLENNLP_LOG_LEVEL")
    logging.basicConfig(
        format="%(asctime)s - %(levelname)s - %(name)s - %(message)s",
        level=logging.getLevelNamesMapping().get(level or "", logging.WARNING),
    )
    # Imports make a million objects that all stay, and each collection would walk them.
    gc.disable()
    module = import_module(f"{__package__}.{name}")
    gc.freeze()
    gc.enable()
    parser = ArgumentParser(f"allennlp mhqa {name}", description=module.__doc__)
    configure_command(parser, module)
    run_command(parser.parse_args(arguments))
