"""A run that is killed and recovered ends with the weights of an unbroken one, dropout on."""

import json
import multiprocessing
import os
import signal
from pathlib import Path

import pytest
import torch

from mhqa_plugin.models import SpanAnsweringModel
from tests import helpers

OVERRIDES = {
    "trainer.num_epochs": 2,
    "trainer.num_gradient_accumulation_steps": 2,
    "trainer.checkpointer.save_every_num_batches": 1,
    "trainer.validation_metric": "-loss",
    "data_loader.batch_size": 5,
}


def run(folder, kill_at=None, recover=False):
    """Trains in a child process, and returns the ids of each training batch that it saw."""
    log = folder.with_suffix(".log")

    def child():
        forward, save, writes = SpanAnsweringModel.forward, torch.save, []

        def logged(self, **batch):
            if self.training:
                with log.open("a") as stream:
                    print(json.dumps([r.question.id for r in batch["metadata"]]), file=stream)
                if kill_at == len(log.read_text().splitlines()):
                    os.kill(os.getpid(), signal.SIGKILL)
            return forward(self, **batch)

        def torn(state, path):
            save(state, path)
            writes.append(Path(path).name)
            if kill_at == f"during {writes[-1]}":
                os.truncate(path, os.path.getsize(path) // 2)
            if kill_at in (f"during {writes[-1]}", f"after {writes[-1]}"):
                os.kill(os.getpid(), signal.SIGKILL)

        SpanAnsweringModel.forward, torch.save = logged, torn
        config = helpers.ROOT / "fixtures/hotpot_bfr.jsonnet"
        helpers.succeed(
            "train", config, "-s", folder, "-o", json.dumps(OVERRIDES), *["-r"] * recover
        )

    log.write_text("")
    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join(120)
    process.kill()
    assert process.exitcode == (-signal.SIGKILL if kill_at else 0)
    return log.read_text().splitlines()


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken") / "run"
    return run(folder), torch.load(folder / "best.th")


@pytest.mark.skipif(torch.cuda.is_available(), reason="forks, and is exact on a CPU only")
@pytest.mark.parametrize(
    ("kill_at", "batches_saved"),
    [
        (6, 4),
        (13, 11),
        ("during model_state_e0_b3.th", 4),
        ("during training_state_e1_b2.th", 11),
        ("after training_state_e0_b5.th", 9),
        ("after training_state_e2_b0.th", 18),
    ],
)
def test_recovery(kill_at, batches_saved, unbroken, tmp_path):
    batches, weights = unbroken
    run(tmp_path / "run", kill_at)
    assert run(tmp_path / "run", recover=True) == batches[batches_saved:]
    torch.testing.assert_close(torch.load(tmp_path / "run" / "best.th"), weights, atol=0, rtol=0)
