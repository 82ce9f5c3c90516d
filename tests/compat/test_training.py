import json
import resource
import shutil
import sys
import warnings
from unittest import mock

import pytest
import torch
from allennlp.common import util
from allennlp.models.archival import archive_model
from allennlp.training import TrainerCallback, gradient_descent_trainer

from tests.helpers import ROOT, succeed


@pytest.mark.parametrize(
    "schedule", [{"type": "cosine", "t_initial": 3}, {"type": "reduce_on_plateau", "verbose": True}]
)
def test_a_schedule_trains_and_recovers(schedule, tmp_path):
    given = {"dataset_reader.max_instances": 1, "trainer.learning_rate_scheduler": schedule}
    args = ["train", ROOT / "fixtures/hotpot_bfr.jsonnet", "-s", tmp_path, "-o", json.dumps(given)]
    succeed(*args)
    (tmp_path / "model.tar.gz").unlink()
    succeed(*args, "--recover")
    assert (tmp_path / "model.tar.gz").exists()


def test_sparse_gradients_are_clipped_as_dense_ones_are():
    def clipped(sparse):
        torch.manual_seed(0)
        table, scale = torch.nn.Embedding(5, 3, sparse=sparse), torch.ones(3, requires_grad=True)
        (table(torch.tensor([1, 1, 4])) * scale).square().sum().backward()
        norm = gradient_descent_trainer.clip_grad_norm_([table.weight, scale], 0.1)
        return norm, table.weight.grad.to_dense(), scale.grad

    torch.testing.assert_close(clipped(True), clipped(False))


def test_gpu_memory_is_measured_without_a_warning(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    monkeypatch.setattr(torch.cuda, "max_memory_allocated", lambda: 7)
    monkeypatch.setattr(torch.cuda.memory, "reset_peak_memory_stats", lambda device: None)
    with warnings.catch_warnings(action="error"):
        assert util.peak_gpu_memory() == {0: 7}


def test_wandb_is_asked_only_for_what_it_still_has(tmp_path, monkeypatch):
    wandb = mock.Mock(spec=["init", "save", "watch"], __spec__=True)
    monkeypatch.setitem(sys.modules, "wandb", wandb)
    (tmp_path / "config.json").write_text("{}")
    TrainerCallback.by_name("wandb")(str(tmp_path)).on_start(mock.Mock())
    assert "anonymous" not in wandb.init.call_args.kwargs


def test_a_full_disk_leaves_the_old_archive(archive, tmp_path):
    run = shutil.copytree(archive("hotpot_bfr").parent, tmp_path / "run")
    before, names = (run / "model.tar.gz").read_bytes(), set(run.iterdir())
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            archive_model(run)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (run / "model.tar.gz").read_bytes() == before
    assert set(run.iterdir()) == names
