"""The rules that keep results honest. Batch independence is in models/, processes in training/."""

import json
import shutil
import tarfile

import pytest

from mhqa_plugin.storage import bundle
from tests import helpers
from tests.dataset_readers.test_span_reader import QUIRKS
from tests.helpers import DATA, assert_close, predict, record, records, succeed, write_lines

# The labels name a paragraph that no selector would choose.
MISLEADING = record(_id="m", answer="Danube", supporting_facts=[["Mozart", 0], ["Vienna", 1]])
HARD = [
    *({**item, "_id": name} for name, item in QUIRKS.items()),
    MISLEADING,
    record(_id="absent", answer="Thames"),
    record(_id="empty", context=[]),
]


def evaluate(archive, data, folder, *options):
    succeed("evaluate", archive, data, "--output-file", folder / "metrics.json", *options)
    return json.loads((folder / "metrics.json").read_text())


@pytest.mark.parametrize(
    "name", ["hotpot_bfr", "hotpot_dfgn", "wikihop_bfr", "wikihop_dfgn", "multi_hop"]
)
def test_evaluate_equals_predict_then_score(name, archive, tmp_path):
    items = records("wikihop_train.json") if "wikihop" in name else records() + HARD
    items += [record(_id="none", is_impossible=True)] * (name == "multi_hop")
    data = write_lines(tmp_path / "dev.jsonl", items)
    lines = predict(archive(name), data, "--output-file", tmp_path / "out.jsonl")
    assert len(lines) == len(items)
    scored = json.loads(succeed("mhqa", "score", tmp_path / "out.jsonl", data).out)
    evaluated = evaluate(archive(name), data, tmp_path, "--batch-size", 3)
    assert any(scored.values())
    assert scored == pytest.approx({key: evaluated[key] for key in scored})


def test_every_question_counts_even_if_its_paragraphs_were_missed(archive, tmp_path):
    data = write_lines(tmp_path / "dev.jsonl", [record(), MISLEADING, record(context=[]), record()])
    metrics = evaluate(archive("hotpot_bfr"), data, tmp_path)
    assert (metrics["selection_em"], metrics["selection_recall"]) == (2 / 4, 2.5 / 4)


@pytest.mark.parametrize("name", ["hotpot_bfr", "hotpot_dfgn", "wikihop_bfr", "multi_hop"])
def test_labels_change_no_prediction(name, archive, tmp_path):
    items = records("wikihop_dev.json") if "wikihop" in name else HARD
    bare = [{k: v for k, v in r.items() if k not in ("answer", "supporting_facts")} for r in items]
    labelled = write_lines(tmp_path / "labelled.jsonl", items)
    expected = predict(archive(name), write_lines(tmp_path / "bare.jsonl", bare))
    assert predict(archive(name), labelled) == expected
    options = ["--use-dataset-reader", "--dataset-reader-choice", "train"]
    assert predict(archive(name), labelled, *options) == expected
    # `evaluate` does read the labels.
    evaluate(
        archive(name), labelled, tmp_path, "--predictions-output-file", tmp_path / "seen.jsonl"
    )
    seen = map(json.loads, (tmp_path / "seen.jsonl").read_text().splitlines())
    assert_close({line["id"]: line for line in seen}, {line["id"]: line for line in expected})


def test_validation_sees_gold_paragraphs_only_by_the_named_option(tmp_path):
    """The config has neither a validation reader nor a validation loader."""
    data = str(write_lines(tmp_path / "data.jsonl", [MISLEADING]))
    paths = {"train_data_path": data, "validation_data_path": data}
    model = helpers.train("fixtures/hotpot_bfr.jsonnet", tmp_path / "run", paths)
    config = json.loads((tmp_path / "run" / "config.json").read_text())
    assert not config.keys() & {"validation_dataset_reader", "validation_data_loader"}
    assert (
        json.loads((tmp_path / "run" / "metrics.json").read_text())["validation_selection_em"] == 0
    )
    gold = ["-o", '{"dataset_reader.selector.type": "gold"}']
    assert evaluate(model, data, tmp_path, *gold)["selection_em"] == 1


@pytest.mark.parametrize("name", ["hotpot_bfr", "multi_hop"])
def test_no_model_sees_no_break_spaces(name, archive, tmp_path):
    swapped = helpers.with_no_break_spaces(records())
    found = predict(archive(name), write_lines(tmp_path / "swapped.jsonl", swapped))
    assert "\\u00a0" in json.dumps(found)
    plain = json.loads(json.dumps(found).replace("\\u00a0", " "))
    assert plain == predict(archive(name), DATA / "hotpot_dev.json")


def test_an_archive_predicts_offline_with_everything_else_gone(
    checkpoint, stand_in_spacy_model, tmp_path, recwarn
):
    gone = tmp_path / "gone"
    shutil.copytree(checkpoint("bert", answers=True), gone / "encoder")
    shutil.copytree(stand_in_spacy_model, gone / "spacy")
    quick = "validation_data_path: null, dataset_reader+: { max_instances: 4 }"
    selector = helpers.derived_config(
        gone,
        "training_configs/hotpot_paragraphs_cpu.jsonnet",
        f"{{ encoder:: '{gone}/encoder', {quick} }}",
    )
    helpers.train(selector, gone / "selector")
    addition = f"""{{ {quick} }} + {{
        encoder:: '{gone}/encoder',
        selector:: {{ type: 'classifier', archive: '{gone}/selector/model.tar.gz' }},
        dataset_reader+: {{ recognizer: {{ type: 'spacy', model: '{gone}/spacy' }} }},
    }}"""
    config = helpers.derived_config(gone, "training_configs/hotpot_bfr_cpu.jsonnet", addition)
    model = shutil.move(helpers.train(config, gone / "run"), tmp_path)
    expected = predict(model, DATA / "hotpot_dev.json")
    shutil.rmtree(gone)
    result = succeed("predict", model, DATA / "hotpot_dev.json")
    assert_close([json.loads(line) for line in result.out.splitlines()], expected)
    assert "warning" not in result.err.lower()
    assert [w for w in recwarn if w.category in (UserWarning, FutureWarning)] == []


def test_an_archive_has_a_format_version_and_a_newer_one_is_refused(archive, cli, monkeypatch):
    with tarfile.open(archive("hotpot_bfr")) as members:
        assert json.load(members.extractfile("mhqa/format.json")) == {"version": 4}
    monkeypatch.setattr(bundle, "FORMAT_VERSION", 1)
    assert (
        "Upgrade mhqa-plugin" in cli("predict", archive("hotpot_bfr"), DATA / "hotpot_dev.json").err
    )


def test_a_config_that_would_leave_the_bundle_out_is_refused(cli, tmp_path):
    config = helpers.ROOT / "fixtures/hotpot_bfr.jsonnet"
    result = cli("train", config, "-s", tmp_path, "-o", '{"include_in_archive": []}')
    assert (result.code, 'include_in_archive: ["mhqa"]' in result.err) == (1, True)


@pytest.mark.parametrize("dataset", ["2wiki", "musique"])
def test_evaluate_scores_every_question_whatever_limited_training(dataset, tmp_path):
    addition = "(import 'ROOT/fixtures/tiny.libsonnet') + { dataset_reader+: { max_instances: 1 } }"
    config = helpers.derived_config(
        tmp_path, f"training_configs/{dataset}_bfr_cpu.jsonnet", addition
    )
    model, (data,) = helpers.train(config, tmp_path / "run"), DATA.glob(f"{dataset}_train.*")
    evaluated = evaluate(model, data, tmp_path)
    assert evaluated["questions"] == 4
    assert (
        evaluate(model, data, tmp_path, "-o", '{"dataset_reader.max_instances": 2}')["questions"]
        == 2
    )
    predict(model, data, "--output-file", tmp_path / "out.jsonl")
    succeed("mhqa", "export", tmp_path / "out.jsonl", tmp_path / "board.json", "--dataset", dataset)
    for name in ("out.jsonl", "board.json"):
        scored = json.loads(succeed("mhqa", "score", tmp_path / name, data).out)
        assert scored["sp_f1"] > 0
        assert scored == pytest.approx({key: evaluated[key] for key in scored})


def test_an_override_on_a_run_folder_is_read_afresh(archive, tmp_path):
    weights, found = tmp_path / "weights.json", []
    override = json.dumps({"dataset_reader.selector.weights": str(weights)})
    for sign in (1, -1):
        weights.write_text(json.dumps({"together_words": sign}))
        run = archive("hotpot_bfr").parent
        found.append(evaluate(run, DATA / "hotpot_dev.json", tmp_path, "-o", override))
    assert found[0]["selection_recall"] > found[1]["selection_recall"]
