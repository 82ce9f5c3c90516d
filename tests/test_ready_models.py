"""The real ready models give their recorded answers. `make test-ready` runs this.

After a model is rebuilt, `python -m tests.test_ready_models` records them anew.
"""

import json
import re
from pathlib import Path

import pytest

from mhqa_plugin import load
from mhqa_plugin.retrieval.encoders import MODELS
from mhqa_plugin.storage.location import locate, ready_models
from mhqa_plugin.storage.weights import CheckpointUnavailable, PinnedCheckpoint
from tests.disk import write_files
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
        for folder in (locate(name), MODELS / "embedder", MODELS / "cross_encoder"):
            PinnedCheckpoint.of_folder(folder).fetch()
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


def test_look_alikes_are_told_apart(tmp_path):
    fetch("mhqa:base")
    rules = "---\nstatus: {}\n---\n# Berths\n\n## Fees\n\n{}".format
    files = {
        "berths.md": rules("current", "Visitors pay 18 crowns for each night."),
        "berths-2029.md": rules("superseded", "The nightly berth fee is 11 crowns."),
        "oslo/yard.md": "# Yard\n\nThe yard closes at 17:00.",
        "bergen/yard.md": "# Yard\n\nThe yard closes at 19:30.",
    }
    asker = load().over(write_files(tmp_path, files))
    answer = asker.ask("What is the nightly berth fee?")
    assert (answer.text, [own["answer"] for own in answer.alternatives]) == (
        "18 crowns",
        ["11 crowns"],
    )
    assert asker.ask("When does the Bergen yard close?").text == "19:30"
    assert asker.ask("When does the Oslo yard clsoe?").text == "17:00"


if __name__ == "__main__":
    recorded = {case: answers(case) for case in CASES}
    RECORDED.write_text(json.dumps(recorded).replace("}, {", "},\n{") + "\n")
