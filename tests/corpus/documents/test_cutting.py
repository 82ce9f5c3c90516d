import re
from random import Random

import pytest

from mhqa_plugin.corpus.documents.cutting import WHOLE_CHARACTERS
from tests.corpus.documents.files import text_of, texts


@pytest.mark.parametrize("seed", range(20))
def test_cutting_loses_no_word_and_keeps_passages_short(read, seed):
    random = Random(seed)

    def sentence():
        return (
            f"The {' '.join(f'word{random.randrange(99)}' for _ in range(random.randint(1, 25)))}."
        )

    makers = [
        lambda: f"{'#' * random.randint(1, 4)} Part {random.randrange(99)}",
        lambda: " ".join(sentence() for _ in range(random.randint(1, 20))),
        lambda: f"- {sentence()}\n- {sentence()}",
    ]
    source = "\n\n".join(random.choice(makers)() for _ in range(30))
    passages, lines = read("notes.md", source), source.split("\n")
    assert re.findall(r"\w+", text_of(passages)) == re.findall(r"\w+", source)
    for passage in passages:
        assert len(passage.text) < WHOLE_CHARACTERS + 200
        assert all(passage.text[at : at + 6] in lines[line - 1] for at, line in passage.places)


@pytest.mark.parametrize(
    ("name", "around"), [("a.txt", ""), ("a.md", ""), ("a.md", "```"), ("a.html", "<p>")]
)
def test_each_part_of_a_long_block_has_its_own_lines(read, name, around):
    lines = [f"line {n} of the long tale goes on. It then runs over into the" for n in range(2, 90)]
    passages = read(name, "\n".join([around, *lines, around]))
    assert len(passages) > 5
    for passage in passages:
        for match in re.finditer(r"line (\d+)", passage.text):
            assert max(n for at, n in passage.places if at <= match.start()) == int(match[1])


FILLER = "The tide comes in twice a day and goes out again. " * 12


@pytest.mark.parametrize(
    "together",
    [
        f"Can I moor overnight?\n\nOnly with a permit. {FILLER}",
        f"**Fees**\n\n{FILLER}",
        "Bring these:\n\n" + "\n".join(f"- A spare part of the number {n}" for n in range(50)),
        "Launch like so.\n\n"
        + "\n".join(f"{n}. Take the next step with care." for n in range(1, 40)),
        "Run this.\n\n```\n" + "\n".join(f"  launch --slip {n}" for n in range(60)) + "\n```",
    ],
    ids=["question", "label", "list", "steps", "command"],
)
def test_what_belongs_together_is_in_one_passage(read, together):
    passages = read("a.md", f"{FILLER}\n\n{together}\n\n{FILLER}")
    assert texts(passages)[1] == re.sub(r"```\n|\n```|\*\*", "", together).strip()


def test_each_question_of_a_faq_heads_all_of_its_answer(read):
    source = f"# Help\n\nMay I swim?\n\nNo.\n\nQ: Dogs\n\n{FILLER}\n\n{FILLER}"
    assert [passage.headings[-1] for passage in read("a.md", source)] == [
        "May I swim?",
        "Q: Dogs",
        "Q: Dogs",
    ]


def test_each_part_of_a_very_long_list_has_its_lead_in_and_whole_items(read):
    items = [f"- Buoy {n}\n  - is red\n  - and has a bell" for n in range(200)]
    passages = read("a.md", "These are lit:\n\n" + "\n".join(items))
    assert len(passages) > 3 and all(
        p.text.startswith("These are lit:\n\n- Buoy") for p in passages
    )
    lists = [p.text[start:end] for p in passages for start, end, kind in p.layout if kind == "list"]
    assert "\n".join(lists) == "\n".join(items)


def test_a_huge_paragraph_is_cut_only_between_sentences(read):
    text = " ".join(f"Boat {number} lies at the east pier." for number in range(2000))
    parts = [passage.text for passage in read("a.md", text)]
    assert " ".join(parts) == text
    assert all(part.endswith("pier.") for part in parts)
