"""Lists what a program can be written against: registered names, flags and output keys."""

import argparse

from allennlp.commands import Subcommand
from allennlp.common import Registrable


def _is_ours(value):
    return str(getattr(value, "__module__", "")).startswith("mhqa_plugin")


def registered_names():
    return sorted(
        f"{base.__name__} {name} {kind.__name__}"
        for base, names in Registrable._registry.items()
        for name, (kind, _) in names.items()
        if _is_ours(kind)
    )


def _flags(parser, command):
    positions = 0
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, child in action.choices.items():
                yield from _flags(child, f"{command} {name}")
        elif action.option_strings:
            yield from (f"{command} {flag}" for flag in action.option_strings)
        else:
            positions += 1
            yield f"{command} #{positions} {action.dest}"


def flags():
    parser = argparse.ArgumentParser()
    commands = parser.add_subparsers()
    for name in ("train", "evaluate", "predict", "mhqa"):
        Subcommand.by_name(name)().add_subparser(commands)
    return sorted(_flags(parser, "allennlp"))


def key_paths(value, prefix=""):
    """Every key of nested JSON, such as `reasoning.nodes.text`."""
    if isinstance(value, list):
        return {path for item in value for path in key_paths(item, prefix)}
    if not isinstance(value, dict):
        return set()
    nested = (key_paths(item, f"{prefix}{key}.") for key, item in value.items())
    return {prefix + key for key in value}.union(*nested)
