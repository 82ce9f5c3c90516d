import gzip
import json

import pytest
from allennlp.commands import predict as stock_predict
from allennlp.predictors import Predictor

from mhqa_plugin.commands.predict import Predict
from tests.dataset_readers.test_span_reader import QUIRKS
from tests.helpers import DATA, ROOT, assert_close, predict, record, records, succeed, write_lines

DEV = DATA / "hotpot_dev.json"


@pytest.mark.parametrize("name", ["hotpot_bfr", "hotpot_dfgn"])
def test_each_line_keeps_the_promises_of_the_format(name, archive, tmp_path):
    items = [*records(), *QUIRKS.values()]
    lines = predict(archive(name), write_lines(tmp_path / "dev.jsonl", items))
    assert any(line["answer_type"] == "span" for line in lines)
    for item, line in zip(items, lines, strict=True):
        context = dict(item["context"])
        assert line["id"] == item["_id"]
        assert 0 <= line["confidence"] <= 1
        assert set(line["paragraphs"]) <= context.keys()
        assert all(context[title][number].strip() for title, number in line["supporting_facts"])
        assert {"nodes", "messages", "path", "scores"} <= line["reasoning"].keys()
        if line["answer_type"] == "span":
            assert any(line["answer"] in s for title in line["paragraphs"] for s in context[title])
            parts = line["reasoning"]["scores"]
            bonus = 2 * (parts["sentence"] + parts["paragraph"])
            assert_close(parts["token_start"] + parts["token_end"] + bonus, parts["total"])


@pytest.mark.parametrize("name", ["wikihop_bfr", "wikihop_dfgn"])
def test_wikihop_lines(name, archive):
    lines = predict(archive(name), DATA / "wikihop_dev.json")
    for item, line in zip(records("wikihop_dev.json"), lines, strict=True):
        assert list(line["candidates"]) == item["candidates"]
        assert sum(line["candidates"].values()) == pytest.approx(1, abs=1e-4)
        assert (
            line["confidence"]
            == line["candidates"][line["answer"]]
            == max(line["candidates"].values())
        )
        documents = [item["supports"][index].lower() for index, _ in line["supporting_facts"]]
        assert any(line["answer"] in document for document in documents)


def test_one_bad_record_among_a_thousand(archive, cli, tmp_path):
    items = [record(_id=str(n), context=record()["context"][:1]) for n in range(1000)]
    del items[211]["question"]
    data = write_lines(tmp_path / "dev.jsonl", items)
    result = cli(
        "predict", archive("hotpot_bfr"), data, "--output-file", tmp_path / "out", "--silent"
    )
    lines = [json.loads(line) for line in (tmp_path / "out").read_text().splitlines()]
    assert (result.code, result.out) == (1, "")
    assert [line["id"] for line in lines] == [item["_id"] for item in items]
    assert sum("answer" in line for line in lines) == 999
    assert lines[211]["error"].startswith(f'{data}, record 212 (id 211): "question" is missing.')
    assert lines[211]["error"] in result.err


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "dev.json: no such file"),
        (json.dumps([record()] * 200)[:-30], "dev.json, record 200: Not valid JSON"),
        (json.dumps([record(question=None)]), 'dev.json, record 1 (id r1): "question" is missing'),
        ((DATA / "wikihop_dev.json").read_text(), 'Use the "wikihop" reader'),
    ],
    ids=["missing", "malformed", "no question", "other data set"],
)
@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_bad_input_spares_the_output_file(command, content, cause, archive, cli, tmp_path):
    if content:
        (tmp_path / "dev.json").write_text(content)
    output = write_lines(tmp_path / "out.jsonl", ["precious"])
    result = cli(command, archive("hotpot_bfr"), tmp_path / "dev.json", "--output-file", output)
    assert result.code == 1
    assert cause in result.err
    assert output.read_text() == "precious\n"


def test_the_input_is_never_overwritten(archive, cli, tmp_path):
    data = write_lines(tmp_path / "dev.jsonl", [record()])
    assert (
        "is also an input" in cli("predict", archive("hotpot_bfr"), data, "--output-file", data).err
    )
    assert json.loads(data.read_text()) == record()


def test_a_missing_or_broken_archive_is_named(cli, tmp_path):
    for path in (tmp_path / "absent.tar.gz", write_lines(tmp_path / "text.tar.gz", ["text"])):
        result = cli("predict", path, DEV)
        assert (result.code, path.name in result.err) == (1, True)


def test_shards_merge_into_the_whole(archive, cli, tmp_path):
    shards = [tmp_path / f"{part}.jsonl.gz" for part in (1, 2, 3)]
    for part, path in enumerate(shards, 1):
        predict(archive("hotpot_bfr"), DEV, "--shard", f"{part}/3", "--output-file", path)
    succeed("mhqa", "merge", *shards, "-o", tmp_path / "all.jsonl.gz")
    with gzip.open(tmp_path / "all.jsonl.gz") as merged:
        assert_close(list(map(json.loads, merged)), predict(archive("hotpot_bfr"), DEV))
    succeed("mhqa", "merge", *shards[::-1], "-o", tmp_path / "swapped.jsonl")
    whole = gzip.decompress((tmp_path / "all.jsonl.gz").read_bytes())
    assert (tmp_path / "swapped.jsonl").read_bytes() == whole
    (copy := tmp_path / "copy.jsonl.gz").write_bytes(shards[1].read_bytes())
    for wrong in (shards[:2], [*shards[:2], copy]):
        assert "each once" in cli("mhqa", "merge", *wrong, "-o", tmp_path / "no").err


def test_unmarked_shards_merge_in_the_order_given(cli, tmp_path):
    shards = [write_lines(tmp_path / ids, [{"id": name} for name in ids]) for ids in ("ac", "b")]
    succeed("mhqa", "merge", *shards, "-o", tmp_path / "all")
    assert [json.loads(line)["id"] for line in (tmp_path / "all").open()] == ["a", "b", "c"]
    assert "ends too early" in cli("mhqa", "merge", *shards[::-1], "-o", tmp_path / "no").err


def test_every_flag_of_allennlp_is_kept():
    import argparse

    def flags(command):
        parser = command().add_subparser(argparse.ArgumentParser().add_subparsers())
        return {flag for action in parser._actions for flag in action.option_strings}

    assert flags(stock_predict.Predict) < flags(Predict)


def test_the_predictor_from_a_path_agrees_with_the_command(archive):
    predictor = Predictor.from_path(archive("hotpot_bfr"))
    expected = predict(archive("hotpot_bfr"), DEV)
    assert_close(predictor.predict_json(records()[0]), expected[0])
    assert_close(predictor.predict_batch_json(records()), expected)


def test_training_stops_at_a_bad_record_unless_told_to_skip(cli, tmp_path):
    data = write_lines(tmp_path / "train.jsonl", [record(), "{oops", record(answer=None), record()])
    command = ["train", ROOT / "fixtures/hotpot_bfr.jsonnet", "-s", tmp_path / "run", "-f", "-o"]
    result = cli(*command, json.dumps({"train_data_path": str(data)}))
    assert (result.code, "train.jsonl, record 2: Not valid JSON" in result.err) == (1, True)
    skipping = {"train_data_path": str(data), "dataset_reader.skip_bad_records": True}
    assert "Skipped 2 bad records" in succeed(*command, json.dumps(skipping)).out
    assert list((tmp_path / "run" / "log" / "train").glob("events.out.tfevents.*"))
    # A mistyped path is noticed before --force empties the folder.
    assert "no such file" in cli(*command, '{"train_data_path": "typo.json"}').err
    assert (tmp_path / "run" / "model.tar.gz").exists()
