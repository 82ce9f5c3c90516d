"""What a release wrote opens in this one, and gives the same numbers. See README.md here."""

import gzip
import json
import re
import shutil
import socket
import tarfile
from pathlib import Path

import pytest

from mhqa_plugin.records import read_questions
from mhqa_plugin.records.wording import takes_yes_or_no
from mhqa_plugin.storage import bundle
from tests.helpers import assert_close, predict, succeed, take_a_step
from tests.releases import store, surface

FORMATS = sorted(Path(__file__).parent.glob("format_*"))
# The formats that were stored with all their parts, and not just an archive.
WHOLE = [folder for folder in FORMATS if (folder / "names.json").exists()]
ARCHIVES = [
    pytest.param(folder, name, id=f"{folder.name}-{name}")
    for folder in FORMATS
    for name in store.EVERY_ARCHIVE
    if (folder in WHOLE and name in store.ARCHIVES) or (folder / f"{name}.tar.gz").exists()
]


def unpack(path, folder):
    with tarfile.open(path) as members:
        members.extractall(folder, filter="data")


@pytest.fixture(params=WHOLE, ids=lambda path: path.name)
def stored(request, tmp_path, monkeypatch):
    """A release's folder. The test runs among its configs and fixtures, with no network."""

    def refuse(*args):
        raise AssertionError("A stored file needs no network.")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.chdir(tmp_path)
    unpack(request.param / "configs.tar.gz", tmp_path)
    return request.param


@pytest.fixture
def outputs(stored):
    return json.loads(gzip.decompress((stored / "outputs.json.gz").read_bytes()))


def as_released(value, released):
    """`value` without the keys that were added since."""
    if isinstance(released, dict):
        return {key: as_released(value[key], item) for key, item in released.items()}
    if isinstance(released, list):
        return [as_released(*pair) for pair in zip(value, released, strict=True)]
    return value


def assert_as_recorded(found, expected, data):
    """A line that was right is the same. In a wrong one, only the answer may have been corrected:
    widened to whole words, or no longer yes or no. Pruned text is now marked as truncated."""
    right = 0
    for now, then, question in zip(found, expected, read_questions(data), strict=True):
        is_right = then["answer"] in question.labels.answers
        right += is_right
        if not is_right and now["answer"] != then["answer"]:
            if then["answer_type"] == "span":
                assert then["answer"] in now["answer"]
                then = {k: v for k, v in then.items() if k not in ("answer", "answer_span")}
            else:
                assert not takes_yes_or_no(question.text)
                then = _scores_alone(then)
        if now.get("truncated") and then.get("truncated") is False:
            read = [p for p in question.paragraphs if p.title in _titles_read(then)]
            assert len(then["reasoning"]["nodes"]) <= sum(len(p.sentences) for p in read)
            then = then | {"truncated": True}
        assert_close(as_released(now, then), then)
    assert right >= 5


def _titles_read(line):
    return {node.get("title") for node in line["reasoning"]["nodes"]}


def _scores_alone(line):
    reasoning = line["reasoning"]
    nodes = [{k: v for k, v in node.items() if k != "evidence"} for node in reasoning["nodes"]]
    scores = {"answer_type": reasoning["scores"]["answer_type"]}
    kept = {"nodes": nodes, "messages": reasoning["messages"], "scores": scores}
    return {"paragraphs": line["paragraphs"], "reasoning": kept}


def test_every_format_is_stored():
    versions = range(1, bundle.FORMAT_VERSION + 1)
    assert [path.name for path in FORMATS] == [f"format_{version}" for version in versions]


@pytest.mark.parametrize(("stored", "name"), ARCHIVES, indirect=["stored"])
def test_an_archive_gives_its_recorded_lines(name, stored, outputs):
    shutil.rmtree("fixtures/tiny_encoder")
    expected = outputs["predictions"][name]
    found = predict(stored / f"{name}.tar.gz", store.data_of(name))
    assert_as_recorded(found, expected, store.data_of(name))


def test_a_checkpoint_from_mid_epoch_resumes(stored, outputs):
    unpack(stored / "checkpoint.tar.gz", ".")
    assert Path("interrupted/training_state_e1_b3.th").exists()
    succeed("train", "interrupted/config.json", "-s", "interrupted", "--recover")
    expected = outputs["predictions"]["resumed"]
    found = predict("interrupted/model.tar.gz", store.data_of("hotpot"))
    assert_as_recorded(found, expected, store.data_of("hotpot"))


def test_the_commands_report_the_same_figures_under_the_same_keys(stored, outputs, tmp_path):
    expected, found = outputs["reports"], store.reports(stored / "hotpot_bfr.tar.gz", tmp_path)
    assert surface.key_paths(expected) - surface.key_paths(found) == set()
    # The rest follows from the answers, which the tests above compare.
    same = {
        "inspect": expected["inspect"],
        "evaluate": {k: v for k, v in expected["evaluate"].items() if re.match("sel|loss", k)},
        "analyze": {k: v for k, v in expected["analyze"].items() if re.match("mes|dep|rea", k)},
    }
    assert_close(as_released(found, same), same)


def test_the_pair_features_keep_their_order_and_meaning(outputs):
    expected = outputs["pair_features"]
    assert_close(store.features()[: len(expected)], expected)


@pytest.mark.parametrize("name", ["hotpot_bfr", "hotpot_dfgn", "wikihop_bfr", "wikihop_dfgn"])
def test_a_released_config_trains(name, stored):
    limit = '{"dataset_reader.max_instances": 2}'
    succeed("train", f"fixtures/{name}.jsonnet", "-s", "run", "-o", limit)
    assert all(line["answer"] for line in predict("run/model.tar.gz", store.data_of(name)))


def test_every_option_of_the_released_configs_takes_a_step(stored, shrink, tmp_path):
    """A config is passed over if an earlier one had all of its keys and registered names."""
    configs = [shrink(path) for path in sorted(tmp_path.glob("training_configs/**/*.jsonnet"))]
    assert len(configs) > 30
    seen = set()
    for number, config in enumerate(sorted(configs, key=lambda c: -len(json.dumps(c)))):
        options = {*surface.key_paths(config), *re.findall(r'"type": "\w+"', json.dumps(config))}
        if not options <= seen:
            take_a_step(config, tmp_path / f"run{number}")
        seen |= options


@pytest.mark.parametrize("stored", FORMATS[2:], indirect=True, ids=lambda path: path.name)
def test_a_saved_folder(stored, outputs, tmp_path):
    unpack(stored / "saved.tar.gz", tmp_path)
    data = store.data_of("hotpot")
    assert_as_recorded(predict("saved", data), outputs["predictions"]["saved"], data)
