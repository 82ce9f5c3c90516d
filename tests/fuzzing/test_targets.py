from random import Random

import pytest

from tests.corpus.documents.files import passages_of
from tests.fuzzing.targets import SEEDS, TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_seeded_changes_break_no_rule(name):
    random = Random(0)
    for _ in range(150):
        data = bytearray(random.choice(SEEDS[name]).encode())
        for _ in range(random.randrange(3)):
            data[random.randrange(len(data))] = random.randrange(256)
        TARGETS[name](bytes(data))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "1. It is\va mill."),
        ("a.html", "<ol><li>It is&#11;a mill.</li>\x1b</ol>"),
        ("a.md", "1. It is a mill.\n\n<!-- never closed"),
        ("a.jsonl", '{"text": "1. It is a mill.", "text_with_links": 3}'),
    ],
)
def test_findings(name, text, tmp_path):
    (tmp_path / name).write_text(text)
    assert [passage.text for passage in passages_of(tmp_path / name)] == ["1. It is a mill."]


@pytest.mark.parametrize("data", [b"\2<!-- never closed", b"\0a^[note\n]"])
def test_findings_of_the_rules(data):
    TARGETS["passages"](data)
