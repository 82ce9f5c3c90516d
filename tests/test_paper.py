"""`make paper`, `paper-wikihop` and `paper-ready` run whole, with tiny encoders and the sample."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from benchmarks import paper
from mhqa_plugin.models import SpanAnsweringModel
from mhqa_plugin.storage.checksums import verified_files
from tests.helpers import DATA, ROOT, succeed


@pytest.fixture
def make(tmp_path, monkeypatch, capsys, stand_in_spacy_model):
    """Runs a target's command in this process, and gives its table."""
    small = f"""{{ epochs:: 1, dataset_reader+: if std.objectHas(super.dataset_reader, 'recognizer')
        then {{ recognizer+: {{ model: '{stand_in_spacy_model}' }} }} else {{}} }}"""

    def run(target, *options, add="{}"):
        plan = ["make", "--dry-run", "--old-file", "setup", target, "ARGS=--cpu"]
        recipe = subprocess.run(plan, cwd=ROOT, capture_output=True, text=True, check=True).stdout
        words = shlex.split(re.search(r"-m benchmarks.paper (.*)", recipe)[1])
        more = ["--work", tmp_path / "work", "--add", f"{small} + {add}", *options]
        monkeypatch.setattr(sys, "argv", ["paper", *words, *map(str, more)])
        capsys.readouterr()
        paper.main()
        rows = [line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines()]
        return {row[0]: list(map(float, row[1:])) for row in rows[2:] if row[0]}

    return run


def data_of(dataset):
    return "--train", DATA / f"{dataset}_train.json", "--dev", DATA / f"{dataset}_dev.json"


def evaluated(model, dataset, tmp_path):
    scores = tmp_path / "scores.json"
    succeed(
        "evaluate", model, DATA / f"{dataset}_dev.json", "--always-answer", "--output-file", scores
    )
    return {name: 100 * value for name, value in json.loads(scores.read_text()).items()}


def test_the_papers_recipe_resumes_and_prints_both_rows(
    make, checkpoint, squad_data, tmp_path, monkeypatch, capsys
):
    encoders = "--encoder", checkpoint("roberta"), "--ranker", checkpoint("bert")
    options = *data_of("hotpot"), *encoders, "--squad", squad_data, squad_data
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(SpanAnsweringModel, "forward", lambda *_, **__: 1 / 0)
        make("paper", *options)
    earlier = [tmp_path / "work" / name / "model.tar.gz" for name in ("squad", "paragraphs")]
    times = [path.stat().st_mtime_ns for path in earlier]
    assert make("paper", *options)["This run"]
    shutil.rmtree(tmp_path / "work" / "reader")  # As after running out of memory.
    options += "--add-to", "reader", "{ batch_size:: 4 }"
    table = make("paper", *options)
    config = json.loads((tmp_path / "work" / "reader" / "config.json").read_text())
    assert config["data_loader"]["batch_size"] == 4
    assert [path.stat().st_mtime_ns for path in earlier] == times
    scores = evaluated(tmp_path / "work" / "reader", "hotpot", tmp_path)
    expected = [scores[name] for name in ("f1", "sp_f1", "joint_f1")]
    assert table == {
        "The paper": [81.82, 88.8, 73.98],
        "This run": pytest.approx(expected, abs=0.01),
    }
    with pytest.raises(SystemExit):
        make("paper", *options, add="{ epochs:: 2 }")
    assert "squad was trained with another config" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "add", "message"),
    [
        (("--train", "absent.json"), "{}", "absent.json: no such file"),
        (("--ranker", "absent/encoder"), "{}", "absent/encoder cannot be loaded"),
        (("--add-to", "raeder", "{}"), "{}", "no stage raeder"),
        ((), "{ dataset_reader+: { recognizer: { type: 'spacy', model: 'xx_no' } } }", "xx_no"),
    ],
)
def test_what_a_later_stage_lacks_shows_before_any_trains(
    options, add, message, make, checkpoint, squad_data, tmp_path, capsys
):
    options = "--encoder", checkpoint("roberta"), "--ranker", checkpoint("bert"), *options
    with pytest.raises(SystemExit):
        make("paper", *data_of("hotpot"), "--squad", squad_data, squad_data, *options, add=add)
    assert message in capsys.readouterr().err and not (tmp_path / "work").exists()


def test_without_a_gpu_it_stops_at_once(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["paper", "hotpot"])
    with pytest.raises(SystemExit):
        paper.main()
    assert "there is no GPU" in capsys.readouterr().err


def test_the_wikihop_recipe(make, checkpoint, tmp_path):
    table = make("paper-wikihop", *data_of("wikihop"), "--encoder", checkpoint("longformer"))
    accuracy = evaluated(tmp_path / "work" / "reader", "wikihop", tmp_path)["accuracy"]
    assert table == {"The paper": [74.4], "This run": pytest.approx([accuracy], abs=0.01)}


def test_a_ready_model_is_trained_on_all_three_sets_and_saved(make, forms_archive, tmp_path):
    others = "--2wiki", DATA / "2wiki_train.json", "--musique", DATA / "musique_train.jsonl"
    few = "{ dataset_reader+: { max_instances: 8 }, data_loader+: { hold_out: 4 } }"
    table = make("paper-ready", *data_of("hotpot"), *others, "--start", forms_archive, add=few)
    saved = tmp_path / "work" / "saved"
    assert list(table) == [str(forms_archive), str(saved)] and verified_files(saved)
    assert table[str(saved)][0] == pytest.approx(
        evaluated(saved, "hotpot", tmp_path)["f1"], abs=0.01
    )
    sets = json.loads((tmp_path / "work" / "model" / "config.json").read_text())["train_data_path"]
    assert (sets["2wiki"], sets["musique"]) == (str(others[1]), str(others[3]))
