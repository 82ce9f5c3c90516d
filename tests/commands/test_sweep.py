import json
from unittest import mock

import pytest

from mhqa_plugin.models import SpanAnsweringModel
from mhqa_plugin.scoring.bootstrap import comparison_table
from tests.helpers import DATA, ROOT, records, succeed, write_lines

DEV = DATA / "hotpot_dev.json"
QUICK = {"dataset_reader.max_instances": 4, "data_loader.batch_size": 1}
QUICK |= {"validation_data_path": None, "trainer.checkpointer.save_every_num_batches": 1}


def sweep(folder, second="{}"):
    return [
        *("mhqa", "sweep", ROOT / "fixtures/hotpot_bfr.jsonnet", DEV, "-s", folder),
        *("--setting", "none", "{reasoner:: 'none'}", "--setting", "bfr", second),
        *("--seeds", 1, 2, "-o", json.dumps(QUICK)),
    ]


def cells(table):
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()]


def test_a_sweep_resumes_where_it_stopped_and_prints_its_runs_scores(cli, tmp_path):
    forward, steps = SpanAnsweringModel.forward, []

    def counted(self, **batch):
        steps.extend([type(self.reasoner).__name__] * self.training)
        if len(steps) == 11 and self.training:
            raise MemoryError
        return forward(self, **batch)

    with mock.patch.object(SpanAnsweringModel, "forward", counted):
        with pytest.raises(MemoryError):
            cli(*sweep(tmp_path))
        table = succeed(*sweep(tmp_path)).out
        assert succeed(*sweep(tmp_path)).out == table
    # Four runs of four steps, and the one that failed.
    assert steps == ["NoReasoner"] * 8 + ["BfrReasoner"] * 9

    scores = []
    for seed in (1, 2):
        run = tmp_path / "bfr" / f"seed-{seed}"
        config = json.loads((run / "config.json").read_text())
        assert config["pytorch_seed"] == config["data_loader"]["seed"] == seed
        scores.append(json.loads(succeed("mhqa", "score", *run.glob("predictions-*"), DEV).out))
    assert cells(table)[3][2] == f"{50 * (scores[0]['sp_f1'] + scores[1]['sp_f1']):.1f}"
    assert cells(table)[3][4] == ", ".join(f"{100 * run['joint_f1']:.1f}" for run in scores)
    assert "trained with another config" in cli(*sweep(tmp_path, "{epochs:: 2}")).err


def test_a_mistake_in_a_setting_shows_before_any_training(cli, tmp_path):
    assert "not valid" in cli(*sweep(tmp_path, "{epochs:: ")).err
    assert "a name of its own" in cli(*sweep(tmp_path), "--setting", "../up", "{}").err
    assert list(tmp_path.iterdir()) == []


def test_the_table_pairs_questions_across_the_mean_of_runs():
    def run(*values):
        return [{"f1": value, "sp_f1": 0.5} for value in values]

    systems = {"a": [run(0, 0.8), run(0.2, 0.6)], "b|c": [run(0.2, 0.8)]}
    assert comparison_table(systems).splitlines()[2:] == [
        "| a | 40.0 | 50.0 | 40.0, 40.0 |  |",
        r"| b\|c | 50.0 | 50.0 | 50.0 | +10.0 (10.0 to 10.0) |",
    ]


def test_compare_takes_any_number_of_files(tmp_path):
    right = [{"id": item["_id"], "answer": item["answer"]} for item in records()]
    a, b, c = (write_lines(tmp_path / str(count), right[:count]) for count in (4, 8, 16))
    found = json.loads(succeed("mhqa", "compare", DEV, a, b, c).out)
    assert [found[str(path)]["em"]["difference"] for path in (b, c)] == [0.25, 0.75]
    table = succeed("mhqa", "compare", DEV, a, b, c, "--table").out
    assert [row[1] for row in cells(table)[2:]] == ["25.0", "50.0", "100.0"]
