"""Saving, sharing and the pinned checkpoint. The hub here is a server on loopback."""

import hashlib
import json
import shutil
from pathlib import Path
from random import Random

import pytest
import torch
from huggingface_hub import ModelCard, constants
from safetensors.torch import load_file

from mhqa_plugin import load
from mhqa_plugin.errors import InputError
from mhqa_plugin.storage import checksums, location
from mhqa_plugin.storage.weights import PinnedCheckpoint, read_weights
from tests.helpers import DATA, assert_close, cli, predict, succeed
from tests.storage.hub import COMMIT, serving

DEV = DATA / "hotpot_dev.json"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    monkeypatch.setenv("ALLENNLP_CACHE_ROOT", str(tmp_path / "allennlp"))
    with serving(tmp_path / "hub", monkeypatch) as running:
        yield running


@pytest.fixture
def saved(archive, tmp_path):
    succeed("mhqa", "save", archive("multi_hop"), "-o", tmp_path / "saved")
    return tmp_path / "saved"


@pytest.fixture
def adapted(trained_once, checkpoint, hub, tmp_path):
    """A run with adapters, whose checkpoint is on the hub as owner/encoder."""
    folder = checkpoint("roberta", answers=True)
    addition = f"""{{ encoder:: '{folder}', encoder_lr:: 1e-2, validation_data_path: null,
        model+: {{ encoder+: {{ adapters: {{ rank: 2, alpha: 6 }}, frozen_layers: 1 }} }} }}"""
    run = trained_once("adapted", "training_configs/multi_hop_cpu.jsonnet", addition).parent
    run = shutil.copytree(run, tmp_path / "run")
    config = run / "config.json"
    config.write_text(config.read_text().replace(folder, "owner/encoder"))
    for kind in ("encoder", "tokenizer"):
        name = hashlib.sha256(b"owner/encoder").hexdigest()[:12]
        next(run.glob(f"mhqa/{kind}-*")).rename(run / "mhqa" / f"{kind}-{name}")
    hub.repos["owner/encoder"] = Path(folder)
    return run


@pytest.fixture
def difference(adapted, hub, tmp_path):
    succeed("mhqa", "save", adapted, "-o", tmp_path / "difference", "--adapters")
    shutil.rmtree(hub.cache)
    hub.asked.clear()
    return tmp_path / "difference"


@pytest.mark.parametrize("name", ["multi_hop", "hotpot_dfgn", "wikihop_bfr"])
def test_a_saved_folder_answers_as_its_archive(name, archive, tmp_path):
    data = DATA / f"{'wikihop' if 'wikihop' in name else 'hotpot'}_dev.json"
    succeed("mhqa", "save", archive(name), "-o", tmp_path)
    before = sorted(tmp_path.rglob("*"))
    assert_close(predict(tmp_path, data), predict(archive(name), data))
    assert succeed("evaluate", tmp_path, data).out == succeed("evaluate", archive(name), data).out
    assert sorted(tmp_path.rglob("*")) == before
    assert "data_path" not in (tmp_path / "config.json").read_text()
    assert ModelCard.load(tmp_path / "README.md").data.library_name == "allennlp"
    assert "| `f1` |" in (card := succeed("mhqa", "models", tmp_path).out) or "accuracy" in card


def test_it_loads_from_the_hub(saved, hub):
    hub.repos["owner/model"] = saved
    for name in ("hf://owner/model", f"hf://owner/model@{COMMIT}"):
        assert predict(name, DEV) == predict(saved, DEV)
    assert "hf://owner/absent could not be fetched" in cli("predict", "hf://owner/absent", DEV).err


def test_saving_again_keeps_the_card_and_other_files(saved, archive):
    for name in ("README.md", "notes.txt"):
        (saved / name).write_text("Mine")
    succeed("mhqa", "save", archive("hotpot_bfr"), "-o", saved)
    assert [(saved / name).read_text() for name in ("README.md", "notes.txt")] == ["Mine"] * 2
    assert_close(predict(saved, DEV), predict(archive("hotpot_bfr"), DEV))
    files = {p.relative_to(saved).as_posix() for p in saved.rglob("*") if p.is_file()}
    assert files - set(checksums.listed_files(saved)) == {"README.md", "notes.txt", checksums.FILE}


def test_saving_replaces_nothing_that_it_did_not_write(archive, tmp_path):
    (tmp_path / "config.json").write_text("Mine")
    assert "already has a config" in cli("mhqa", "save", archive("multi_hop"), "-o", tmp_path).err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["Mine"]


def test_any_damage_is_refused(saved):
    random = Random(0)
    for name in checksums.listed_files(saved):
        whole = (saved / name).read_bytes()
        place = random.randrange(len(whole) or 1)
        for damaged in (whole[:place] + b"\xfe\xfd" + whole[place + 2 :], None):
            (saved / name).write_bytes(damaged) if damaged else (saved / name).unlink()
            with pytest.raises(InputError, match=r"is missing, or has changed|config"):
                load(saved)
        (saved / name).write_bytes(whole)
    (saved / checksums.FILE).write_text(json.dumps({"../x": ""}))
    with pytest.raises(InputError, match="outside the folder"):
        load(saved)


def test_the_difference_adds_up_to_the_trained_weights(adapted, difference):
    trained, found = (
        torch.load(adapted / "best.th"),
        read_weights(difference / "weights.safetensors"),
    )
    layer = "encoder.transformer.encoder.layer.1.output.dense"
    down, up = (trained[f"{layer}.lora_{part}.default.weight"] for part in "AB")
    change = sum(6 / 2 * torch.outer(up[:, rank], down[rank]) for rank in range(2))
    assert change.abs().max() > 0.01
    expected = trained[f"{layer}.base_layer.weight"] + change
    torch.testing.assert_close(found[f"{layer}.weight"], expected, atol=1e-5, rtol=0)
    stored = load_file(difference / "weights.safetensors")
    assert {key[-2:] for key in stored if "transformer" in key} == {".A", ".B"}
    assert not any("layer.0." in key for key in stored)
    ours, theirs = ([line["confidence"] for line in predict(m, DEV)] for m in (difference, adapted))
    assert_close(ours, theirs, 5e-3)


def test_the_checkpoint_is_fetched_once_at_its_commit(difference, hub):
    first = predict(difference, DEV)
    assert set(hub.asked) == {f"/owner/encoder/resolve/{COMMIT}/model.safetensors"}
    hub.asked.clear()
    assert_close(predict(difference, DEV, "-o", '{"model.compiled": false}'), first)
    assert hub.asked == []


@pytest.mark.parametrize("offline", [True, False])
def test_with_no_copy_it_says_what_to_fetch_and_where_to_put_it(
    offline, difference, hub, monkeypatch
):
    public, place = hub.repos.pop("owner/encoder"), PinnedCheckpoint.of_folder(difference).own_copy
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", offline)
    (message,) = cli("predict", difference, DEV).err.strip().splitlines()
    assert f"https://huggingface.co/owner/encoder/resolve/{COMMIT}/model.safetensors" in message
    assert f"put it at {place}" in message
    place.parent.mkdir(parents=True)
    place.write_bytes((public / "model.safetensors").read_bytes()[:-1] + b"?")
    assert "is not the file that this model was trained on" in cli("predict", difference, DEV).err
    shutil.copy(public / "model.safetensors", place)
    assert len(predict(difference, DEV)) == 16


def test_a_lower_rank_keeps_the_greatest_part_of_the_difference(adapted, difference, tmp_path):
    succeed("mhqa", "save", adapted, "-o", tmp_path / "cut", "--adapters", "--rank", 1)
    whole, cut = (load_file(f / "weights.safetensors") for f in (difference, tmp_path / "cut"))
    layer = next(key for key in whole if key.endswith(".A")).removesuffix("A")
    before, after = (own[layer + "B"].float() @ own[layer + "A"].float() for own in (whole, cut))
    assert (len(whole[layer + "A"]), len(cut[layer + "A"])) == (2, 1)
    assert (before - after).norm().item() == pytest.approx(before.svd().S[1].item(), rel=0.02)
    assert "with --adapters" in cli("mhqa", "save", adapted, "-o", tmp_path / "x", "--rank", 1).err


def test_adapters_are_refused_where_they_would_lose_weights(
    adapted, archive, checkpoint, hub, tmp_path
):
    hub.repos["owner/encoder"] = Path(checkpoint("bert", answers=True))
    for model, cause in (
        (adapted, "differs from"),
        (archive("multi_hop"), "a checkpoint with safetensors"),
    ):
        assert cause in cli("mhqa", "save", model, "-o", tmp_path / "out", "--adapters").err
    assert not (tmp_path / "out").exists()


def test_a_ready_model_goes_wherever_an_archive_does(ready_stand_ins, archive, tmp_path):
    assert_close(predict("mhqa:tiny", DEV), predict(archive("multi_hop"), DEV))
    assert "Joint" in succeed("evaluate", "mhqa:base", DEV).out
    succeed("mhqa", "explain", "mhqa:base", DEV, "-o", tmp_path / "report.html")
    folder, question = DATA.parent / "documents", "Who leads the Hull Team?"
    line = json.loads(succeed("mhqa", "ask", folder, question, "--json").out)
    assert line["best_guess"] == load().over(folder).ask(question).best_guess != ""
    assert "try mhqa:base or mhqa:tiny" in cli("predict", "mhqa:huge", DEV).err


@pytest.mark.parametrize("name", ["mhqa:base", "mhqa:tiny"])
def test_each_ready_model_is_whole_small_and_described(name):
    folder = location.locate(name)
    assert "weights.safetensors" in checksums.verified_files(folder)
    assert sum(path.stat().st_size for path in folder.rglob("*")) < 15e6
    assert len(PinnedCheckpoint.of_folder(folder).revision) == 40
    card = succeed("mhqa", "models", name).out
    assert card.startswith(f"# {name}") and card in succeed("mhqa", "models").out
    for part in ("CC BY-SA 4.0", "## Figures", "## Speed and size", "## What it is bad at"):
        assert part in card
