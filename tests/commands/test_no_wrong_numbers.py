import json

import pytest
from allennlp.common.checks import ConfigurationError

from mhqa_plugin.commands.loading import read_config
from tests.helpers import ROOT, cli, derived_config, record, succeed, write_lines

CONFIG = "fixtures/hotpot_bfr.jsonnet"
RIGHT, WRONG = ({"id": "r1", "answer": answer} for answer in ("Salzach", "Inn"))


def test_a_misspelt_setting_names_the_nearest_and_a_users_own_passes(tmp_path):
    with pytest.raises(ConfigurationError, match=r"reasonr\. Did you mean reasoner"):
        read_config(str(derived_config(tmp_path, CONFIG, "{ reasonr:: 'dfgn' }")), "")
    own = derived_config(tmp_path, CONFIG, "{ epoch:: 2, epochs:: self.epoch, note:: 1 }")
    assert read_config(str(own), "")["trainer"]["num_epochs"] == 2


def test_one_flag_sets_every_seed(tmp_path):
    given = json.dumps({"data_loader.batch_size": 3, "dataset_reader.max_instances": 1})
    succeed("train", ROOT / CONFIG, "-s", tmp_path, "--seed", 5, "-o", given, "--dry-run")
    config = json.loads((tmp_path / "config.json").read_text())
    assert {config[f"{kind}_seed"] for kind in ("random", "numpy", "pytorch")} == {5}
    assert config["data_loader"] == {"type": "mhqa", "batch_size": 3, "seed": 5}


def test_identical_copies_pass_and_others_are_refused(tmp_path):
    gold = write_lines(tmp_path / "gold", [record()])
    same, differing = (write_lines(tmp_path / x["answer"], [RIGHT, x]) for x in (RIGHT, WRONG))
    assert json.loads(succeed("mhqa", "score", same, gold).out)["f1"] == 1
    succeed("mhqa", "export", same, tmp_path / "board")
    assert "differing predictions" in cli("mhqa", "score", differing, gold).err
    assert "occurs 2 times" in cli("mhqa", "export", differing, tmp_path / "board").err
    two = write_lines(tmp_path / "two", [record(), record(question="Who?")])
    assert "Several questions have the id r1" in cli("mhqa", "score", differing, two).err
