"""Models from other people. The markers here are harmless files in a temporary folder."""

import json
import shutil
import sys
import tarfile
from random import Random

import pytest

from mhqa_plugin import load
from mhqa_plugin.errors import InputError
from tests.helpers import DATA, TINY, cli, predict

DEV = DATA / "hotpot_dev.json"
PARTS = ("config.json", "meta.json", "best.th", "vocabulary", "mhqa")


@pytest.fixture
def run(archive, tmp_path):
    return shutil.copytree(archive("hotpot_bfr").parent, tmp_path / "run")


def change(path, edit):
    config = json.loads(path.read_text())
    edit(config)
    path.write_text(json.dumps(config))


def refusal(model, command="predict"):
    result = cli(command, model, DEV)
    assert result.code == 1
    (line,) = [row for row in result.err.splitlines() if row.startswith("error: ")]
    assert result.err.rstrip().endswith(line)
    return line


@pytest.mark.parametrize(
    ("block", "command"),
    [("dataset_reader", "predict"), ("model", "predict"), ("data_loader", "evaluate")],
)
def test_a_config_imports_and_calls_nothing(block, command, run, tmp_path, monkeypatch):
    marker = tmp_path / "marker"
    (tmp_path / "stranger.py").write_text(f"open({str(marker)!r}, 'w').close()")
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("stranger.Thing", "logging.FileHandler"):
        given = {block: {"type": name, "filename": str(marker)}}
        change(run / "config.json", lambda config, given=given: config.update(given))
        assert "--include-package" in refusal(run, command)
    assert not marker.exists() and "stranger" not in sys.modules


def test_an_imported_subclass_may_be_named_in_full(run):
    expected, name = predict(run, DEV), "mhqa_plugin.dataset_readers.spans.HotpotReader"
    change(run / "config.json", lambda config: config["dataset_reader"].update(type=name))
    assert predict(run, DEV) == expected


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"_pretrained": {"archive_file": "other.tar.gz"}}, "another archive"),
        ({"config_overrides": {"_attn_implementation": "owner/kernel"}}, "author's choice"),
        ({"trust_remote_code": True}, "author's choice"),
        ({"model_name": f"{TINY}/."}, "lacks its own copy"),
    ],
)
def test_a_config_reaches_for_nothing_outside(options, cause, run):
    change(run / "config.json", lambda config: config["model"]["encoder"].update(options))
    assert cause in refusal(run)


def test_the_config_is_not_jsonnet(run):
    path = run / "config.json"
    path.write_text(path.read_text() + " + { note: importstr 'meta.json' }")
    with pytest.raises(InputError, match="not plain JSON"):
        load(run)


def test_an_encoder_that_needs_its_own_code_is_refused(run, monkeypatch):
    asked = []
    monkeypatch.setattr("builtins.input", asked.append)
    own = {"model_type": "stranger", "auto_map": {"AutoConfig": "stranger.Config"}}
    change(next(run.glob("mhqa/encoder-*/config.json")), lambda config: config.update(own))
    assert "custom code" in refusal(run)
    assert asked == []


@pytest.mark.parametrize("part", ["best.th", "meta.json", "mhqa/format.json", "mhqa/*/*.json"])
def test_a_cut_file_is_refused_in_one_line(part, run):
    for path in run.glob(part):
        whole = path.read_bytes()
        path.write_bytes(whole[: len(whole) // 2])
        assert refusal(run)
        path.write_bytes(whole)


def test_a_changed_bit_in_a_runs_weights_is_refused(run):
    weights = bytearray((run / "best.th").read_bytes())
    weights[len(weights) // 2] ^= 1
    (run / "best.th").write_bytes(weights)
    assert "checksum" in refusal(run)


def test_a_damaged_archive_never_loads(archive, tmp_path):
    whole, random, path = archive("hotpot_bfr").read_bytes(), Random(0), tmp_path / "model.tar.gz"
    # The first bytes are gzip's header, whose name and time mean nothing.
    for place in [*random.sample(range(40, len(whole)), 20), len(whole) - 5]:
        flipped = whole[:place] + bytes([whole[place] ^ 16]) + whole[place + 1 :]
        for damaged in (flipped, whole[:place]):
            path.write_bytes(damaged)
            with pytest.raises(InputError, match="not a usable model archive"):
                load(path)


@pytest.mark.parametrize("missing", ["config.json", "best.th", "vocabulary", "mhqa"])
def test_a_missing_member_is_refused(missing, run, tmp_path):
    with tarfile.open(tmp_path / "model.tar.gz", "w:gz") as packed:
        for part in set(PARTS) - {missing}:
            packed.add(run / part, part)
    assert refusal(tmp_path / "model.tar.gz")


def test_the_unpacked_size_has_a_limit(archive, monkeypatch):
    model = archive("hotpot_bfr")
    monkeypatch.setenv("MHQA_ARCHIVE_MB", "0")
    assert "MHQA_ARCHIVE_MB" in refusal(model)
