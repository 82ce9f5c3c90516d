"""Finds a misspelt setting, which jsonnet would take as a new field that nothing reads."""

import json
import os
import re
from difflib import get_close_matches
from pathlib import Path

from _jsonnet import evaluate_snippet
from allennlp.common.checks import ConfigurationError
from allennlp.common.params import _environment_variables

from mhqa_plugin.commands.init import templates


def _evaluated(path: str, expression: str) -> str:
    source = f"local config = import {json.dumps(os.path.abspath(path))}; {expression}"
    return evaluate_snippet("", source, ext_vars=_environment_variables())


def check_settings(path: str) -> None:
    """A config may have settings of its own, and unused ones that resemble none of ours."""
    if Path(path).suffix != ".jsonnet" or not os.path.isfile(path):
        return
    texts = (file.read_text("utf-8") for file in templates().glob("training_configs/**/*sonnet"))
    known = {name for text in texts for name in re.findall(r"(\w+)::", text)}
    hidden = _evaluated(path, "std.setDiff(std.objectFieldsAll(config), std.objectFields(config))")
    for name in sorted(set(json.loads(hidden)) - known):
        if near := get_close_matches(name, known, 1, cutoff=0.8):
            try:
                _evaluated(path, f"config + {{ {json.dumps(name)}:: error 'It is read.' }}")
            except RuntimeError:
                continue
            raise ConfigurationError(f"Nothing reads the setting {name}. Did you mean {near[0]}?")
