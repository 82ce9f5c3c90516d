import pytest

from mhqa_plugin.dataset_readers import MultiHopReader
from mhqa_plugin.graphs.cues.comparison import OPTION_CHOICE_CUES, OPTION_YES_NO_CUES, option_cues
from mhqa_plugin.selection import ParagraphSelector
from tests.helpers import TINY, reading_of

READER = MultiHopReader(TINY, ParagraphSelector.by_name("all")())
FILMS = {
    "Moor": "Moor is a Polish film of 1930.",
    "Alder": "Alder is a Danish film of 1991 by Ida Holm.",
    "Birch": "Birch is a Danish film of 1975 by Per Lund.",
    "Ida Holm": "Ida Holm (1920 - 2010) was a Danish director.",
    "Per Lund": "Per Lund (1940 - 1999) was a Swedish director.",
}


def cues_of(question):
    nodes = reading_of(READER, {"question": question, "paragraphs": FILMS})[0].passage.nodes
    choice, yes_no = option_cues(nodes)
    fits = choice[1:, OPTION_CHOICE_CUES.index("date_fits")]
    return (
        {node.title: value for node, value in zip(nodes[1:], fits, strict=True) if value},
        yes_no[OPTION_YES_NO_CUES.index("first_label_agrees")],
    )


@pytest.mark.parametrize(
    ("question", "right", "wrong"),
    [
        ("Which film came first, Alder or Birch?", "birch", "alder"),
        ("Which film came later, Alder or Birch?", "alder", "birch"),
        ("Which film has the director who was born first, Alder or Birch?", "alder", "birch"),
        ("Which film has the director who died first, Alder or Birch?", "birch", "alder"),
        ("Who lived longer, Per Lund or Ida Holm?", "ida holm", "per lund"),
    ],
)
def test_the_date_that_is_asked_about_picks_an_option(question, right, wrong):
    assert cues_of(question) == ({right: 1, wrong: -1}, 0)


@pytest.mark.parametrize(
    ("question", "agrees"),
    [("Are Ida Holm and Per Lund of the same nationality?", -1), ("Who made Alder?", 0)],
)
def test_labels_are_compared_where_the_question_asks_for_the_same(question, agrees):
    assert cues_of(question) == ({}, agrees)
