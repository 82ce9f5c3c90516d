import json
import shutil

import pytest
from allennlp.common.checks import ConfigurationError
from allennlp.training.optimizers import Optimizer
from tokenizers import Tokenizer

from mhqa_plugin.commands.loading import read_config
from mhqa_plugin.dataset_readers.tokenizer import OffsetTokenizer
from tests.helpers import DATA, ROOT, TINY, build, cli, derived_config, record, succeed, write_lines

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


def test_export_needs_no_flag_and_keeps_the_order_of_the_questions(archive, tmp_path):
    model, lines, board = archive("hotpot_bfr"), tmp_path / "lines", tmp_path / "board"
    succeed("predict", model, DATA / "2wiki_dev.json", "--output-file", lines)
    succeed("mhqa", "export", lines, board)
    assert json.loads(board.read_text()).keys() == {"answer", "sp", "evidence"}
    own = list(map(json.loads, (DATA / "musique_train.jsonl").read_text().splitlines()))
    full = [*own, *(r | {"answerable": False, "paragraphs": r["paragraphs"][:1]} for r in own)]
    gold = write_lines(tmp_path / "gold", full)
    succeed("evaluate", model, gold, "--predictions-output-file", lines)
    succeed("mhqa", "export", lines, board)
    written = list(map(json.loads, board.read_text().splitlines()))
    assert [line["id"] for line in written] == [r["id"] for r in full]
    assert "predicted_answerable" in written[0]


def test_a_frozen_encoders_span_head_keeps_its_own_rate(checkpoint, tmp_path):
    addition = f"{{ frozen:: true, encoder:: '{checkpoint('roberta', True)}', encoder_lr:: 7e-6 }}"
    path = derived_config(tmp_path, CONFIG, addition)
    _, model = build(path)
    trained = [pair for pair in model.named_parameters() if pair[1].requires_grad]
    options = read_config(str(path), "")["trainer"]["optimizer"]
    slow = Optimizer.from_params(options, model_parameters=trained).param_groups[0]
    assert slow["lr"] == pytest.approx(7e-6)
    assert {*map(id, slow["params"])} == {*map(id, model.head.pretrained_scorer.parameters())}


def test_a_token_without_an_embedding_is_read_in_pieces(tmp_path):
    folder = shutil.copytree(TINY, tmp_path / "encoder")
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    size = json.loads((folder / "config.json").read_text())["vocab_size"]
    tokenizer.add_tokens([*(f"filler{n}" for n in range(size)), "Orlenfeld"])
    tokenizer.save(str(folder / "tokenizer.json"))
    added, plain = (
        OffsetTokenizer(str(f)).tokenize(["The Orlenfeld mill"]) for f in (folder, TINY)
    )
    assert added == plain
