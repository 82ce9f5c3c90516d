import json
from unittest import mock

import pytest
import torch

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
    trainer._prepare_together([loader, None], -1)
    events.dist.barrier.assert_called_once_with(events.dist.new_group.return_value)
    assert events.dist.new_group.call_args.kwargs["backend"] == "gloo"
