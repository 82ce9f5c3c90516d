"""A command loads only what it uses. `python -m tests.commands.test_start` stores the help."""

import json
import os
import subprocess
import sys
from unittest import mock

from mhqa_plugin.__main__ import HELP
from mhqa_plugin.commands.mhqa import COMMANDS
from tests.helpers import DATA, ROOT, assert_close, succeed, write_lines

DOCS = ROOT / "fixtures" / "documents"


def started(*args):
    """What a process of its own prints, and the modules that it imports."""
    command = [sys.executable, "-X", "importtime", "-m", "mhqa_plugin", *map(str, args)]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    return result.stdout, {line.split("|")[-1].strip() for line in result.stderr.splitlines()}


@mock.patch.dict(os.environ, COLUMNS="100")
@mock.patch("mhqa_plugin.commands.mhqa.has_other_plugins", lambda _: True)
def real_help():
    return succeed("--help").out


def test_help_needs_no_torch_and_the_stored_one_is_real():
    printed, modules = started("--help")
    assert printed.split() == real_help().split()
    listed, more = started("mhqa", "--help")
    assert set(COMMANDS) < set(listed.split())
    assert "torch" not in modules | more


def test_scoring_and_indexing_need_no_torch(tmp_path):
    answers = write_lines(tmp_path / "answers", [{"id": "leave", "answer": "Ingrid Solvang"}])
    for args in (
        ["score", answers, DATA / "folder_questions.jsonl"],
        ["index", DOCS, "-o", tmp_path / "index", "--no-vectors"],
    ):
        printed, modules = started("mhqa", *args)
        assert printed
        assert not modules & {"torch", "allennlp"}


def test_asking_gives_the_same_line_without_the_slow_libraries(archive, tmp_path):
    succeed("mhqa", "save", archive("multi_hop"), "-o", tmp_path)
    args = ["mhqa", "ask", DOCS, "Who leads the Hull Team?", "--json", "--model", tmp_path]
    expected = json.loads(succeed(*args).out)
    printed, modules = started(*args)
    assert_close(json.loads(printed), expected)
    slow = {"transformers", "spacy", "sympy", "torch._dynamo", "cached_path", "onnx", "fastapi"}
    assert modules & slow == set()


def test_a_quick_start_still_takes_every_kind_of_archive():
    model = ROOT / "tests/releases/format_1/hotpot_cascade.tar.gz"
    args = ["mhqa", "ask", DOCS, "Who leads the Hull Team?", "--json", "--model", model]
    assert_close(json.loads(started(*args)[0]), json.loads(succeed(*args).out))


if __name__ == "__main__":
    HELP.write_text(real_help())
