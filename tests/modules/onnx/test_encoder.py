"""The graph against the transformer that it was written from, and its cache."""

import multiprocessing
import os
import shutil
import subprocess
import sys
from random import Random

import pytest
import torch

from mhqa_plugin.api import load
from mhqa_plugin.dataset_readers import WikiHopReader
from mhqa_plugin.models import onnx_loading
from mhqa_plugin.modules import Encoder
from mhqa_plugin.modules.onnx import conversion
from mhqa_plugin.modules.onnx import conversion as smoothing
from mhqa_plugin.modules.onnx.encoder import OnnxEncoder, Shape
from mhqa_plugin.predictors import QuestionPredictor
from tests.helpers import DATA, ROOT, assert_close, batch_of, predict, sample, succeed

ON = {"model.compiled": True}


@pytest.fixture(autouse=True)
def graphs(tmp_path, monkeypatch):
    monkeypatch.setenv("ALLENNLP_CACHE_ROOT", str(tmp_path))
    return tmp_path / "mhqa" / "graphs"


@pytest.mark.parametrize("int8", [False, True])
@pytest.mark.parametrize("family", ["bert", "roberta"])
@torch.no_grad()
def test_states_are_the_transformers_whatever_the_batch(family, int8, checkpoint, tmp_path):
    name, questions = checkpoint(family), sample("wikihop_dev.json")[:3]
    encoder, reader = Encoder(name, num_markers=4).eval(), WikiHopReader(name, max_tokens=96)
    torch.manual_seed(0)
    for parameter in encoder.parameters():  # Or attention would be uniform, and each bias zero.
        parameter.add_(torch.randn_like(parameter), alpha=0.15)
    conversion.convert(encoder.transformer, encoder.markers.numpy(), int8, tmp_path)
    shape = Shape(name, 32, encoder.transformer.config.vocab_size, 512, False, int8)
    compiled, text = OnnxEncoder(tmp_path, shape), batch_of(reader, questions)["text"]
    assert text["windows"].size(1) > 1
    states, exact = compiled(text), encoder(text)
    error = (states - exact).norm() / exact.norm()
    assert 1e-4 < error < 0.05 if int8 else error < 1e-5
    torch.set_num_threads(3)
    try:
        on_three = OnnxEncoder(tmp_path, shape)
    finally:
        torch.set_num_threads(1)
    for question, row in zip(questions, states, strict=True):
        (alone,) = on_three(batch_of(reader, [question])["text"])
        torch.testing.assert_close(alone, row[: len(alone)], atol=1e-5, rtol=0)


@pytest.mark.parametrize("source", ["attention.output.LayerNorm", "intermediate.dense"])
@torch.no_grad()
def test_one_large_channel_does_not_coarsen_the_others(source, checkpoint, tmp_path, monkeypatch):
    name = checkpoint("roberta")
    encoder, reader = Encoder(name, num_markers=4).eval(), WikiHopReader(name, max_tokens=96)
    torch.manual_seed(0)
    for parameter in encoder.parameters():
        parameter.add_(torch.randn_like(parameter), alpha=0.15)
    layer = encoder.transformer.encoder.layer[0]
    layer.get_submodule(source).bias[0] = 200
    # Trained layers give such a channel small weights.
    layer.intermediate.dense.weight[:, 0] /= 200
    layer.output.dense.weight[:, 0] /= 200
    layer.output.dense.bias[0] -= 200 * ("LayerNorm" in source)
    text = batch_of(reader, sample("wikihop_dev.json")[:1])["text"]

    def error(folder):
        folder.mkdir()
        conversion.convert(encoder.transformer, encoder.markers.numpy(), True, folder)
        shape = Shape(name, 32, encoder.transformer.config.vocab_size, 512, False, True)
        return (OnnxEncoder(folder, shape)(text) - encoder(text)).norm()

    smoothed = error(tmp_path / "smoothed")
    monkeypatch.setattr(smoothing, "channel_scales", torch.ones_like)
    assert smoothed < error(tmp_path / "plain") / 2


def test_a_channels_scale_is_the_root_of_its_excess_as_a_power_of_two():
    peaks = torch.tensor([0, 1, 3, 3, 3, 5, 12, 40, 3000])
    assert smoothing.channel_scales(peaks).tolist() == [1, 1, 1, 1, 1, 1, 2, 4, 32]
    assert smoothing.channel_scales(torch.zeros(3)).tolist() == [1, 1, 1]


@pytest.mark.parametrize("name", ["multi_hop", "hotpot_dfgn", "wikihop_bfr"])
def test_lines_are_the_same_and_the_second_load_builds_no_transformer(name, archive, monkeypatch):
    questions = sample("wikihop_dev.json" if "wikihop" in name else "hotpot_dev.json")
    expected = load(archive(name)).predictor.predict_questions(questions)
    for _ in range(2):
        predictor = load(archive(name), overrides=ON).predictor
        assert isinstance(predictor._model.encoder, OnnxEncoder)
        assert_close(predictor.predict_questions(questions), expected)
        monkeypatch.setattr(Encoder, "__init__", None)


def test_a_saved_folder_is_compiled_unless_told_otherwise(ready_stand_ins):
    assert isinstance(load().predictor._model.encoder, OnnxEncoder)
    assert type(load(overrides={"model.compiled": False}).predictor._model.encoder) is Encoder


def test_other_weights_get_another_graph(archive, graphs, tmp_path):
    run = shutil.copytree(archive("hotpot_bfr").parent, tmp_path / "run")
    load(run, overrides=ON)
    torch.save({k: 2 * v for k, v in torch.load(run / "best.th").items()}, run / "best.th")
    load(run, overrides=ON)
    load(run, int8=True)
    assert len(list(graphs.iterdir())) == 3


def test_a_damaged_graph_is_made_anew(archive, graphs, caplog):
    def lines():
        return load(archive("hotpot_bfr"), overrides=ON).predictor.predict_questions(sample()[:1])

    expected, random = lines(), Random(0)
    for number, path in enumerate(sorted(graphs.glob("*/*"))):
        whole = path.read_bytes()
        at = random.randrange(len(whole))
        changed = whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]
        path.unlink() if number == 0 else path.write_bytes([changed, whole[:at]][number % 2])
        caplog.clear()
        assert lines() == expected
        assert "made anew" in caplog.text


def test_the_cache_may_be_off_or_unusable(archive, graphs, monkeypatch, caplog):
    monkeypatch.setenv("MHQA_GRAPHS_MB", "0")
    assert load(archive("hotpot_bfr"), overrides=ON).answer("Who?", ["It is Ida."]).text
    graphs.rmdir()
    graphs.touch()
    assert load(archive("hotpot_bfr"), overrides=ON).answer("Who?", ["It is Ida."]).text
    assert "without the cache" in caplog.text


def test_workers_change_nothing(archive):
    model, data = archive("multi_hop"), DATA / "hotpot_train.json"
    assert predict(model, *[data] * 4, "--workers", 2) == predict(model, *[data] * 4)


def test_pruning_has_a_switch(archive, tmp_path):
    given = '{"dataset_reader.keep_sentences": 1, "dataset_reader.keep_chance": 0.5}'
    succeed("mhqa", "save", archive("multi_hop"), "-o", tmp_path / "saved", "--overrides", given)
    pruned, switched, whole = (
        [
            len(line["reasoning"]["nodes"])
            for line in predict(model, DATA / "hotpot_dev.json", *flags)
        ]
        for model, flags in (
            (tmp_path / "saved", []),
            (tmp_path / "saved", ["--no-pruning"]),
            (archive("multi_hop"), []),
        )
    )
    assert sum(pruned) < sum(whole)
    assert switched == whole


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_bf16_prediction_is_near_fp32(device, archive):
    predictor = load(archive("multi_hop"), 0 if device == "cuda" else -1).predictor
    confidences = []
    for predictor.bf16 in (False, True):
        lines = predictor.predict_entries(sample())
        confidences.append([line["answerable"] for _, line in lines])
    assert confidences[0] != confidences[1]
    assert confidences[0] == pytest.approx(confidences[1], abs=0.05)


def test_a_forked_process_answers(archive):
    model = load(archive("hotpot_bfr"), overrides=ON)
    expected = model.answer("Who?", ["It is Ida."])
    child = multiprocessing.get_context("fork").Process(
        target=lambda: os._exit(model.answer("Who?", ["It is Ida."]) != expected), daemon=True
    )
    child.start()
    child.join(20)
    assert child.exitcode == 0


def test_a_predictors_own_methods_and_its_batch_limit_hold(archive):
    class Marking(QuestionPredictor):
        def predict_batch_instance(self, instances):
            return [line | {"mine": True} for line in super().predict_batch_instance(instances)]

    plain, sizes = load(archive("hotpot_bfr"), overrides=ON).predictor, []
    assert Marking(plain._model, plain.reader).predict_questions(sample()[:1])[0]["mine"]
    plain._model.register_forward_hook(lambda _, __, out: sizes.append(len(out["metadata"])))
    QuestionPredictor(plain._model, plain.reader, batch_tokens=1).predict_questions(sample()[:3])
    assert sizes == [1, 1, 1]


def test_what_a_killed_conversion_left_is_removed(archive, graphs):
    (left := graphs / "tmp1" / "draft").mkdir(parents=True)
    os.utime(left, (0, 0))
    load(archive("hotpot_bfr"), overrides=ON)
    assert not left.parent.exists()


@pytest.mark.parametrize("name", ["modules/encoder/adapters.py", "storage/weights.py"])
def test_the_key_covers_the_code_that_merges_adapters(name, tmp_path):
    package = shutil.copytree(
        ROOT / "mhqa_plugin", tmp_path / "mhqa_plugin", ignore=shutil.ignore_patterns("ready")
    )
    script = "from mhqa_plugin.storage.checksums import sha256_of_code; print(sha256_of_code())"
    digests = set()
    for _ in range(2):
        digests.add(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path))
        with (package / name).open("a") as source:
            source.write("# Changed.\n")
    assert len(digests) == 2


def test_other_code_converts_anew(archive, graphs, monkeypatch):
    load(archive("multi_hop"), int8=True)
    monkeypatch.setattr(onnx_loading, "sha256_of_code", lambda: "other")
    load(archive("multi_hop"), int8=True)
    assert len(list(graphs.iterdir())) == 2
