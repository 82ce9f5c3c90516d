import json
import multiprocessing
import shutil
from unittest import mock

import pytest

from mhqa_plugin import load
from mhqa_plugin.retrieval import BreadthFirstRetriever
from mhqa_plugin.retrieval.scorer import write_pooled
from tests import helpers
from tests.disk import run_unprivileged
from tests.helpers import DATA, ROOT, assert_close, cli, predict, sample, succeed, write_lines

FOLDER, QUESTIONS = ROOT / "fixtures" / "documents", DATA / "folder_questions.jsonl"
QUESTION = "Who leads the team that approves parental leave?"


@pytest.mark.parametrize("name", ["multi_hop", "hotpot_bfr", "hotpot_dfgn"])
def test_ask_predict_and_the_api_agree_and_cite_the_files(archive, name, tmp_path):
    succeed("mhqa", "index", FOLDER, "-o", index := tmp_path / "index")
    lines = predict(archive(name), QUESTIONS, "--corpus", index, "--always-answer")
    flags = ("--model", archive(name), "--always-answer")
    asked = json.loads(succeed("mhqa", "ask", FOLDER, QUESTION, *flags, "--json").out)
    assert_close(asked | {"id": "leave"}, lines[0])
    assert asked["evidence"]
    for cited in asked["evidence"]:
        rest = (FOLDER / cited["source"]).read_text().split("\n")[cited["line"] - 1 :]
        assert (
            cited["text"].split()[0].strip(":") in " ".join(rest[:2]) or "html" in cited["source"]
        )
    answer = load(archive(name), always_answer=True).over(FOLDER).ask(QUESTION)
    assert (answer.text, answer.retrieved) == (asked["answer"], asked["retrieved"])
    assert [excerpt.citation for excerpt in answer.evidence] == asked["evidence"]
    printed, first = (
        succeed("mhqa", "ask", index, QUESTION, *flags).out,
        asked["steps"][-1]["evidence"][0],
    )
    assert f"{first['source']}:{first['line']}" in printed and "Evidence:\n1. " in printed
    assert lines[-1]["answer"] == "" and lines[-1]["retrieved"] == lines[-1]["evidence"] == []


def test_not_found_gives_the_nearest_passages(archive):
    flags = ("--model", archive("multi_hop"), "--overrides", '{"model.decoder.min_answerable": 1}')
    typed = f"{QUESTION}\n\n{'x' * 20_000}\nZebras?\n".encode()
    result = succeed("mhqa", "ask", FOLDER, *flags, stdin=typed)
    assert result.out.startswith("Not found.\n\nNearest") and "people/leave.md:8" in result.out
    assert result.out.endswith("Not found.\n\n") and "the limit is" in result.err


def test_a_document_cannot_drive_the_terminal(archive, tmp_path):
    (tmp_path / "a\x1b[2J.txt").write_text("The oars \x1b[31m are in the shed. " * 9)
    (tmp_path / "b\x1b[2J.pdf").write_text("no")
    result = succeed(
        "mhqa", "ask", tmp_path, "Where are the oars?", "--model", archive("multi_hop")
    )
    assert "[2J.txt" in result.out and "\x1b" not in result.out + result.err


def test_passages_names_and_counts_what_it_skips(tmp_path):
    shutil.copytree(FOLDER, tmp_path, dirs_exist_ok=True)
    (tmp_path / "cut.pdf").write_text("no")
    result = succeed("mhqa", "passages", tmp_path)
    lines = [json.loads(line) for line in result.out.splitlines()]
    assert any(line["source"] == "teams.md" and "Solvang" in line["text"] for line in lines)
    assert "cut.pdf: it is damaged" in result.err
    assert result.err.endswith(f"{len(lines)} passages from 5 files; 1 skipped.\n")


@pytest.mark.parametrize("data", ["hotpot_dev.json", "musique_dev.jsonl", "folder_questions.jsonl"])
def test_evaluate_and_score_agree_on_recall(archive, data, tmp_path):
    corpus = FOLDER if "folder" in data else write_pooled(sample(data), tmp_path / "p.jsonl")
    given = (archive("multi_hop"), DATA / data, "--corpus", corpus, "--output-file")
    succeed("evaluate", *given, tmp_path / "metrics.json")
    succeed("predict", *given, tmp_path / "lines.jsonl")
    scored = json.loads(succeed("mhqa", "score", tmp_path / "lines.jsonl", DATA / data).out)
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert_close({name: metrics[name] for name in scored}, scored)
    assert 0.5 < scored["retrieval_recall_at_2"] <= scored["retrieval_recall_at_10"]


def test_labels_and_given_paragraphs_do_not_reach_retrieval(archive, tmp_path):
    corpus, records = write_pooled(sample(), tmp_path / "p.jsonl"), helpers.records()[:3]
    bare = [{"_id": record["_id"], "question": record["question"]} for record in records]
    files = write_lines(tmp_path / "a.json", records), write_lines(tmp_path / "b.json", bare)
    assert_close(*(predict(archive("multi_hop"), path, "--corpus", corpus) for path in files))


@pytest.mark.parametrize("typo", ["document", "my documnts", "documents/peple/"])
def test_a_mistyped_folder_is_not_taken_for_the_question(typo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("documents/people", "my documents"):
        (tmp_path / name).mkdir(parents=True)
    assert "no such file or folder. Did you mean" in cli("mhqa", "ask", FOLDER, typo).err


def test_a_pipe_gets_utf_8_whatever_the_code_page(archive, tmp_path):
    (tmp_path / "a.txt").write_text("Lech Wałęsa led the union.", encoding="utf-8")
    asking = "mhqa", "ask", tmp_path, "who led the union", "--model", archive("multi_hop")
    assert "Wałęsa" in run_unprivileged(*asking, env={"PYTHONIOENCODING": "cp1252"}).out


def test_workers_are_spawned_where_there_is_no_fork(archive, monkeypatch):
    given = archive("multi_hop"), QUESTIONS, "--corpus", FOLDER
    expected, start = predict(*given), multiprocessing.get_context

    def without_fork(method=None):
        assert method != "fork"
        return start(method)

    monkeypatch.setattr(multiprocessing, "get_all_start_methods", lambda: ["spawn"])
    monkeypatch.setattr(multiprocessing, "get_context", without_fork)
    assert_close(predict(*given, "--workers", 1), expected)


def test_explain(archive, tmp_path):
    page = tmp_path / "page.html"
    succeed("mhqa", "explain", archive("multi_hop"), QUESTIONS, "--corpus", FOLDER, "-o", page)
    assert "Ingrid" in page.read_text()


def test_training_over_a_corpus_caches_what_it_retrieves(tmp_path):
    docs = shutil.copytree(FOLDER, tmp_path / "docs")
    overrides = {
        "dataset_reader.retriever": {"corpus": str(docs)},
        "train_data_path": str(QUESTIONS),
        "validation_data_path": None,
        "trainer.num_epochs": 1,
    }
    helpers.train("fixtures/multi_hop.jsonnet", tmp_path / "one", overrides)
    with mock.patch.object(BreadthFirstRetriever, "search", side_effect=AssertionError):
        trained = helpers.train("fixtures/multi_hop.jsonnet", tmp_path / "two", overrides)
    assert predict(trained, QUESTIONS)[0]["retrieved"]
    shutil.rmtree(docs)
    assert predict(trained, QUESTIONS, "--corpus", FOLDER)[0]["retrieved"]
    assert load(trained).answer("Who sails?", {"Ada": "Ada sails."}).paragraphs == ["Ada"]


def test_an_asker_takes_in_edits_when_refreshed(archive, tmp_path):
    (tmp_path / "a.txt").write_text("The oars are in the shed.")
    asker = load(archive("multi_hop")).over(tmp_path)
    (tmp_path / "a.txt").write_text("The oars are on the roof.")
    assert "shed" in asker.ask("Where are the oars?").retrieved[0]["text"]
    asker.refresh()
    assert "roof" in asker.ask("Where are the oars?").retrieved[0]["text"]


@pytest.mark.parametrize(
    ("name", "corpus", "message"),
    [
        ("multi_hop", "typo", "typo: no such file"),
        ("multi_hop", QUESTIONS, "there are no passages"),
        ("wikihop_bfr", FOLDER, "cannot search a corpus"),
    ],
)
def test_mistakes_get_one_line(archive, name, corpus, message):
    for command in (
        ("predict", archive(name), QUESTIONS, "--corpus", corpus),
        ("mhqa", "ask", corpus, QUESTION, "--model", archive(name)),
    ):
        result = cli(*command)
        assert result.code == 1 and message in result.err.splitlines()[-1]
