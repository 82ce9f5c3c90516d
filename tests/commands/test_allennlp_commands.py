"""Each command that `allennlp --help` lists works with our configs, or says what it needs."""

import json
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.helpers import ROOT, cli, succeed

CONFIG = ROOT / "fixtures" / "hotpot_bfr.jsonnet"


@pytest.mark.parametrize(
    ("args", "need"),
    [
        (["push-to-hf", "-n", "mine", "-a", "model.tar.gz"], "mhqa save"),
        (["checklist", "model.tar.gz", "sentiment-analysis"], "checklist library"),
        (["print-results", "no-such-folder"], "no metrics.json"),
        (["train", CONFIG, "-s", "unmade", "-o", '{"trainer.num_epochs": 0}'], "at least 1"),
        (["diff", "no-such.th", "no-such.th"], "no-such.th"),
    ],
)
def test_one_line(args, need):
    result = cli(*args)
    (line,) = result.err.strip().splitlines()
    assert result.code == 1
    assert need in line


def test_print_results_without_keys(archive):
    header, row = succeed("print-results", archive("hotpot_bfr").parent).out.splitlines()
    assert "best_validation_f1" in header.split(", ")
    assert "N/A" not in row


def test_find_lr(tmp_path, monkeypatch):
    args = ["find-lr", CONFIG, "-s", tmp_path, "--num-batches", 11, "--end-lr", 0.01]
    if find_spec("matplotlib") is None:
        assert "pip install matplotlib" in cli(*args).err
    plots = []
    monkeypatch.setattr("mhqa_plugin.commands.subcommands.find_spec", bool)
    monkeypatch.setattr(
        "allennlp.commands.find_learning_rate._save_plot", lambda *plot: plots.append(plot)
    )
    succeed(*args)
    ((rates, losses, _),) = plots
    assert rates[-1] == pytest.approx(0.01)
    assert len(losses) == 12


def test_commands_that_only_read(archive, tmp_path):
    assert "Success" in succeed("count-instances", CONFIG).out
    succeed("build-vocab", CONFIG, tmp_path / "vocab.tar.gz")
    assert (tmp_path / "vocab.tar.gz").exists()
    best = archive("hotpot_bfr").with_name("best.th")
    assert "encoder.transformer" in succeed("diff", best, best).out
    assert str(best) in succeed("cached-path", best).out


def test_a_start_is_quiet(tmp_path):
    (tmp_path / "metrics.json").write_text(json.dumps({"epoch": 1}))
    command = [sys.executable, "-m", "mhqa_plugin", "print-results", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stderr == ""
    assert len(result.stdout.splitlines()) == 2
