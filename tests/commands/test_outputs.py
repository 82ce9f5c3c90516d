"""Walks every command, so that none can write without the guard."""

import argparse
import gzip
import json
import shutil
import sys
from unittest import mock

import pytest
from allennlp.commands import parse_args

from tests.disk import content, run_unprivileged, write_files
from tests.helpers import DATA, ROOT, cli, predict, succeed, write_lines

CONFIG = ROOT / "fixtures/hotpot_bfr.jsonnet"
# A command line for each output. OUT stands for it, and the other capitals for the files below.
WRITERS = {
    ("predict", "output_file"): "MODEL GOLD --output-file OUT",
    ("evaluate", "output_file"): "MODEL GOLD --output-file OUT",
    ("evaluate", "predictions_output_file"): "MODEL GOLD --predictions-output-file OUT",
    ("build-vocab", "output_path"): "CONFIG OUT --force",
    ("train", "serialization_dir"): "CONFIG -s OUT --force",
    ("find-lr", "serialization_dir"): "CONFIG -s OUT --force",
    ("mhqa analyze", "output"): "MODEL GOLD -o OUT",
    ("mhqa explain", "output"): "MODEL GOLD -o OUT",
    ("mhqa check", "output"): "DOCS GOLD --model MODEL -o OUT",
    ("mhqa export", "output"): "LINES OUT",
    ("mhqa merge", "output"): "LINES -o OUT",
    ("mhqa fit-selector", "output"): "GOLD -o OUT",
    ("mhqa fit-retriever", "output"): "GOLD -o OUT",
    ("mhqa queries", "output"): "TRIPLES -o OUT",
    ("mhqa serve", "feedback"): "DOCS --feedback OUT --model absent",
    ("mhqa index", "output"): "DOCS -o OUT",
    ("mhqa save", "output"): "MODEL -o OUT",
    ("mhqa sweep", "serialization_dir"): "CONFIG GOLD -s OUT",
    ("mhqa init", "directory"): "OUT",
}
# The arguments that take free text and that no command writes to.
NEVER_WRITTEN = """a archive archive_file arguments b batch_weight_key cache_dir checkpoint1
    checkpoint2 config corpus data embedding_sources_mapping exclude folders gold host
    include_package input_file keys metrics_filename more more_files multitask_head names overrides
    param_path path predictions predictor predictor_args questions reranker resources retriever
    setting shard shards sources strip_prefix_1 strip_prefix_2 token weights_file where within
    words"""


def arguments(parser, command=""):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, subparser in action.choices.items():
                yield from arguments(subparser, f"{command} {name}".strip())
        elif action.nargs != 0 and not action.choices and action.type not in (int, float):
            yield command, action.dest


def test_every_argument_is_known_as_an_output_or_an_input():
    with mock.patch.object(sys, "argv", ["allennlp", "mhqa", "models"]):
        found = set(arguments(parse_args()[0]))
    inputs = NEVER_WRITTEN.split()
    assert {pair for pair in found if pair[1] not in inputs} == WRITERS.keys()


@pytest.fixture
def files(archive, made_once, tmp_path):
    def make(folder):
        shutil.copytree(archive("hotpot_bfr").parent, folder / "run")
        shutil.copytree(ROOT / "fixtures" / "documents", folder / "docs")
        shutil.copy(archive("hotpot_dfgn"), folder / "other.tar.gz")
        for name in ("gold.json", "unread.json"):
            shutil.copy(DATA / "hotpot_dev.json", folder / name)
        (folder / "packed.gz").write_bytes(gzip.compress((folder / "gold.json").read_bytes()))
        shutil.copy(DATA / "musique_dev.jsonl", folder / "labels.jsonl")
        write_lines(folder / "corpus.jsonl", [{"text": "A note on rope."}])
        write_lines(folder / "lines.jsonl", predict(archive("hotpot_bfr"), folder / "gold.json"))
        succeed("mhqa", "index", folder / "docs", "-o", folder / "index")
        succeed("mhqa", "save", archive("hotpot_bfr"), "-o", folder / "saved")

    shutil.copytree(made_once("guarded", make), tmp_path, dirs_exist_ok=True)
    (tmp_path / "link").symlink_to("unread.json")
    return tmp_path


def command_line(key, folder, output):
    names = {
        "MODEL": folder / "run" / "model.tar.gz",
        "GOLD": folder / "gold.json",
        "LINES": folder / "lines.jsonl",
        "DOCS": folder / "docs",
        "CONFIG": CONFIG,
        "TRIPLES": DATA / "2wiki_train.json",
        "OUT": output,
    }
    return [*key[0].split(), *(names.get(word, word) for word in WRITERS[key].split())]


@pytest.mark.parametrize("key", WRITERS, ids=" ".join)
def test_no_output_takes_the_place_of_anything_that_matters(key, files):
    before = content(files)
    for name in (
        *("gold.json", "unread.json", "packed.gz", "labels.jsonl", "link", "corpus.jsonl"),
        *("other.tar.gz", "run/best.th", "run/config.json", "run/vocabulary", "saved/mhqa/new"),
        *("saved/weights.safetensors", "index/meta.json", "index/new"),
    ):
        result = cli(*command_line(key, files, files / name))
        assert result.code == 1 and str(files / name) in result.err, name
        assert content(files) == before


@pytest.mark.parametrize("command", ["predict", "evaluate", "mhqa explain"])
def test_no_output_lands_in_a_corpus_whoever_names_it(command, files):
    docs, flag = files / "docs", "-o" if "explain" in command else "--output-file"
    config = json.loads((files / "run" / "config.json").read_text())
    config["dataset_reader"]["retriever"] = {"type": "bm25", "corpus": str(docs)}
    (files / "run" / "config.json").write_text(json.dumps(config))
    (docs / ".gitignore").write_text("out/")
    before = content(files)
    for model, more in ((files / "run", []), (files / "saved", ["--corpus", docs])):
        given = *command.split(), model, files / "gold.json", *more, flag
        for name in ("teams.md", "people/report.html", ".gitignore"):
            assert cli(*given, docs / name).code == 1
    assert content(files) == before
    succeed(*given, docs / "out" / "report.html")


def test_feedback_is_not_appended_to_a_document(files):
    line = write_lines(files / "settings.json", [{"theme": "dark"}])
    for path in (line, files / "docs" / "said.jsonl"):
        result = cli(*command_line(("mhqa serve", "feedback"), files, path))
        assert str(path) in result.err
    assert line.read_text().count("\n") == 1


@pytest.mark.parametrize("name", ["predict", "mhqa export", "mhqa queries", "mhqa fit-selector"])
def test_an_earlier_output_is_replaced_or_on_a_full_disk_left_whole(name, files):
    (key,) = (key for key in WRITERS if key[0] == name)
    line = command_line(key, files, output := files / "run" / "output")
    succeed(*line)
    succeed(*line)
    before = content(files)
    if name == "mhqa export":
        result = run_unprivileged(*line, max_file_bytes=100)
        assert f"File too large: '{output}'" in result.err and content(files) == before
    assert before[output]


def test_evaluate_guards_the_names_that_it_makes_and_keeps_two_outputs_apart(files):
    given = "evaluate", files / "saved", files / "gold.json", "--output-file", files / "a"
    assert "the same file" in cli(*given, "--predictions-output-file", files / "a").err
    succeed(*given, "--auto-names", "ALL")
    assert "f1" in json.loads((files / "gold.outputs").read_text())
    shutil.copy(files / "gold.json", files / "gold.outputs")
    assert "holds records" in cli(*given, "--auto-names", "ALL").err


def test_saving_deletes_nothing_that_another_program_listed(files):
    folder = write_files(files / "mine", {"checksums.json": '{"a.txt": "0"}', "a.txt": "Mine"})
    before = content(files)
    assert "did not write" in cli("mhqa", "save", files / "run", "-o", folder).err
    assert "also an input" in cli("mhqa", "save", files / "saved", "-o", files / "saved").err
    assert content(files) == before


def test_force_keeps_the_users_own_files_in_a_run(files):
    own = {"notes.txt": "Mine", "model_state_kept.th": "Mine", "results/gold.json": "Mine"}
    run = write_files(files / "run", own)
    succeed("train", CONFIG, "-s", run, "-f", "-o", '{"dataset_reader.max_instances": 2}')
    assert {name: (run / name).read_text() for name in own} == own
    assert not list(files.glob("*replaced*")) and predict(run, files / "gold.json")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("own.json", '[{"_id": "a, "question": "Who?"}]'),
        ("own.csv", "id;Question;answer\n1;Who?;Ada"),
    ],
)
def test_records_that_cannot_be_parsed_are_kept_too(name, text, files):
    write_files(files, {name: text})
    assert "holds records" in cli("mhqa", "export", files / "lines.jsonl", files / name).err
    assert (files / name).read_text() == text


def test_a_document_of_an_index_and_a_runs_metrics_are_kept(files):
    for output in (next((files / "docs").rglob("*.md")), files / "run" / "metrics.json"):
        before, line = output.read_bytes(), command_line(("predict", "output_file"), files, output)
        assert "Name another place" in cli(*line, "--corpus", files / "index").err
        assert output.read_bytes() == before
