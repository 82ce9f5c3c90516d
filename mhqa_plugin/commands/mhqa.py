"""`allennlp mhqa`. Each of its commands is a module with a docstring, `configure` and `run`."""

import ast
import gc
import logging
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Container
from contextlib import redirect_stdout
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from mhqa_plugin.commands.common import quieten_logs, with_short_errors
from mhqa_plugin.compat.hooks import start_lean

SUMMARY = "Multi-hop question answering: ask, set up, inspect, explain and score."
# People wait for these, which need no model or only answer with one.
_QUICK: tuple[str, ...] = ("ask", "search", "serve", "mcp", "index", "passages", "cache", "models")
_QUICK += ("score", "compare", "export", "merge")
COMMANDS = (*_QUICK, "check", "save", "init", "inspect", "explain", "sweep", "analyze")
COMMANDS += ("fit-selector", "fit-retriever", "queries")


def has_other_plugins(arguments: list[str]) -> bool:
    files = filter(Path.is_file, (Path(".allennlp_plugins"), Path.home() / ".allennlp" / "plugins"))
    named = {name for path in files for name in path.read_bytes().split()} - {b"mhqa_plugin"}
    installed = any(map(find_spec, ("allennlp_semparse", "allennlp_server")))
    return bool(named) or installed or any(argument.startswith("--inc") for argument in arguments)


def add_commands(parser: ArgumentParser, imported: Container[str]) -> None:
    """The others are only listed."""
    commands = parser.add_subparsers(title="Commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        path = Path(__file__).with_name(f"{name.replace('-', '_')}.py")
        summary = ast.get_docstring(ast.parse(path.read_text("utf-8").partition("\n")[0]))
        command = commands.add_parser(name, description=summary, help=summary)
        if name in imported:
            (module := import_module(f"{__package__}.{path.stem}")).configure(command)
            command.add_argument(
                "--include-package", action="append", default=[], help="another package to import"
            )
            command.set_defaults(func=_run, run=module.run)


@with_short_errors
def _run(args: Namespace) -> None:
    quieten_logs()
    args.run(args)


def main(arguments: list[str]) -> None:
    level = "DEBUG" if os.environ.get("ALLENNLP_DEBUG") else os.environ.get("ALLENNLP_LOG_LEVEL")
    logging.basicConfig(
        format="%(asctime)s - %(levelname)s - %(name)s - %(message)s",
        level=logging.getLevelNamesMapping().get(level or "", logging.WARNING),
    )
    name = arguments[:1]
    if is_quick := set(name) <= set(_QUICK) and not has_other_plugins(arguments):
        start_lean()
    # Imports make a million objects that all stay, and each collection would walk them.
    gc.disable()
    add_commands(parser := ArgumentParser("allennlp mhqa", description=SUMMARY), name)
    gc.freeze()
    gc.enable()
    args = parser.parse_args(arguments)
    if not is_quick:
        from allennlp.common import plugins, util

        util.install_sigterm_handler()
        with redirect_stdout(sys.stderr):  # Standard output may be a protocol's, or JSON.
            plugins.import_plugins()
            for package in args.include_package:
                util.import_module_and_submodules(package)
    args.func(args)
