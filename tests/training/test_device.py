import json

import pytest
import torch

from tests.helpers import ROOT, succeed


@pytest.mark.skipif(torch.cuda.is_available(), reason="simulates a card that cannot be used")
def test_a_card_that_torch_counts_but_cannot_use(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    given = json.dumps({"dataset_reader.max_instances": 2})
    result = succeed("train", ROOT / "fixtures/hotpot_bfr.jsonnet", "-s", tmp_path, "-o", given)
    assert "cannot use it, so the CPU is used" in result.out
    assert (tmp_path / "model.tar.gz").exists()
