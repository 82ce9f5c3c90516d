"""docs/api.md and docs/commands.md say what is public. The code has just that."""

import argparse
import dataclasses
import inspect
import pkgutil
import re
from functools import reduce
from importlib import import_module

from allennlp.commands import Subcommand, evaluate, predict, train
from more_itertools import map_reduce

import mhqa_plugin
from tests.helpers import ROOT
from tests.releases import surface


def rows(page, heading=""):
    """The cells of each table row whose first holds code or a group's name."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    text = text.partition(f"## {heading}\n")[2].partition("\n## ")[0] if heading else text
    found = [line.strip("|").split("|") for line in text.splitlines() if re.match(r"\| [`*]", line)]
    return [[cell.strip() for cell in row] for row in found if "allennlp ..." not in row[0]]


def code(cell):
    return re.findall(r"`([^`]+)`", cell)


def test_the_calls_and_records_have_their_listed_arguments_and_fields():
    listed = {}
    for first, second in rows("api.md", "Asking"):
        name, is_call, arguments = code(first)[0].partition("(")
        listed[name] = value = reduce(getattr, name.split("."), mhqa_plugin)
        if is_call:
            parameters = [p for p in inspect.signature(value).parameters if p != "self"]
            assert re.findall(r"\w+", arguments) == parameters
        else:
            assert code(second) == [field.name for field in dataclasses.fields(value)]
    assert {name.partition(".")[0] for name in listed} == set(mhqa_plugin.__all__)


def test_the_listed_names_import_and_are_all_that_a_package_exports():
    listed = {code(module)[0]: set(code(names)) for module, names in rows("api.md", "Extending")}
    for module, names in listed.items():
        assert all(hasattr(import_module(module), name) for name in names)
    inner = pkgutil.walk_packages(mhqa_plugin.__path__, "mhqa_plugin.")
    for name in ("mhqa_plugin", *(module.name for module in inner if module.ispkg)):
        assert set(getattr(import_module(name), "__all__", ())) == listed.get(name, set())


def test_the_manual_imports_only_what_is_public():
    listed = {code(module)[0]: set(code(names)) for module, names in rows("api.md", "Extending")}
    manual = "\n".join(p.read_text("utf-8") for p in (ROOT / "README.md", *ROOT.glob("docs/*.md")))
    imports = re.findall(r"^from (mhqa_plugin\S*) import (.*)", manual, re.MULTILINE)
    assert len(imports) > 5
    for module, names in imports:
        assert set(names.split(", ")) <= listed[module]


def test_the_registered_names_are_listed():
    found = map_reduce(
        map(str.split, surface.registered_names()), lambda e: e[0], lambda e: e[1], set
    )
    del found["Subcommand"]
    assert {
        code(k)[0]: set(code(names)) for k, names in rows("api.md", "Registered names")
    } == found


def _parser(subcommand):
    return subcommand.add_subparser(argparse.ArgumentParser().add_subparsers())


def _flags(parser):
    flags = {flag for action in parser._actions for flag in action.option_strings}
    return flags - {"-h", "--help", "--include-package"}


def test_the_commands_and_their_flags_are_listed():
    upstream = {"train": train.Train, "predict": predict.Predict, "evaluate": evaluate.Evaluate}
    found = {name: _flags(_parser(Subcommand.by_name(name)())) for name in upstream}
    (commands,) = _parser(Subcommand.by_name("mhqa")())._subparsers._group_actions
    found |= {f"mhqa {name}": _flags(parser) for name, parser in commands.choices.items()}
    groups, listed = {}, {}
    for first, cell, _ in rows("commands.md"):
        flags = set(code(cell)).union(*(groups[name] for name in re.findall(r"\*\w+\*", cell)))
        if first.startswith("*"):
            groups[first] = flags
            continue
        name = re.match(r"[a-z -]+(?= )", code(first)[0])[0]
        listed[name] = flags | (
            _flags(_parser(upstream[name]())) if "AllenNLP's" in cell else set()
        )
    assert listed == found
