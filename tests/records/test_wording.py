"""What a question asks for, and where its answer stands."""

import random
import re
import unicodedata
from random import Random

import pytest

from mhqa_plugin.corpus import text
from mhqa_plugin.records.matching import find_answer
from mhqa_plugin.records.wording import takes_yes_or_no
from mhqa_plugin.selection.pair_selector import _capitalised


@pytest.mark.parametrize(
    "question",
    [
        "Is Tema a port?",
        "didn't the kestrel sink",
        "Are the Kestrel, which sank, and the Petrel both ferries?",
        "The Kestrel, which sank, and the Petrel are both ferries?",
        "When it sank, was the Kestrel insured?",
        "I know who built it. Did she own it?",
        "Is either Tema or Lomé larger than Accra?",
        "Can you tell me if Tema is a port?",
        "Yes or no: the man who built it died?",
        "Tema is a port, right?",
        "Do Nia Osei and the boat which she steers share a port?",
        "Is the Kestrel 100 years old or more?",
        "For part-time staff, is leave paid when they are sick?",
        "Doctor Who and Torchwood, are they both British?",
        "Tell me whether it sank.",
        "Ist Tema ein Hafen?",
    ],
)
def test_these_take_yes_or_no(question):
    assert takes_yes_or_no(question)


@pytest.mark.parametrize(
    "question",
    [
        "When was the Kestrel built?",
        "how many sank",
        "What's her port?",
        "In which year did both sink?",
        "The Kestrel and the Petrel are both what?",
        "The Kestrel, a ferry, was built by whom?",
        "Is it old? Who built it?",
        "Who directed Hush! The Musical?",
        "Name the skipper of the Kestrel.",
        "Do you know where it sank?",
        "Could you let me know when it sank?",
        "Can you give me the year it sank?",
        "When did it sink? Do you know?",
        "Tell me the year it sank.",
        "Who decides whether a claim is paid?",
        "Was the Kestrel or the Petrel built first?",
        "Will Mensah starred in which film?",
        "The Kestrel was once known as?",
    ],
)
def test_these_do_not(question):
    assert not takes_yes_or_no(question)


@pytest.mark.parametrize(
    ("answer", "written"),
    [
        ("Zoë Åberg", unicodedata.normalize("NFD", "Zoë Åberg")),
        (unicodedata.normalize("NFD", "Lomé"), "LOMÉ"),
        ("Sheffield office", "Shefﬁeld ofﬁce"),
        ('d\'Arcy "Red" Quill', "d’Arcy “Red”\u00a0Quill"),
        ("1902-1910", "1902–1910"),
        ("Kestrel Two", "Kes-\ntrel\n Two"),
        ("Kestrel", "Kes\u00adtrel"),
        ("two-stroke", "two-\nstroke"),
        ("1902-1910", "1902–\n1910"),
        ("STRASSE", "Straße"),
    ],
)
def test_an_answer_is_found_however_it_is_encoded(answer, written):
    text = f"İ 😀 ﬁ: {written}."
    assert [text[slice(*match.span())] for match in find_answer(answer, text)] == [written]


def test_an_accent_is_not_ignored():
    for form in ("NFC", "NFD"):
        assert find_answer("Lome", unicodedata.normalize(form, "Lomé")) == []


def test_any_run_of_words_is_found_in_its_place():
    generator = random.Random(0)
    for _ in range(300):
        parts = generator.choices(["é", "e\u0301", "ﬁx", "İz", "😀", "ß", "a’b", "x"], k=8)
        first = generator.randrange(7)
        start, answer = len(" ".join([*parts[:first], ""])), " ".join(parts[first : first + 2])
        spans = [match.span() for match in find_answer(answer, " ".join(parts))]
        # An equal run that overlaps this one may take its turn.
        assert any(a < start + len(answer) and start < b for a, b in spans)


def test_the_quick_ways_to_words_agree_with_the_plain_ones():
    random = Random(0)
    for letters in ("aZ9_ .-'\t\x1f", "aZ9 éÉß\u0301\u00a0\u2003中’"):
        for _ in range(300):
            given = "".join(random.choices(letters, k=12))
            small = unicodedata.normalize("NFC", given).casefold()
            assert text.words(given) == text.WORD.findall(small)
            assert text.plain_spaces(given) == re.sub(r"\s", " ", given)
            names = [
                text.folded(word) for word in text.WORD.findall(given) if not word[0].islower()
            ]
            assert _capitalised(given) == set(text.stems(names))
