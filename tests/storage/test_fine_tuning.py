import json
import shutil

import pytest
import torch
from allennlp.models import load_archive

from tests.helpers import DATA, ROOT, cli, derived_config, predict, succeed, train

DEV = DATA / "hotpot_dev.json"
FINE_TUNE = "training_configs/fine_tune.jsonnet"
STILL = {"trainer.optimizer.lr": 0, "trainer.optimizer.parameter_groups": None}


def weights(archive):
    return load_archive(archive).model.state_dict()


def same(one, other):
    return one.keys() == other.keys() and all(torch.equal(one[key], other[key]) for key in one)


@pytest.mark.parametrize("name", ["multi_hop", "hotpot_dfgn", "wikihop_bfr"])
def test_it_starts_from_every_weight_of_any_archive(name, archive, tmp_path):
    data = DATA / f"{'wikihop' if 'wikihop' in name else 'hotpot'}_dev.json"
    start = shutil.copy(archive(name), tmp_path / "start.tar.gz")
    given = {"model.archive_file": str(start), "train_data_path": str(data)}
    tuned = train(FINE_TUNE, tmp_path / "run", given | STILL | {"trainer.num_epochs": 1})
    start.unlink()
    assert same(weights(tuned), weights(archive(name)))
    assert predict(tuned, data) == predict(archive(name), data)


def test_it_needs_only_the_data_learns_and_resumes(ready_stand_ins, tmp_path):
    def loss(model):
        succeed("evaluate", model, DEV, "--output-file", tmp_path / "scores.json")
        return json.loads((tmp_path / "scores.json").read_text())["loss"]

    # A random encoder cannot tell the variants from the records, and would learn to doubt both.
    given = {"train_data_path": str(DEV), "data_loader.derive": {}}
    tuned = train(FINE_TUNE, tmp_path / "run", given)
    assert loss(tuned) < loss("mhqa:base")
    before = weights(tuned)
    succeed("train", ROOT / FINE_TUNE, "-s", tuned.parent, "-o", json.dumps(given), "--recover")
    assert same(weights(tuned), before)
    again = train(FINE_TUNE, tmp_path / "again", given | STILL | {"model.archive_file": str(tuned)})
    assert same(weights(again), before)


def test_the_archive_does_not_need_the_corpus_that_it_was_trained_over(ready_stand_ins, tmp_path):
    corpus = shutil.copytree(DATA.parent / "documents", tmp_path / "docs")
    questions = str(DATA / "folder_questions.jsonl")
    given = {"train_data_path": questions, "validation_data_path": questions}
    tuned = train(FINE_TUNE, tmp_path / "run", given | {"data_loader.corpus": str(corpus)})
    shutil.rmtree(corpus)
    assert not any("retrieved" in line for line in predict(tuned, DEV))
    succeed("evaluate", tuned, DEV)


@pytest.mark.parametrize(
    "addition",
    [
        "{ model: { type: 'from_archive', archive_file: 'START' } }",
        "{ model+: { encoder+: { squad_archive: 'START' } } }",
        "{ model+: { start_from: 'START' } }",
    ],
)
def test_each_way_to_name_a_start_takes_the_whole_model(addition, archive, tmp_path):
    start = shutil.copy(archive("hotpot_bfr"), tmp_path / "start.tar.gz")
    addition = addition.replace("START", str(start))
    config = derived_config(tmp_path, "fixtures/hotpot_bfr.jsonnet", addition)
    tuned = train(config, tmp_path / "run", STILL | {"trainer.num_epochs": 1})
    start.unlink()
    assert same(weights(tuned), weights(archive("hotpot_bfr")))


def test_a_start_of_another_build_is_refused(archive, tmp_path):
    given = json.dumps({"model.encoder.squad_archive": str(archive("hotpot_dfgn"))})
    result = cli("train", ROOT / "fixtures/hotpot_bfr.jsonnet", "-s", tmp_path, "-o", given)
    assert result.code == 1 and "fine_tune.jsonnet" in result.err


@pytest.mark.parametrize("way", ["start", "data"])
def test_force_does_not_delete_what_the_run_reads(way, archive, tmp_path):
    run = shutil.copytree(archive("multi_hop").parent, tmp_path / "run")
    start = run / "model.tar.gz" if way == "start" else archive("multi_hop")
    data = shutil.copy(DEV, run) if way == "data" else DEV
    given = json.dumps({"model.archive_file": str(start), "train_data_path": str(data)})
    before = sorted(run.rglob("*"))
    assert (
        "which this run reads" in cli("train", ROOT / FINE_TUNE, "-s", run, "-f", "-o", given).err
    )
    assert sorted(run.rglob("*")) == before
