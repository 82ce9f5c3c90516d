import json
import shutil

import pytest

from tests.disk import content
from tests.helpers import DATA, ROOT, cli, succeed

CONFIG = ROOT / "fixtures/hotpot_bfr.jsonnet"


def test_force_does_not_delete_a_folder_that_was_never_a_run(tmp_path):
    shutil.copy(DATA / "hotpot_dev.json", tmp_path / "config.json")
    before = content(tmp_path)
    assert "not a training run" in cli("train", CONFIG, "-s", tmp_path, "-f").err
    assert content(tmp_path) == before


@pytest.mark.parametrize("typo", ["model.hed", "dataset_reader.selectr", "trainer.num_epoch"])
def test_a_typo_leaves_the_finished_run(typo, archive, tmp_path):
    run = shutil.copytree(archive("hotpot_bfr").parent, tmp_path / "run")
    before = content(tmp_path)
    assert cli("train", CONFIG, "-s", run, "-f", "-o", json.dumps({typo: 1})).code == 1
    assert content(tmp_path) == before


def test_force_leaves_only_the_new_run(archive, tmp_path):
    run = shutil.copytree(archive("hotpot_dfgn").parent, tmp_path / "run")
    succeed("train", CONFIG, "-s", run, "-f", "-o", json.dumps({"dataset_reader.max_instances": 2}))
    assert list(tmp_path.iterdir()) == [run]
    assert json.loads((run / "config.json").read_text())["model"]["reasoner"]["type"] == "bfr"


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_the_weights_are_not_an_output(command, archive, tmp_path):
    model = archive("hotpot_bfr")
    weights = shutil.copy(model.with_name("best.th"), tmp_path)
    flags = "--weights-file", weights, "--output-file", weights
    assert "is also an input" in cli(command, model, DATA / "hotpot_dev.json", *flags).err


def test_an_unregistered_name_gets_its_hint(archive):
    error = cli(
        "predict", archive("hotpot_bfr"), DATA / "hotpot_dev.json", "--predictor", "mhqq"
    ).err
    assert "did you mean 'mhqa'" in error and "--include-package" in error
