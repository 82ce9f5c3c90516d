"""The benchmarks measure what they say. tests/test_docs.py runs each one's command."""

import importlib
import logging
import os
import re
import sys
import time
from random import Random

import numpy as np
import pytest
import torch
from allennlp.common import Params

from benchmarks import common, cross_chunk, generated, gpu, order, speed, stored_runs
from benchmarks.memoised import MemoisedEncoder
from benchmarks.one_hop import checkpoint_answers
from benchmarks.plain_models import Ranker, Reader
from benchmarks.steps import TimedTraining
from mhqa_plugin.graphs import LinkGraphBuilder
from mhqa_plugin.modules import Encoder
from mhqa_plugin.records import parse_record
from mhqa_plugin.scoring import score_question
from tests import helpers
from tests.helpers import DATA, ROOT, batch_of, sample


def test_the_plain_pipeline_can_learn(checkpoint):
    torch.manual_seed(0)
    questions = [parse_record(helpers.record()), *sample()[:2]]
    ranker, reader = Ranker(checkpoint("bert")), Reader(checkpoint("roberta"))
    for model in (ranker, reader.requires_grad_()):
        optimizer, shuffler = torch.optim.Adam(model.parameters(), lr=5e-3), Random(0)
        for _ in range(60):
            optimizer.zero_grad()
            sum(model.loss(question, shuffler) for question in questions).backward()
            optimizer.step()
    for question in questions:
        bare = question.unlabelled()
        prediction = reader.predict(bare, ranker.best(bare, 2))
        assert score_question(prediction, question)["joint_em"] == 1


def test_a_memoised_encoder_gives_the_same_states_and_computes_them_once(tmp_path):
    reader, _ = helpers.build("fixtures/hotpot_bfr.jsonnet")
    text = batch_of(reader, sample()[:4])["text"]
    direct = Encoder(text["encoder"], load_weights=False, frozen=True)
    memoised = MemoisedEncoder(
        str(tmp_path), model_name=direct.model_name, load_weights=False, frozen=True
    )
    memoised.load_state_dict(direct.state_dict())
    first = memoised(text)
    torch.testing.assert_close(first, direct(text), atol=2e-3, rtol=1e-3)  # Stored in float16.
    memoised.transformer.forward = None
    assert torch.equal(memoised(text), first)


@pytest.mark.parametrize("part", ["encoder.transformer", "reasoner"])
def test_a_delay_is_counted_where_it_happens(part, tmp_path, monkeypatch):
    config = Params.from_file(ROOT / "fixtures/hotpot_bfr.jsonnet")
    run, delays = TimedTraining(config, str(DATA / "hotpot_dev.json"), str(tmp_path)), []
    monkeypatch.setattr(time, "perf_counter", lambda: len(delays))
    module = run._trainer.model.get_submodule(part)
    module.register_forward_pre_hook(lambda *_: delays.append("forward"))
    next(module.parameters()).register_hook(lambda _: delays.append("backward"))
    assert run.step()[:2] == (2, 0 if part == "reasoner" else 2)


def test_a_race_reports_the_ratio_of_times(monkeypatch, capsys):
    spent = []
    monkeypatch.setattr(time, "perf_counter", lambda: sum(spent))
    systems = {
        "slow": lambda records: spent.append(len(records) / 2),
        "fast": lambda records: spent.append(len(records) / 8),
    }
    speed.race(systems, [{}] * 200)
    assert capsys.readouterr().out.splitlines()[1:] == [
        "slow: 2.00 questions/s, 1.00 times the first",
        "fast: 8.00 questions/s, 4.00 times the first",
    ]


def test_the_graph_follows_a_chain_across_windows_and_the_encoder_alone_cannot(tmp_path):
    with_graph, without = (
        cross_chunk.accuracies(name, tmp_path, 100, 30) for name in ("bfr", "none")
    )
    assert sum(with_graph) >= 27
    assert sum(without) <= 15


def test_generated_records_hold_their_answers():
    for question in map(parse_record, generated.records(50)):
        texts = [question.paragraphs[index].text for index in question.labels.gold]
        assert len(texts) == 2
        assert question.labels.answers[0] in " ".join(texts)


@pytest.mark.parametrize(
    "flags", [["--cpu", "--questions", "2"], pytest.param([], marks=pytest.mark.gpu)], ids=str
)
def test_the_gpu_benchmark_needs_no_download(flags, monkeypatch, capsys):
    small = ["--size", "tiny", "--steps", "1", "--batch-size", "1", "--reasoners", "multi_hop"]
    monkeypatch.setattr(sys, "argv", ["gpu", *small, "--questions", "2", *flags])
    gpu.main()
    printed = capsys.readouterr().out
    assert printed.count("prediction, ") == 4
    rates = re.findall(r"([\d.]+) tokens/s", printed)
    assert len(rates) == printed.count("% waiting") == 6
    assert all(float(rate) > 0 for rate in rates)


def test_importing_a_benchmark_leaves_logging_alone(monkeypatch, caplog):
    monkeypatch.delenv("ALLENNLP_LOG_LEVEL", raising=False)
    caplog.set_level(logging.INFO)
    importlib.reload(common)
    assert "ALLENNLP_LOG_LEVEL" not in os.environ
    assert logging.getLogger().level == logging.INFO


def test_the_checkpoint_alone_answers_from_the_passages(checkpoint):
    questions = sample()[:3]
    answers = checkpoint_answers(checkpoint("roberta", answers=True), questions)
    for answer, question in zip(answers, questions, strict=True):
        assert answer and any(answer in paragraph.text for paragraph in question.paragraphs)


def test_a_random_order_keeps_the_edges_and_uses_each_one():
    reader, _ = helpers.build("fixtures/multi_hop.jsonnet")
    changed = 0
    for reading in batch_of(reader, sample()[:6])["metadata"]:
        true, drawn = (
            builder.build(reading.passage.nodes).arrays
            for builder in (LinkGraphBuilder(), order.RandomOrder())
        )
        sends = drawn["schedule"] > 0
        assert np.array_equal(sends | sends.T, true["edges"])
        assert np.array_equal(drawn["links"], true["links"])
        changed += not np.array_equal(drawn["schedule"], true["schedule"])
    assert changed >= 5


def test_runs_are_compared_question_by_question():
    hard_and_easy = np.random.default_rng(0).random((3, 50, 3))
    better, worse = (stored_runs.Runs(hard_and_easy + gain, [], 0, 0) for gain in (0.02, 0))
    assert better.minus(worse, "f1") == "+2.0 (2.0 to 2.0)"
