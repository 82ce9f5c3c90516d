import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from allennlp.common.checks import ConfigurationError
from allennlp.models import load_archive

from mhqa_plugin import load
from mhqa_plugin.dataset_readers import HotpotReader, WikiHopReader
from mhqa_plugin.modules import Encoder
from mhqa_plugin.modules.onnx import int8
from tests.helpers import DATA, assert_close, batch_of, predict, sample, succeed


def literal_int8(linear, x):
    rows = []
    for token in x.double():
        step = (token.max() - token.min()) / 255
        seen = ((token - token.min()) / step).round() * step + token.min() if step else token
        rows.append([])
        for weights in linear.weight.double():
            level = weights.abs().max() / 63
            rows[-1].append(seen @ ((weights / level).round() * level) if level else 0.0)
    return torch.tensor(rows).float() + (0 if linear.bias is None else linear.bias)


@pytest.mark.parametrize("seed", range(4))
@torch.no_grad()
def test_the_layer_follows_its_equation(seed):
    torch.manual_seed(seed)
    linear = torch.nn.Linear(24, 7, bias=seed % 2 == 0)
    x = torch.randn(6, 24) * torch.logspace(-2, 1, 6).unsqueeze(1)
    # A silent output, a flat token, and the greatest products side by side, which could overflow.
    linear.weight[0], linear.weight[1], x[0], x[1], x[1, 0] = 0, 1, 0.5, 1, -1
    found = int8.Int8Linear(linear)(x.view(2, 3, 24))
    torch.testing.assert_close(found.view(6, 7), literal_int8(linear, x), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("family", ["bert", "roberta", "modernbert", "longformer"])
@torch.no_grad()
def test_states_stay_close_and_ignore_the_batch_exactly(family, checkpoint):
    name = checkpoint(family)
    reader, encoder, questions = HotpotReader(name), Encoder(name).eval(), sample()[:4]
    text = batch_of(reader, questions)["text"]
    exact = encoder(text)
    encoder.use_int8()
    states = encoder(text)
    assert 0 < (states - exact).abs().max() < 0.02
    for question, row in zip(questions, states, strict=True):
        (alone,) = encoder(batch_of(reader, [question])["text"])
        assert torch.equal(alone, row[: len(alone)])


@torch.no_grad()
def test_threads_change_nothing_and_are_given_back(checkpoint):
    name = checkpoint("roberta")
    encoder = Encoder(name, num_markers=4).eval()
    reader = WikiHopReader(name, max_tokens=96)
    text = batch_of(reader, sample("wikihop_dev.json")[:3])["text"]
    assert text["windows"].size(1) > 1
    encoder.use_int8()
    on_one = encoder(text)
    torch.set_num_threads(3)
    try:
        assert torch.equal(encoder(text), on_one)
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(1)


def test_callers_that_overlap_leave_the_thread_count_alone():
    def encode(present):
        time.sleep(0.1)
        return present.unsqueeze(-1)

    def call(delay):
        time.sleep(delay)
        int8.encode_one_by_one(encode, [torch.ones(1, 2)])
        return torch.get_num_threads()

    torch.set_num_threads(3)
    try:
        with ThreadPoolExecutor(2) as callers:
            assert list(callers.map(call, [0, 0.05])) == [3, 3]
    finally:
        torch.set_num_threads(1)


def test_an_override_of_the_whole_model_keeps_the_option(archive):
    path = archive("hotpot_bfr")
    overrides = {"model": load_archive(path).config["model"].as_dict()}
    assert load(path, overrides=overrides, int8=True).predictor._model.encoder.is_int8


def test_an_encoder_with_a_constructor_of_its_own_predicts(archive):
    class Own(Encoder):
        def __init__(self, inner):
            torch.nn.Module.__init__(self)
            self.inner = inner

        def forward(self, text):
            return self.inner(text)

    plain = load(archive("hotpot_bfr")).predictor
    expected, model = plain.predict_questions(sample()), plain._model
    model.encoder = Own(model.encoder)
    assert type(plain)(model, plain.reader).predict_questions(sample()) == expected


@pytest.mark.parametrize("name", ["hotpot_bfr", "hotpot_dfgn", "wikihop_bfr"])
def test_one_option_on_an_archive(name, archive, tmp_path):
    path, data = archive(name), DATA / f"{name.split('_')[0]}_dev.json"
    lines = predict(path, data, "--int8", "-o", '{"dataset_reader.max_instances": 99}')
    assert_close(lines, predict(path, data, "--int8", "--batch-size", 1))
    assert lines == load(path, int8=True).predictor.predict_questions(sample(data.name))
    ours, exact = ([x["confidence"] for x in run] for run in (lines, predict(path, data)))
    assert ours != exact
    assert ours == pytest.approx(exact, abs=0.02)
    losses = []
    for flags in ([], ["--int8"]):
        succeed("evaluate", path, data, "--output-file", tmp_path / "metrics.json", *flags)
        losses.append(json.loads((tmp_path / "metrics.json").read_text())["loss"])
    assert 0 < abs(losses[0] - losses[1]) < 0.05


def test_telemetry_is_off():
    int8.Int8Linear(torch.nn.Linear(2, 2))
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_a_gpu_and_a_selector_are_refused(archive, selector_archive):
    with pytest.raises(ConfigurationError, match="int8 runs on a CPU"):
        load_archive(archive("hotpot_bfr"), cuda_device=0, overrides={"model.int8": True})
    with pytest.raises(ConfigurationError, match="for answering models"):
        load_archive(selector_archive("paragraphs"), overrides={"model.int8": True})
