import random

import pytest

from mhqa_plugin.records import parse_record
from mhqa_plugin.scoring import mean_scores, score_question
from mhqa_plugin.scoring.bootstrap import interval, paired_differences
from mhqa_plugin.scoring.official import hotpot_answer, set_overlap, squad_answer
from mhqa_plugin.scoring.predictions import paired
from mhqa_plugin.scoring.selection import score_selection
from tests.helpers import record


@pytest.mark.parametrize(
    ("predicted", "gold", "em", "f1"),
    [
        ("The U.S.A.!", "usa", 1, 1),
        ("well-known", "well known", 0, 0),
        ("red red car", "red car", 0, 0.8),
        ("yes it is", "yes", 0, 0),
        ("no", "no way", 0, 0),
        ("the", "a", 1, 0),
        ("theatre", "atre", 0, 0),
    ],
)
def test_hotpot_answers(predicted, gold, em, f1):
    assert hotpot_answer(predicted, gold)[:2] == pytest.approx((em, f1))


def test_squad_and_sets_at_their_edges():
    assert squad_answer("yes it is", "yes").f1 == 0.5
    assert squad_answer("the", "a")[:2] == (1, 1)
    assert set_overlap([], [])[:2] == (1, 0)


def test_joint_figures_multiply_precision_and_recall():
    facts = [["Mozart", 1], ["Vienna", 0], ["salzburg", 1], ["Mozart", 1]]
    scores = score_question(
        {"answer": "Salzach river", "supporting_facts": facts}, parse_record(record())
    )
    expected = {"em": 0, "prec": 1 / 2, "recall": 1, "f1": 2 / 3}
    expected |= {"sp_em": 0, "sp_prec": 1 / 3, "sp_recall": 1 / 2, "sp_f1": 2 / 5}
    expected |= {"joint_em": 0, "joint_prec": 1 / 6, "joint_recall": 1 / 2, "joint_f1": 1 / 4}
    assert scores == pytest.approx(expected)


def test_a_missing_id_scores_zero_and_an_extra_one_is_ignored():
    questions = [parse_record(record(_id=name)) for name in "ab"]
    lines = [{"id": name, "answer": "Salzach"} for name in "az"]
    scores = mean_scores(map(score_question, paired(questions, lines), questions))
    assert (scores["em"], scores["sp_f1"], scores["joint_f1"]) == (0.5, 0, 0)


def test_2wiki_ignores_the_case_of_titles():
    facts = [["mozart", 1], ["SALZBURG", 1]]
    scores = score_question({"supporting_facts": facts}, parse_record(record(), "2wiki"))
    assert scores["sp_em"] == 1
    assert "joint_f1" not in scores


def test_musique_takes_the_best_alias_and_paragraphs_by_idx():
    paragraphs = [
        {"idx": 10 + n, "title": "Same", "paragraph_text": f"Text {n}.", "is_supporting": n > 0}
        for n in range(3)
    ]
    item = {
        "question": "?",
        "answer": "USA",
        "answer_aliases": ["America"],
        "paragraphs": paragraphs,
    }
    prediction = {"answer": "America", "supporting_paragraphs": [10, 11]}
    scores = score_question(prediction, parse_record(item))
    assert (scores["em"], scores["sp_f1"]) == (1, 0.5)
    assert score_question(prediction, parse_record(item | {"answerable": False})) == {}


def test_selection_counts_an_absent_gold_paragraph_as_missed():
    whole, half = record(), record(context=record()["context"][:2])
    assert score_selection(parse_record(whole), (0, 1), (0, 1, 2)) == {
        "selection_em": 0,
        "selection_recall": 0.5,
        "selection_recall_at_2": 0.5,
        "selection_recall_at_3": 1,
        "selection_recall_at_5": 1,
    }
    assert score_selection(parse_record(half), (0,), (0,))["selection_em"] == 0


def test_the_bootstrap_matches_the_normal_interval_and_is_paired():
    assert interval([0, 1] * 200) == pytest.approx((0.451, 0.549), abs=0.004)
    noise = [random.Random(seed).random() for seed in range(50)]
    (found,) = paired_differences(
        [{"f1": x} for x in noise], [{"f1": x + 0.01} for x in noise]
    ).values()
    assert [found[key] for key in ("low", "difference", "high")] == pytest.approx([0.01] * 3)
