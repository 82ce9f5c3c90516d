import json

import numpy as np
import pytest

from mhqa_plugin.explain.analysis import heard_from
from tests import helpers
from tests.dataset_readers.test_span_reader import LONG, QUIRKS, salzburg
from tests.helpers import DATA, ROOT, predict, record, records, succeed, write_lines

DEV, CONFIG = DATA / "hotpot_dev.json", ROOT / "fixtures" / "hotpot_bfr.jsonnet"


def output_of(*args):
    return json.loads(succeed("mhqa", *args).out)


def test_init_gives_configs_that_train_and_keeps_edits(cli, tmp_path):
    succeed("mhqa", "init", tmp_path)
    succeed("mhqa", "init", tmp_path)
    config = tmp_path / "fixtures" / "hotpot_bfr.jsonnet"
    helpers.train(config, tmp_path / "run")
    assert str(ROOT) not in (tmp_path / "run" / "config.json").read_text()
    config.write_text("edited")
    assert "exists and differs" in cli("mhqa", "init", tmp_path).err
    assert config.read_text() == "edited"


def test_the_exported_file_scores_as_the_predictions_do(archive, tmp_path):
    lines = predict(archive("hotpot_bfr"), DEV, "--output-file", tmp_path / "out.jsonl")
    succeed("mhqa", "export", tmp_path / "out.jsonl", tmp_path / "board.json")
    assert json.loads((tmp_path / "board.json").read_text()) == {
        "answer": {line["id"]: line["answer"] for line in lines},
        "sp": {line["id"]: line["supporting_facts"] for line in lines},
    }
    assert output_of("score", tmp_path / "board.json", DEV) == output_of(
        "score", tmp_path / "out.jsonl", DEV
    )


def test_score_names_swapped_files_and_foreign_ids(cli, tmp_path):
    foreign = write_lines(tmp_path / "out.jsonl", [{"id": "x", "answer": "y"}])
    assert "swapped" in cli("mhqa", "score", DEV, DEV).err
    assert "none of its ids" in cli("mhqa", "score", foreign, DEV).err


def test_compare(tmp_path):
    right = [{"id": item["_id"], "answer": item["answer"]} for item in records()]
    a = write_lines(tmp_path / "a.jsonl", right[:4])
    em = output_of(
        "compare", DEV, a, write_lines(tmp_path / "b.jsonl", right[:12]), "--samples", 500
    )["em"]
    assert (em["a"], em["b"], em["difference"]) == (0.25, 0.75, 0.5)
    assert 0 < em["low"] < 0.5 < em["high"] < 1


def test_evaluate_ends_in_a_table(archive, tmp_path):
    result = succeed("evaluate", archive("hotpot_bfr"), DEV, "--output-file", tmp_path / "m.json")
    metrics = json.loads((tmp_path / "m.json").read_text())
    (row,) = (line.split() for line in result.out.splitlines() if line.startswith("Support"))
    assert row[1:3] == [f"{100 * metrics[name]:.2f}" for name in ("sp_em", "sp_f1")]


def test_inspect_counts_each_trouble(tmp_path):
    troubles = {
        "bad_record": record(question=None),
        "no_answer_given": record(answer=None),
        "no_sentence_labels": record(supporting_facts=None),
        "gold_paragraph_missing": record(supporting_facts=[["Absent", 0], ["Mozart", 1]]),
        "gold_paragraph_not_selected": record(supporting_facts=[["Vienna", 0]]),
        "supporting_fact_out_of_range": QUIRKS["index out of range"],
        "answer_not_in_context": record(answer="Thames"),
        "answer_not_selected": record(answer="Danube"),
        "answer_cut_off": salzburg("A city.", *LONG, " Salzach."),
        "question_has_no_edge": salzburg("Salzach.", "Yes.", question="which river?"),
    }
    items = [record(), *(item | {"_id": name} for name, item in troubles.items())]
    data = write_lines(tmp_path / "data.jsonl", items)
    report = output_of("inspect", CONFIG, data, "-o", '{"dataset_reader.max_windows": 1}')
    assert report["records"] == 11
    assert report["counts"] == dict.fromkeys([*troubles, "truncated"], 1) | {"no_paragraphs": 0}
    assert report["examples"]["answer_cut_off"] == ["answer_cut_off"]
    fullwiki = write_lines(tmp_path / "full.jsonl", [troubles["gold_paragraph_missing"]])
    assert "fullwiki" in output_of("inspect", CONFIG, fullwiki, "--training")["advice"]


def test_analyze_on_a_graph_small_enough_to_count(tmp_path):
    """One chain: question, Mozart 0, Mozart 1, Salzburg 0, and Salzburg 1 with the answer."""
    report = output_of("analyze", CONFIG, write_lines(tmp_path / "data.jsonl", [record()]))
    assert report["depths"] == {"4": 1}
    assert report["message_quality"]["bfr"] == pytest.approx(
        {"precision": 3 / 5, "recall": 1, "f1": 0.75}
    )
    assert report["message_quality"]["gnn"] == pytest.approx(
        dict.fromkeys(("precision", "recall", "f1"), 2 / 3)
    )
    assert [report["message_counts"][name]["messages"] for name in ("bfr", "gnn")] == [4, 16]
    assert report["reach"]["supporting_reached"] == 1


def test_messages_are_heard_only_forwards_in_time():
    first, second = np.zeros((2, 3, 3), dtype=bool)
    first[1, 0] = second[2, 1] = True
    assert heard_from([first, second])[2].tolist() == [True, True, True]
    assert heard_from([second, first])[2].tolist() == [False, True, True]


@pytest.mark.parametrize("name", ["hotpot_bfr", "hotpot_dfgn"])
def test_analyze_with_a_model(name, archive):
    report = output_of("analyze", archive(name), DEV, "--sample", 3)
    assert report["by_type"].keys() == {"bridge", "comparison"}
    assert sum(scores["questions"] for scores in report["by_type"].values()) == 16
    assert report["wrong_answers"]["count"] == round(16 * (1 - report["scores"]["em"]))
    assert len(report["wrong_answers"]["sample"]) == 3
