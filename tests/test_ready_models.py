"""The real ready models give their recorded answers. `make test-ready` runs this.

After a model is rebuilt, `python -m tests.test_ready_models` records them anew.
"""

import json
import re
from pathlib import Path

import pytest

from mhqa_plugin.stored.location import locate, ready_models
from mhqa_plugin.stored.pinned import CheckpointUnavailable, PinnedCheckpoint
from tests.helpers import DATA, ROOT, assert_close, predict, succeed

RECORDED = Path(__file__).with_name("ready_answers.json")
KEYS = ("id", "answer", "best_guess", "confidence", "supporting_facts")

pytestmark = pytest.mark.downloads


def answers(name):
    lines = predict(name, DATA / "hotpot_dev.json")
    lines += predict(name, DATA / "folder_questions.jsonl", "--corpus", DATA.parent / "documents")
    return [{key: line[key] for key in KEYS} for line in lines]


def fetch(name):
    try:
        PinnedCheckpoint.of_folder(locate(name)).fetch()
    except CheckpointUnavailable as error:
        pytest.skip(f"{name} was NOT checked, since the hub refused its checkpoint: {error}")


@pytest.mark.parametrize("name", ["mhqa:base", "mhqa:tiny"])
def test_recorded_answers(name):
    fetch(name)
    assert_close(answers(name), json.loads(RECORDED.read_bytes())[name], 1e-3)


def test_the_readme_shows_the_real_output(monkeypatch):
    fetch("mhqa:base")
    monkeypatch.chdir(ROOT)
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    found = re.search(r'mhqa ask (\S+) "(.*?)"\n```\s*```text\n(.*?)```', readme, re.DOTALL)
    folder, question, shown = found.groups()
    assert succeed("mhqa", "ask", folder, question).out.strip() == shown.strip()


if __name__ == "__main__":
    recorded = {name: answers(name) for name in ready_models()}
    RECORDED.write_text(json.dumps(recorded).replace("}, {", "},\n{") + "\n")
