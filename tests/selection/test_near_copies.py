import itertools

import pytest

from mhqa_plugin.dataset_readers import HotpotReader
from mhqa_plugin.records import parse_record
from mhqa_plugin.selection import PairSelector
from mhqa_plugin.selection.pool import near_copies
from tests.helpers import TINY

HOP = "The Kestrel ferry is piloted by Nia Osei on most days."
CHUNKS = [HOP, f"{HOP} It carries forty cars.", f"Tides are low. {HOP}"]
SECOND, OTHER = "Osei was raised in Tema.", "Eels swim to Bermuda."


def asked(paragraphs, question="Where was the pilot of the Kestrel ferry raised?"):
    return parse_record({"question": question, "paragraphs": paragraphs})


@pytest.mark.parametrize("title", [lambda n: None, lambda n: "log.pdf", lambda n: f"chunk {n}"])
def test_copies_of_the_first_hop_leave_room_for_the_second(title):
    for texts in itertools.permutations([*CHUNKS, SECOND, OTHER]):
        selection = PairSelector().select(asked([[title(n), t] for n, t in enumerate(texts)]))
        # The copy that adds nothing is not read; the one with words of its own is.
        assert {texts[index] for index in selection.read} == {*CHUNKS[1:], SECOND}
        assert sorted(selection.ranking) == list(range(5))


def test_a_repeated_sentence_is_read_once():
    instance = HotpotReader(TINY).text_to_instance(asked([*CHUNKS, SECOND, OTHER]))
    reading = instance["metadata"].metadata
    texts = sorted(node.text.strip() for node in reading.passage.nodes[1:])
    assert texts == sorted([HOP, SECOND, "It carries forty cars.", "Tides are low."])
    assert not reading.truncated


def test_a_chunk_with_more_of_the_question_is_no_copy():
    assert near_copies(asked([f"{HOP} Cars wait.", "Nia Osei on most days was raised up."])) == {}


def test_a_template_or_a_footer_makes_no_copy():
    staff = [f"{name} is on the harbour staff and was raised in Tema." for name in ("Nia", "Efua")]
    footer = " This message about the ferry is meant only for the named recipient."
    assert near_copies(asked([HOP, *staff])) == {}
    assert near_copies(asked([text + footer for text in (HOP, "Osei is of Tema.", OTHER)])) == {}


def test_articles_on_two_subjects_are_no_copies():
    villages = {name: f"{name} is a village in the hills of the north." for name in ("Aba", "Ebo")}
    assert near_copies(asked(villages, "Which is a village?")) == {}
    assert near_copies(asked(list(villages.values()), "Are Aba and Ebo villages?")) == {}
