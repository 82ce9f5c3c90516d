"""`allennlp mhqa`. Each of its commands is a module with `configure` and `run`."""

from argparse import ArgumentParser
from typing import Any

from allennlp.commands import Subcommand

from mhqa_plugin.commands import (
    analyze,
    ask,
    cache,
    compare,
    explain,
    export,
    fit_retriever,
    fit_selector,
    index,
    init,
    inspect,
    merge,
    models,
    passages,
    queries,
    save,
    score,
    serve,
    sweep,
)
from mhqa_plugin.commands.common import configure_command, run_command

_COMMANDS = (
    ask,
    serve,
    index,
    passages,
    cache,
    models,
    save,
    init,
    inspect,
    explain,
    score,
    compare,
    sweep,
    analyze,
    export,
    merge,
    fit_selector,
    fit_retriever,
    queries,
)


@Subcommand.register("mhqa")
class Mhqa(Subcommand):
    def add_subparser(self, parser: Any) -> ArgumentParser:
        summary = "Multi-hop question answering: ask, set up, inspect, explain and score."
        subparser = parser.add_parser(self.name, description=summary, help=summary)
        commands = subparser.add_subparsers(title="Commands", metavar="COMMAND", required=True)
        for module in _COMMANDS:
            name = module.__name__.rpartition(".")[2].replace("_", "-")
            command = commands.add_parser(name, description=module.__doc__, help=module.__doc__)
            configure_command(command, module)
        subparser.set_defaults(func=run_command)
        return subparser
