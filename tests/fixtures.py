"""Fixtures and marks for all tests. conftest.py loads them."""

import copy
import functools
import gc
import json
import logging
import os
import re
import shutil
from pathlib import Path

import pytest
import torch
from _jsonnet import evaluate_snippet
from allennlp.common import params
from allennlp.common.plugins import import_plugins
from filelock import FileLock
from huggingface_hub import constants

from mhqa_plugin.retrieval import encoders
from mhqa_plugin.storage import location
from mhqa_plugin.storage.checksums import sha256_of_files
from mhqa_plugin.storage.weights import PinnedCheckpoint
from tests import helpers
from tests.retrieval import stand_ins

import_plugins()
# Or each full collection walks the million objects that the imports left.
gc.freeze()
# Each start of jsonnet takes 70 ms, and a command parses its overrides several times.
evaluate_once = functools.cache(evaluate_snippet)
params.evaluate_snippet = lambda name, text, ext_vars: evaluate_once(name, text)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")
    if item.get_closest_marker("real_data") and not os.environ.get("MHQA_DATA"):
        pytest.skip("MHQA_DATA is not set")
    if item.get_closest_marker("downloads") and constants.HF_HUB_OFFLINE:
        pytest.skip("fetches checkpoints; run `make test-ready`")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Only the tests marked `gpu` see one. The others expect a CPU's exact figures."""
    with pytest.MonkeyPatch.context() as patch:
        if torch.cuda.device_count() and not item.get_closest_marker("gpu"):
            patch.setattr(torch.cuda, "device_count", lambda: 0)
            patch.setattr(torch.cuda, "is_available", lambda: False)
            patch.setenv("CUDA_VISIBLE_DEVICES", "")
        return (yield)


@pytest.fixture(autouse=True)
def _own_log_level():
    """Commands run in this process, and the level that one sets must not reach the next test."""
    root = logging.getLogger()
    level, given = root.level, "ALLENNLP_LOG_LEVEL" in os.environ
    yield
    root.setLevel(level)
    if not given:
        os.environ.pop("ALLENNLP_LOG_LEVEL", None)


@pytest.fixture
def cache(tmp_path_factory, monkeypatch):
    """An empty cache of the test's own."""
    monkeypatch.setenv("ALLENNLP_CACHE_ROOT", str(root := tmp_path_factory.mktemp("cache")))
    return root / "mhqa"


@pytest.fixture(scope="session")
def cli():
    return helpers.cli


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """Gives the folder `name`, which the first of pytest's workers to ask has `make` fill."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root

    def folder_of(name, make):
        folder = root / f"shared-{name}"
        with FileLock(f"{folder}.lock"):
            if not folder.with_suffix(".done").exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                make(folder)
                folder.with_suffix(".done").touch()
        return folder

    return folder_of


@pytest.fixture(scope="session")
def trained_once(made_once):
    def archive_of(name, base, addition="{}"):
        def make(folder):
            helpers.train(helpers.derived_config(folder, base, addition), folder / "run")

        return made_once(name, make) / "run" / "model.tar.gz"

    return archive_of


@pytest.fixture(scope="session")
def archive(trained_once):
    """Gives the archive of a config of fixtures/."""
    return lambda name: trained_once(name, f"fixtures/{name}.jsonnet")


@pytest.fixture(scope="session")
def forms_archive(trained_once):
    """Of the ready models' build."""
    addition = """{ dataset_reader+: { whole_tokens: 200 },
        model+: { forms: true, decoder+: { max_answer_tokens: 200 } } }"""
    return trained_once("forms", "fixtures/multi_hop.jsonnet", addition)


@pytest.fixture
def ready_stand_ins(archive, made_once, monkeypatch):
    """The real ones would fetch their checkpoints. tests/test_ready_models.py tries those."""
    model = archive("multi_hop")

    def make(folder):
        for name in ("base", "tiny"):
            helpers.succeed("mhqa", "save", model, "-o", folder / name)

    monkeypatch.setattr(location, "READY", made_once("ready", make))


@pytest.fixture(scope="session")
def selector_archive(trained_once):
    """Gives the archive of `paragraphs` or `reranker`, with the tiny encoder."""
    return lambda name: trained_once(
        name,
        f"training_configs/hotpot_{name}.jsonnet",
        "(import 'ROOT/fixtures/tiny.libsonnet') + { epochs:: 1, data_loader+: {hold_out: 8},"
        "train_data_path: self.sample('hotpot_train.json'), validation_data_path: null,"
        + ("dataset_reader+: {training_margin: null} }" if name == "reranker" else "}"),
    )


@pytest.fixture(scope="session")
def real_data():
    return Path(os.environ["MHQA_DATA"])


@pytest.fixture(scope="session")
def stand_in_spacy_model(tmp_path_factory):
    import spacy

    # Not English, whose tokenizer takes a second to save and load.
    pipeline, folder = spacy.blank("xx"), tmp_path_factory.mktemp("spacy")
    pipeline.tokenizer = spacy.tokenizer.Tokenizer(
        pipeline.vocab, suffix_search=re.compile(r"\W$").search
    )
    pattern = [{"IS_TITLE": True, "OP": "+"}]
    pipeline.add_pipe("entity_ruler").add_patterns([{"label": "NAME", "pattern": pattern}])
    pipeline.to_disk(folder)
    return folder


@pytest.fixture(scope="session")
def checkpoint(made_once):
    """Saves a tiny random checkpoint of a transformers family, and gives its folder."""

    def saved(family, answers=False):
        make = functools.partial(helpers.save_checkpoint, family=family, answers=answers)
        return str(made_once(f"{family}-{answers}", make))

    return saved


@pytest.fixture(scope="session")
def squad_data(tmp_path_factory):
    asked = {"id": "1", "question": "Who?", "answers": [{"text": "José", "answer_start": 11}]}
    paragraph = {"context": "It went to José, of Oslo.", "qas": [asked]}
    path = tmp_path_factory.mktemp("squad") / "squad.json"
    return helpers.write_lines(path, [{"data": [{"paragraphs": [paragraph]}]}])


@pytest.fixture(scope="session")
def squad_archive(checkpoint, squad_data, trained_once):
    addition = f"""{{ encoder:: '{checkpoint("roberta")}', train_data_path: '{squad_data}',
        validation_data_path: '{squad_data}',
        trainer+: {{ optimizer+: {{ lr: 0.01 }}, num_epochs: 12, patience: 12 }} }}"""
    return trained_once("squad", "training_configs/squad.jsonnet", addition)


@pytest.fixture(scope="session")
def shrink(checkpoint, squad_data, squad_archive, selector_archive, stand_in_spacy_model):
    """Evaluates a config, with tiny stand-ins for all that it downloads or trains beforehand."""
    stages = {name: str(selector_archive(name)) for name in ("paragraphs", "reranker")}

    tiny = f"""{{ squad_archive:: '{squad_archive}', epochs:: 1, data:: '.',
        encoder:: if std.findSubstr('longformer', super.encoder) == []
            then '{checkpoint("roberta")}' else '{checkpoint("longformer")}' }}"""
    trees = {}

    def evaluated(folder, paths):
        """Together, which takes a fifth of the time."""
        fields = (f"'{path.relative_to(folder)}': (import '{path}') + {tiny}" for path in paths)
        return json.loads(evaluate_snippet("", f"{{ {', '.join(fields)} }}"))

    def shrunk(path):
        path = Path(path).resolve()
        tree = next((folder for folder in path.parents if folder.name == "training_configs"), None)
        if tree is None:
            config = evaluated(path.parent, [path])[path.name]
        else:
            if (key := sha256_of_files(tree.rglob("*"))) not in trees:
                trees[key] = evaluated(tree, tree.rglob("*.jsonnet"))
            config = copy.deepcopy(trees[key][str(path.relative_to(tree))])
        reader, encoder = config["dataset_reader"], config["model"].get("encoder", {})
        if config["data_loader"].pop("writer", None):  # It has tests of its own.
            config["data_loader"]["weights"] = None
            del config["trainer"]["optimizer"]["parameter_groups"][1]  # For a checkpoint's head.
            for block in (config["data_loader"], config["trainer"]["callbacks"][-1]):
                block["derive"] = {k: v for k, v in block["derive"].items() if "written" not in k}
        if "/ready-" in config["model"].get("archive_file", ""):  # A later stage of a ready model.
            for block in (config["data_loader"], config["trainer"]["callbacks"][-1]):
                for key in ("corpus", "derive", "weights"):
                    block.pop(key, None)
            del config["trainer"]["optimizer"]["parameter_groups"][1:]
            config["model"]["archive_file"] = "mhqa:base"
        if "recognizer" in reader:
            reader["recognizer"]["model"] = str(stand_in_spacy_model)
        if "archive" in reader.get("selector", {}):
            reader["selector"]["archive"] = stages[reader["selector"]["archive"].split("/")[1]]
        if reader.get("retriever", {}).get("corpus") == "wikipedia.index":
            reader["retriever"]["corpus"] = str(helpers.ROOT / "fixtures" / "documents")
        if "frozen_layers" in encoder:
            encoder["frozen_layers"] = 1
        for name in ("bi_attention", "head"):  # The papers' widths take most of a tiny run's time.
            block = config["model"].get(name) or {}
            if "hidden_dim" in block or block.get("type") == "cascade":
                block["hidden_dim"] = 32
        if "hold_out" in config["data_loader"]:
            config["data_loader"]["hold_out"] = 1
        if "training_margin" in reader:
            reader["training_margin"] = None
        config.pop("distributed", None)  # tests/training/test_distributed.py runs that.
        dataset = reader["type"].removesuffix("_mentions")
        dataset = dataset if dataset in ("wikihop", "2wiki", "musique") else "hotpot"
        data = squad_data if "squad" in reader["type"] else helpers.DATA / f"{dataset}_dev.*"
        config["train_data_path"] = str(data)
        config["validation_data_path"] = config["validation_data_path"] and str(data)
        return config

    return shrunk


@pytest.fixture
def search_models(made_once, cache, monkeypatch):
    """Tiny ones for hybrid search. Without them, tests are offline, and it searches by words."""
    folder = made_once("search", stand_ins.write_tiny_models)
    own_copy = PinnedCheckpoint.of_folder(folder / "embedder").own_copy
    own_copy.parent.mkdir(parents=True)
    shutil.copy(folder / "public.safetensors", own_copy)
    monkeypatch.setattr(encoders, "MODELS", folder)
    return folder
