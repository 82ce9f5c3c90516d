import json
import os
import shutil
import subprocess
import sys
import tomllib

from mhqa_plugin.storage.checksums import verified_files
from tests.helpers import ROOT


def test_the_wheel_holds_all_that_training_the_report_and_asking_need(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    left_out = shutil.ignore_patterns(
        ".*", "runs", "build", "dist", "__pycache__", "*.egg-info", "tests"
    )
    shutil.copytree(ROOT, source, ignore=left_out)
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-index",
        "--no-build-isolation",
        "--no-deps",
    ]
    subprocess.run([*pip, "--no-compile", "--quiet", "--target", site, source], check=True)
    shutil.rmtree(source)
    script = f"""
import sys, allennlp, mhqa_plugin
from allennlp.commands import main
assert all(module.__file__.startswith({str(site)!r}) for module in (allennlp, mhqa_plugin))
for command in (
    "mhqa init .",
    "train fixtures/hotpot_bfr.jsonnet -s run",
    "mhqa explain run/model.tar.gz fixtures/data/hotpot_dev.json",
):
    sys.argv = ["allennlp", *command.split()]
    main()
for news in ("The zebra is in shed two.", "The zebra is on the slip."):
    open("fixtures/documents/news.txt", "w").write(news)
    for command in (
        "index fixtures/documents -o index --no-vectors",
        "ask index Zebra? --model run --json --retriever breadth_first",
    ):
        sys.argv = ["allennlp", "mhqa", *command.split()]
        main()
"""
    environment = os.environ | {"PYTHONPATH": str(site)}
    command = [sys.executable, "-c", script]
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    *_, update, answer = printed.splitlines()
    assert "1 read" in update
    assert json.loads(answer)["evidence"][0]["text"] == "The zebra is on the slip."
    assert "Phobos" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert (site / "allennlp" / "LICENSE").exists()
    for name in ("base", "tiny"):
        assert "weights.safetensors" in verified_files(
            site / "mhqa_plugin" / "storage" / "ready" / name
        )
        assert (site / "mhqa_plugin" / "storage" / "ready" / name / "README.md").exists()
    assert [path.name.partition("-")[0] for path in site.glob("*.dist-info")] == ["mhqa_plugin"]


def test_every_dependency_has_a_lower_bound_and_python_an_upper_one():
    """docs/development.md says how to run the tests on the lowest versions."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert [name for name in project["dependencies"] if "=" not in name] == []
    assert "<" in project["requires-python"]
