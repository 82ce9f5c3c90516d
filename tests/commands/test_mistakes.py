"""Ordinary mistakes end in a short message, and cost no file."""

import json
import os
import shutil

import pytest

from mhqa_plugin.storage.atomic import replacing
from tests.helpers import DATA, ROOT, predict, record, succeed, write_lines

CONFIG, DEV = ROOT / "fixtures/hotpot_bfr.jsonnet", DATA / "hotpot_dev.json"
TYPED = {"question": "Where is Lima?", "answer": "Peru", "paragraphs": {"Lima": "It is in Peru."}}


def paths(data):
    return json.dumps({"train_data_path": str(data), "validation_data_path": str(data)})


def test_typed_records_without_evidence_train_to_an_archive(tmp_path):
    data = write_lines(tmp_path / "typed.jsonl", [TYPED] * 3)
    result = succeed("train", CONFIG, "-s", tmp_path / "run", "-o", paths(data))
    assert "3 of 3 records have no evidence labels" in result.out
    assert "no labels for joint_f1, so it uses f1" in result.out
    assert len(predict(tmp_path / "run" / "model.tar.gz", data)) == 3


def test_a_selector_refuses_to_train_without_evidence(selector_archive, cli, tmp_path):
    config = selector_archive("paragraphs").with_name("config.json")
    data = write_lines(tmp_path / "typed.jsonl", [TYPED] * 10)
    assert (
        "needs supporting facts"
        in cli("train", config, "-s", tmp_path / "run", "-o", paths(data)).err
    )


def test_misspelt_titles_are_pointed_out_and_the_sample_validates_no_other_data(tmp_path):
    data = write_lines(tmp_path / "own.jsonl", [record(supporting_facts=[["mozart", 1]])])
    overrides = json.dumps({"train_data_path": str(data)})
    result = succeed("train", CONFIG, "-s", tmp_path / "run", "-o", overrides)
    assert "name a supporting title that their context lacks" in result.out
    assert "The embedded sample cannot validate other data" in result.err
    assert "validation_f1" not in (tmp_path / "run" / "metrics.json").read_text()
    succeed("train", CONFIG, "-s", tmp_path / "run", "-o", overrides, "--recover")


def test_force_spares_the_old_run_when_the_data_is_bad(cli, archive, tmp_path):
    run = shutil.copytree(archive("hotpot_bfr").parent, tmp_path / "run")
    old, data = (run / "best.th").read_bytes(), write_lines(tmp_path / "bad", ["{oops"])
    result = cli("train", CONFIG, "-s", run, "-f", "-o", paths(data))
    assert "record 1: Not valid JSON" in result.err
    assert (run / "best.th").read_bytes() == old


def test_a_folder_that_allennlp_cannot_search_is_refused(cli, tmp_path):
    assert "*, ? or [" in cli("train", CONFIG, "-s", tmp_path / "run[1]").err


@pytest.mark.parametrize("command", ["predict", "evaluate", "mhqa explain", "mhqa analyze"])
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--overrides", "{bad"], "overrides are not valid"),
        (["--overrides", '{"no.such.key": 1}'], "overrides are not valid"),
        (["--cuda-device", "99"], "GPU"),
    ],
)
def test_bad_options(command, options, cause, archive, cli):
    result = cli(*command.split(), archive("hotpot_bfr"), DEV, *options)
    assert (result.code, cause in result.err) == (1, True)


@pytest.mark.parametrize("content", ["[1]", "{", '{"no_such_feature": 1}'])
def test_bad_selector_weights(content, cli, tmp_path):
    weights = write_lines(tmp_path / "weights.json", [content])
    overrides = json.dumps({"dataset_reader.selector.weights": str(weights)})
    result = cli("mhqa", "inspect", CONFIG, DEV, "-o", overrides)
    assert (result.code, "weights" in result.err) == (1, True)


@pytest.mark.parametrize("source", ["", "*.jsonl"])
@pytest.mark.parametrize(
    ("command", "flag"),
    [("predict", "--output-file"), ("evaluate", "--output-file"), ("mhqa analyze", "-o")],
)
def test_an_input_behind_a_folder_or_pattern_is_not_overwritten(
    command, flag, source, archive, cli, tmp_path
):
    data = write_lines(tmp_path / "dev.jsonl", [record()])
    assert (
        "is also an input"
        in cli(*command.split(), archive("hotpot_bfr"), tmp_path / source, flag, data).err
    )
    assert json.loads(data.read_text()) == record()


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs /dev/fd")
def test_output_to_a_redirected_stream_keeps_what_was_there(tmp_path):
    log = write_lines(tmp_path / "log", ["old"])
    with log.open("a") as redirected, replacing(f"/dev/fd/{redirected.fileno()}") as stream:
        stream.write("new")
    assert log.read_text() == "old\nnew"
