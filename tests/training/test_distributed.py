"""Two gloo processes on loopback, with odd numbers of records and of batches."""

import json
import sys

import pytest
import torch.multiprocessing

from tests import helpers
from tests.helpers import DATA, REASONERS, records, write_lines


@pytest.mark.parametrize("reasoner", REASONERS)
def test_two_processes_validate_as_one_does(reasoner, tmp_path, monkeypatch):
    if reasoner != "bfr" and not torch.cuda.is_available():
        # Spawning takes twenty seconds of imports, and once is enough to check it.
        def fork(function, args, nprocs):
            torch.multiprocessing.start_processes(function, args, nprocs, start_method="fork")

        monkeypatch.setattr(torch.multiprocessing, "spawn", fork)
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    dev = write_lines(tmp_path / "dev.jsonl", records()[:13])
    addition = f"""{{ reasoner:: '{reasoner}', batch_size:: 3,
        distributed: {{ cuda_devices: [-1, -1] }},
        validation_data_path: '{dev}', train_data_path: '{DATA}/hotpot_dev.json',
        dataset_reader+: {{ max_instances: 15 }} }}"""
    config = helpers.derived_config(tmp_path, "fixtures/hotpot_bfr.jsonnet", addition)
    archive = helpers.train(config, tmp_path / "run")
    helpers.succeed("evaluate", archive, dev, "--output-file", tmp_path / "alone.json")
    alone = json.loads((tmp_path / "alone.json").read_text())
    together = json.loads((tmp_path / "run" / "metrics.json").read_text())
    assert alone["questions"] == 13
    assert {name: together[f"validation_{name}"] for name in alone} == pytest.approx(
        alone, abs=1e-4
    )


def test_a_bad_record_that_a_worker_finds_is_reported_in_one_line(tmp_path):
    data = helpers.write_lines(tmp_path / "bad.jsonl", ["{oops"])
    overrides = {"distributed": {"cuda_devices": [-1, -1]}, "train_data_path": str(data)}
    config = helpers.ROOT / "fixtures" / "hotpot_bfr.jsonnet"
    result = helpers.cli("train", config, "-s", tmp_path / "run", "-o", json.dumps(overrides))
    assert result.code == 1 and "record 1: Not valid JSON" in result.err.splitlines()[-1]
