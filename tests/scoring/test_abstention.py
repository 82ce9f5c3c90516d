import json
from itertools import product
from random import Random
from statistics import fmean

import pytest

from mhqa_plugin.records import parse_record
from mhqa_plugin.scoring.abstention import abstention_scores, verdict_of
from tests.helpers import succeed, write_lines


def line(name, guess, confidence, answers=True):
    return {
        "id": name,
        "answer": guess if answers else "",
        "answer_type": "span" if answers else "none",
        "best_guess": guess,
        "confidence": confidence,
        "supporting_paragraphs": [0],
    }


def scored(folder, lines, gold):
    files = write_lines(folder / "lines.jsonl", lines), write_lines(folder / "gold.jsonl", gold)
    return json.loads(succeed("mhqa", "score", *files).out)


def squad(name, answer):
    answers = [{"text": answer, "answer_start": 0}] if answer else []
    item = {"id": name, "question": "Who?", "context": "Ada Byron met Bo.", "answers": answers}
    return item | {"is_impossible": not answer}


def test_squad_2(tmp_path):
    gold = [squad("a", "Ada Byron"), squad("b", "Ada Byron"), squad("c", None), squad("d", None)]
    lines = [line("a", "Ada", 0.9), line("b", "Ada", 0.3, False), line("c", "Bo", 0.5)]
    scores = scored(tmp_path, [*lines, line("d", "Bo", 0.1, False)], gold)
    expected = {
        "em": 1 / 4,
        "f1": (2 / 3 + 1) / 4,
        "answered": 1 / 2,
        "has_answer_f1": 1 / 3,
        "has_answer_abstained": 1 / 2,
        "no_answer_abstained": 1 / 2,
        "accuracy_at_25": 1,
        "accuracy_at_50": 1 / 2,
        "accuracy_at_75": 2 / 3,
        "confidence_auc": 3 / 4,
        "calibration_error": (0.1 + 0.7 + 0.5 + 0.1) / 4,
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected)


def test_a_musique_pair_scores_only_if_it_is_told_apart(tmp_path):
    paragraphs = [{"idx": 0, "title": "A", "paragraph_text": "Ada.", "is_supporting": True}]
    item = {"question": "Who?", "paragraphs": paragraphs, "answer": "Ada Byron"}
    gold = [item | {"id": n, "answerable": flag} for n in "abc" for flag in (True, False)]
    said = {"a": (True, False), "b": (True, True), "c": (False, False)}
    lines = [line(name, "Ada", 0.5, flag) for name, flags in said.items() for flag in flags]
    expected = {
        "f1": 4 / 9,
        "group_answer_sufficiency_f1": 2 / 9,
        "group_support_sufficiency_f1": 1 / 3,
    }
    scores = scored(tmp_path, lines, gold)
    succeed("mhqa", "export", tmp_path / "lines.jsonl", tmp_path / "board", "--dataset", "musique")
    board = list(map(json.loads, (tmp_path / "board").read_text().splitlines()))
    assert [row["predicted_answerable"] for row in board] == [*said["a"], *said["b"], *said["c"]]
    assert {row["predicted_answer"] for row in board} == {"Ada"}
    # The leaderboard also scores the guess where the model abstained.
    for found, f1 in ((scores, 4 / 9), (scored(tmp_path, board, gold), 6 / 9)):
        assert {name: found[name] for name in expected} == pytest.approx(expected | {"f1": f1})


@pytest.mark.parametrize("seed", range(5))
def test_auc_counts_pairs_and_nothing_depends_on_order(seed):
    random = Random(seed)
    rows = [(random.randrange(5) / 4, number % 2) for number in range(30)]
    verdicts = [
        verdict_of(line(str(n), "Ada", value), parse_record(squad(str(n), "Ada" * has_answer)))
        for n, (value, has_answer) in enumerate(rows)
    ]
    wins = [(a > b) + (a == b) / 2 for (a, x), (b, y) in product(rows, rows) if x > y]
    scores = abstention_scores(verdicts)
    assert scores["confidence_auc"] == pytest.approx(sum(wins) / len(wins))
    bins = [[row for row in rows if min(int(10 * row[0]), 9) == tenth] for tenth in range(10)]
    gaps = [
        len(own) / 30 * abs(fmean(v for v, _ in own) - fmean(right for _, right in own))
        for own in bins
        if own
    ]
    assert scores["calibration_error"] == pytest.approx(sum(gaps))
    assert abstention_scores(random.sample(verdicts, 30)) == pytest.approx(scores)


def test_a_model_that_never_abstains_gets_no_such_figures():
    verdict = verdict_of({"answer": "Ada", "confidence": 1.0}, parse_record(squad("a", "Ada")))
    assert abstention_scores([verdict]) == {}
