import os
import tempfile

# Before any library reads them: tests download nothing, and share two cores.
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["ALLENNLP_CACHE_ROOT"] = (CACHE_ROOT := tempfile.TemporaryDirectory()).name

import functools
import json
import logging
from pathlib import Path

import pytest
import torch
from _jsonnet import evaluate_snippet
from allennlp.common.plugins import import_plugins

from tests import helpers

import_plugins()


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")
    if item.get_closest_marker("real_data") and not os.environ.get("MHQA_DATA"):
        pytest.skip("MHQA_DATA is not set")


@pytest.fixture(autouse=True)
def _own_log_level():
    """Commands run in this process, and the level that one sets must not reach the next test."""
    root = logging.getLogger()
    level, given = root.level, "ALLENNLP_LOG_LEVEL" in os.environ
    yield
    root.setLevel(level)
    if not given:
        os.environ.pop("ALLENNLP_LOG_LEVEL", None)


@pytest.fixture(scope="session")
def cli():
    return helpers.cli


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    """Trains a config of fixtures/ once, and gives its archive."""

    @functools.cache
    def trained(name):
        return helpers.train(f"fixtures/{name}.jsonnet", tmp_path_factory.mktemp(name) / "run")

    return trained


@pytest.fixture(scope="session")
def selector_archive(tmp_path_factory):
    """Trains `paragraphs` or `reranker` once with the tiny encoder, and gives its archive."""

    @functools.cache
    def trained(name):
        folder = tmp_path_factory.mktemp(name)
        config = helpers.derived_config(
            folder,
            f"training_configs/hotpot_{name}.jsonnet",
            "(import 'ROOT/fixtures/tiny.libsonnet') + { epochs:: 1, data_loader+: {hold_out: 8},"
            "train_data_path: self.sample('hotpot_train.json'), validation_data_path: null,"
            + ("dataset_reader+: {training_margin: null} }" if name == "reranker" else "}"),
        )
        return helpers.train(config, folder / "run")

    return trained


@pytest.fixture(scope="session")
def real_data():
    return Path(os.environ["MHQA_DATA"])


@pytest.fixture(scope="session")
def stand_in_spacy_model(tmp_path_factory):
    import spacy

    pipeline, folder = spacy.blank("en"), tmp_path_factory.mktemp("spacy")
    pattern = [{"IS_TITLE": True, "IS_STOP": False, "OP": "+"}]
    pipeline.add_pipe("entity_ruler").add_patterns([{"label": "NAME", "pattern": pattern}])
    pipeline.to_disk(folder)
    return folder


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    """Saves a tiny random checkpoint of a transformers family, and gives its folder."""

    @functools.cache
    def saved(family, answers=False):
        return helpers.save_checkpoint(tmp_path_factory.mktemp(family), family, answers)

    return saved


@pytest.fixture(scope="session")
def squad_data(tmp_path_factory):
    asked = {"id": "1", "question": "Who?", "answers": [{"text": "José", "answer_start": 11}]}
    paragraph = {"context": "It went to José, of Oslo.", "qas": [asked]}
    path = tmp_path_factory.mktemp("squad") / "squad.json"
    return helpers.write_lines(path, [{"data": [{"paragraphs": [paragraph]}]}])


@pytest.fixture(scope="session")
def squad_archive(checkpoint, squad_data):
    addition = f"""{{ encoder:: '{checkpoint("roberta")}', train_data_path: '{squad_data}',
        validation_data_path: '{squad_data}', trainer+: {{ optimizer+: {{ lr: 0.01 }} }} }}"""
    config = helpers.derived_config(squad_data.parent, "training_configs/squad.jsonnet", addition)
    return helpers.train(config, squad_data.parent / "run")


@pytest.fixture(scope="session")
def shrink(checkpoint, squad_data, squad_archive, selector_archive, stand_in_spacy_model):
    """Evaluates a config, with tiny stand-ins for all that it downloads or trains beforehand."""
    stages = {name: str(selector_archive(name)) for name in ("paragraphs", "reranker")}

    def shrunk(path):
        source = f"(import {json.dumps(str(Path(path).resolve()))})"
        family = "longformer" if "longformer" in evaluate_snippet("", source) else "roberta"
        tiny = f"encoder:: '{checkpoint(family)}', squad_archive:: '{squad_archive}', epochs:: 1"
        config = json.loads(evaluate_snippet("", f"{source} + {{ {tiny} }}"))
        reader, encoder = config["dataset_reader"], config["model"].get("encoder", {})
        if "recognizer" in reader:
            reader["recognizer"]["model"] = str(stand_in_spacy_model)
        if "archive" in reader.get("selector", {}):
            reader["selector"]["archive"] = stages[reader["selector"]["archive"].split("/")[1]]
        if "frozen_layers" in encoder:
            encoder["frozen_layers"] = 1
        if "hold_out" in config["data_loader"]:
            config["data_loader"]["hold_out"], reader["training_margin"] = 1, None
        config.pop("distributed", None)  # tests/training/test_distributed.py runs that.
        dataset = reader["type"] if reader["type"] in ("wikihop", "2wiki", "musique") else "hotpot"
        data = squad_data if "squad" in reader["type"] else helpers.DATA / f"{dataset}_dev.*"
        config["train_data_path"] = str(data)
        config["validation_data_path"] = config["validation_data_path"] and str(data)
        return config

    return shrunk
