"""The real ready models give their recorded answers. `make test-ready` runs this.

After a model is rebuilt, `python -m tests.test_ready_models` records them anew.
"""

import json
import re
from pathlib import Path

import pytest

from mhqa_plugin.storage.location import locate, ready_models
from mhqa_plugin.storage.weights import CheckpointUnavailable, PinnedCheckpoint
from tests.helpers import DATA, ROOT, assert_close, predict, succeed

RECORDED = Path(__file__).with_name("ready_answers.json")
KEYS = ("id", "answer", "best_guess", "confidence", "supporting_facts")
CASES = [name + flag for name in ready_models() for flag in ("", " --no-pruning")]

pytestmark = pytest.mark.downloads


def answers(case):
    name, *flags = case.split()
    lines = predict(name, DATA / "hotpot_dev.json", *flags)
    corpus = ["--corpus", DATA.parent / "documents"]
    lines += predict(name, DATA / "folder_questions.jsonl", *corpus, *flags)
    return [{key: line[key] for key in KEYS} for line in lines]


def fetch(name):
    try:
        PinnedCheckpoint.of_folder(locate(name)).fetch()
    except CheckpointUnavailable as error:
        pytest.skip(f"{name} was NOT checked, since the hub refused its checkpoint: {error}")


@pytest.mark.parametrize("case", CASES)
def test_recorded_answers(case):
    fetch(case.split()[0])
    assert_close(answers(case), json.loads(RECORDED.read_bytes())[case], 1e-3)


def test_the_readme_shows_the_real_output(monkeypatch):
    fetch("mhqa:base")
    monkeypatch.chdir(ROOT)
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    found = re.search(r'mhqa ask (\S+) "(.*?)"\n```\s*```text\n(.*?)```', readme, re.DOTALL)
    folder, question, shown = found.groups()
    assert succeed("mhqa", "ask", folder, question).out.strip() == shown.strip()


if __name__ == "__main__":
    recorded = {case: answers(case) for case in CASES}
    RECORDED.write_text(json.dumps(recorded).replace("}, {", "},\n{") + "\n")
