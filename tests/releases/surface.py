"""Lists what a program can be written against: names, arguments, registered names and flags."""

import argparse
import ast
import importlib
import inspect
import pkgutil

from allennlp.commands import Subcommand
from allennlp.common import Registrable

import mhqa_plugin


def _arguments(function):
    """As `name`, `*name`, or `name=` where it has a default."""
    stars = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    return [
        stars.get(item.kind, "") + item.name + "=" * (item.default is not item.empty)
        for item in inspect.signature(function).parameters.values()
    ]


def _is_ours(value):
    return str(getattr(value, "__module__", "")).startswith("mhqa_plugin")


def describe(value, also=()):
    """Maps "" to the arguments of a function or class, and each public member to its own.

    The members are those that we define, and those in `also` wherever they come from.
    """
    if not (_is_ours(value) and (inspect.isfunction(value) or inspect.isclass(value))):
        return {}
    owners = [owner for owner in getattr(value, "__mro__", ()) if _is_ours(owner)]
    described = {}
    if not owners or any(vars(owner).keys() & {"__init__", "__new__"} for owner in owners):
        described[""] = _arguments(value)
    own = {name for owner in owners for name in vars(owner) if name[0] != "_"}
    for name in sorted(own | {name for name in also if hasattr(value, name)}):
        member = getattr(value, name)
        is_method = inspect.isfunction(member) or inspect.ismethod(member)
        described[name] = _arguments(member) if is_method else None
    return described


def _defined_in(module):
    names = list(getattr(module, "__all__", ()))
    for statement in ast.parse(inspect.getsource(module)).body:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            names.append(statement.name)
        elif isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
            for target in getattr(statement, "targets", None) or [statement.target]:
                names += [node.id for node in ast.walk(target) if isinstance(node, ast.Name)]
    return sorted({name for name in names if name[0] != "_" and name != "logger"})


def imports():
    found = pkgutil.walk_packages(mhqa_plugin.__path__, "mhqa_plugin.")
    modules = [mhqa_plugin, *(importlib.import_module(item.name) for item in found)]
    return {
        module.__name__: {name: describe(getattr(module, name)) for name in _defined_in(module)}
        for module in modules
    }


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
