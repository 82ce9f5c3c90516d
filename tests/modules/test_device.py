import json
from unittest import mock

import pytest
import torch

from mhqa_plugin.modules import device
from mhqa_plugin.training import trainer
from tests.helpers import ROOT, cli, succeed


@pytest.mark.skipif(torch.cuda.is_available(), reason="simulates a card that cannot be used")
def test_a_card_that_torch_counts_but_cannot_use(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    given = json.dumps({"dataset_reader.max_instances": 2})
    result = succeed("train", ROOT / "fixtures/hotpot_bfr.jsonnet", "-s", tmp_path, "-o", given)
    assert "The CPU is used" in result.out
    assert (tmp_path / "model.tar.gz").exists()


@pytest.mark.skipif(torch.cuda.is_available(), reason="simulates a card that cannot be used")
def test_ask_chooses_as_training_does(archive, monkeypatch):
    args = ["mhqa", "ask", ROOT / "fixtures/documents", "Who?", "--model", archive("multi_hop")]
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    assert "The CPU is used" in succeed(*args).err
    assert "pytorch.org" in cli(*args, "--cuda-device", 0).err


def test_processes_prepare_their_data_before_they_meet(monkeypatch):
    events = mock.MagicMock()
    events.dist.barrier.side_effect = lambda _: loader.__len__.assert_called()
    loader = mock.MagicMock(spec=trainer.QuestionDataLoader)
    monkeypatch.setattr(trainer, "dist", events.dist)
    trainer._prepare_together([loader], -1)
    events.dist.barrier.assert_called_once_with(events.dist.new_group.return_value)
    assert events.dist.new_group.call_args.kwargs["backend"] == "gloo"


def test_the_named_card_is_asked_for_bf16(monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda card: (7 + card.index, 0))
    names = ("cuda:0", "cuda:1", "cpu")
    assert [device.has_bf16(torch.device(name)) for name in names] == [False, True, False]


def test_half_precision_on_a_simulated_card_avoids_cudnn_attention(monkeypatch):
    monkeypatch.setattr(torch, "autocast", mock.Mock())
    monkeypatch.setattr(torch.backends.cuda, "enable_cudnn_sdp", switch := mock.Mock())
    device.in_precision(torch.device("cpu"), torch.bfloat16)
    switch.assert_not_called()
    device.in_precision(torch.device("cuda"), torch.bfloat16)
    switch.assert_called_once_with(False)


def test_the_cards_share_the_spare_cores(monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 16)
    assert [device.spare_cores(torch.device("cuda"), n) for n in (1, 4, 32)] == [8, 3, 0]
    assert device.spare_cores(torch.device("cpu")) == 0


def test_bf16_prediction_is_refused_without_a_card(archive):
    result = cli("predict", archive("multi_hop"), ROOT / "fixtures/data/hotpot_dev.json", "--bf16")
    assert "--bf16 needs --cuda-device" in result.err
