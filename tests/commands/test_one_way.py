"""Every command reads records, attaches a corpus and loads a model in the same way."""

import json
import shutil
import tarfile
from unittest import mock

import pytest
from allennlp.models import load_archive
from allennlp.predictors import Predictor

from mhqa_plugin import load
from mhqa_plugin.dataset_readers import pruning
from mhqa_plugin.modules import Encoder
from mhqa_plugin.modules.onnx.encoder import OnnxEncoder
from mhqa_plugin.retrieval import Bm25Retriever, breadth_first
from mhqa_plugin.storage import loading
from tests import helpers
from tests.helpers import DATA, ROOT, assert_close, cli, predict, record, succeed, write_lines

FOLDER, QUESTIONS = ROOT / "fixtures" / "documents", DATA / "folder_questions.jsonl"
QUESTION = "Who leads the team that approves parental leave?"
QUICK = {"train_data_path": str(QUESTIONS), "validation_data_path": None, "trainer.num_epochs": 1}


@pytest.fixture(scope="module")
def searcher(made_once):
    """A model with a retriever of its own, whose corpus and file of weights have gone."""

    def make(folder):
        weights = json.loads((breadth_first._SHIPPED / "wikipedia.json").read_bytes())
        weights["output.bias"][0] += 3
        retriever = {
            "corpus": str(shutil.copytree(FOLDER, folder / "own")),
            "weights": str(write_lines(folder / "weights.json", [weights])),
            "num_passages": 3,
            "exclude": "teams.md",
        }
        overrides = QUICK | {"dataset_reader.retriever": retriever}
        helpers.train("fixtures/multi_hop.jsonnet", folder / "run", overrides)
        shutil.rmtree(folder / "own")
        (folder / "weights.json").unlink()

    return made_once("searcher", make) / "run" / "model.tar.gz"


def asked(model, *flags):
    result = succeed("mhqa", "ask", FOLDER, QUESTION, "--json", "--model", model, *flags)
    return json.loads(result.out)["retrieved"]


def test_a_model_keeps_its_retriever_and_weights_over_any_corpus(searcher, archive, tmp_path):
    found, plain = asked(searcher), asked(archive("multi_hop"))
    assert len(found) == 3 < len(plain)
    assert "teams.md" in {passage["source"] for passage in found}
    assert found != plain[:3]
    assert predict(searcher, QUESTIONS, "--corpus", FOLDER)[0]["retrieved"] == found
    assert load(searcher).over(FOLDER).ask(QUESTION).retrieved == found
    assert load(searcher).over(FOLDER, num_passages=2).ask(QUESTION).retrieved == found[:2]
    succeed("mhqa", "save", searcher, "-o", tmp_path / "saved")
    assert asked(tmp_path / "saved") == found


def test_another_retriever_or_other_weights_can_be_named(searcher, archive):
    assert type(load(searcher).over(FOLDER, "bm25").retriever) is Bm25Retriever
    assert asked(searcher, "--retriever", "bm25") == asked(
        archive("multi_hop"), "--retriever", "bm25"
    )
    shipped = load(searcher).over(FOLDER, weights="wikipedia").ask(QUESTION).retrieved
    assert shipped == asked(archive("multi_hop"))[:3]


def test_fine_tuning_keeps_the_retriever_but_not_its_corpus(searcher, tmp_path):
    overrides = QUICK | {"model.archive_file": str(searcher), "data_loader.corpus": str(FOLDER)}
    with mock.patch.object(
        breadth_first.BreadthFirstRetriever, "search", autospec=True, return_value=[]
    ) as search:
        cli("train", ROOT / "training_configs/fine_tune.jsonnet", "-s", tmp_path / "dry",
            "-o", json.dumps(overrides | {"data_loader.cache": False}))  # fmt: skip
    assert search.call_args[0][0].num_passages == 3
    tuned = helpers.train("training_configs/fine_tune.jsonnet", tmp_path / "run", overrides)
    assert asked(tuned) == asked(searcher)
    assert "retrieved" not in predict(tuned, DATA / "hotpot_dev.json")[0]


def test_fine_tuning_that_began_without_the_retriever_resumes(searcher, tmp_path):
    overrides = QUICK | {"model.archive_file": str(searcher), "data_loader.corpus": str(FOLDER)}
    run = helpers.train("training_configs/fine_tune.jsonnet", tmp_path / "run", overrides).parent
    config = json.loads((run / "config.json").read_bytes())
    del config["dataset_reader"]["retriever"]
    write_lines(run / "config.json", [config])
    path = ROOT / "training_configs/fine_tune.jsonnet"
    succeed("train", path, "-s", run, "--recover", "-o", json.dumps(overrides))


@pytest.mark.parametrize("key", ["dataset_reader.retriever", "data_loader.corpus"])
def test_inspect_retrieves_as_training_does(key):
    value = {"corpus": str(FOLDER)} if "retriever" in key else str(FOLDER)
    config = ROOT / "fixtures" / "multi_hop.jsonnet"
    result = succeed("mhqa", "inspect", config, QUESTIONS, "-o", json.dumps({key: value}))
    report = json.loads(result.out)
    assert report["counts"]["bad_record"] == 0
    assert report["records"] == 5 and report["sentences"]["median"] > 1


def test_every_way_of_loading_chooses_the_same_runtime(archive, tmp_path):
    succeed("mhqa", "save", archive("multi_hop"), "-o", saved := tmp_path / "saved")
    for model, kind in ((saved, OnnxEncoder), (archive("multi_hop"), Encoder)):
        assert type(load(model).predictor._model.encoder) is kind
        assert type(Predictor.from_path(model)._model.encoder) is kind
        assert type(load_archive(model).model.encoder) is kind


@pytest.mark.parametrize("command", ["ask", "predict", "evaluate"])
def test_a_command_locates_its_model_once(command, archive):
    model = archive("multi_hop")
    arguments = {
        "ask": ["mhqa", "ask", FOLDER, QUESTION, "--model", model, "--no-pruning"],
        "predict": ["predict", model, QUESTIONS, "--corpus", FOLDER, "--always-answer"],
        "evaluate": ["evaluate", model, QUESTIONS, "--corpus", FOLDER],
    }[command]
    with mock.patch.object(loading, "locate", wraps=loading.locate) as locate:
        succeed(*arguments)
    assert locate.call_count == 1


def test_an_archive_prunes_by_the_weights_that_it_was_made_with(tmp_path, monkeypatch):
    overrides = {"dataset_reader.keep_sentences": 2, "dataset_reader.keep_evidence": 0.3}
    overrides |= {"trainer.num_epochs": 1, "dataset_reader.max_instances": 2}
    model = helpers.train("fixtures/multi_hop.jsonnet", tmp_path / "run", overrides)
    expected = predict(model, DATA / "hotpot_dev.json")
    other = json.loads(pruning.WEIGHTS.read_bytes()) | {"offset": 50}
    monkeypatch.setattr(pruning, "WEIGHTS", write_lines(tmp_path / "sentences.json", [other]))
    assert_close(predict(model, DATA / "hotpot_dev.json"), expected)
    shutil.rmtree(next(model.parent.glob("mhqa/pruning-*")))
    assert predict(model.parent, DATA / "hotpot_dev.json") != expected


def test_a_class_that_an_archive_names_by_an_old_path_is_found(archive, tmp_path):
    with tarfile.open(archive("hotpot_bfr")) as packed:
        packed.extractall(tmp_path, filter="data")
    config = json.loads((tmp_path / "config.json").read_bytes())
    config["dataset_reader"]["type"] = "mhqa_plugin.readers.hotpot.HotpotReader"
    write_lines(tmp_path / "config.json", [config])
    data = DATA / "hotpot_dev.json"
    assert_close(predict(tmp_path, data), predict(archive("hotpot_bfr"), data))


def test_empty_answers_and_quoted_evidence_count_everywhere(archive, tmp_path):
    quotes = [
        {"file": "people/leave.md", "quote": "requests are approved by the *Crew Care Team*"},
        {"file": "teams.md", "quote": "No document says this."},
    ]
    gold = write_lines(
        tmp_path / "gold.jsonl",
        [
            {"id": "a", "question": QUESTION, "answers": ["Ingrid Solvang"], "evidence": quotes},
            {
                "id": "b",
                "question": "What does the team's lunch cost?",
                "answers": [],
                "evidence": [],
            },
        ],
    )
    given = (archive("multi_hop"), gold, "--corpus", FOLDER)
    succeed("evaluate", *given, "--output-file", tmp_path / "metrics.json")
    evaluated = json.loads((tmp_path / "metrics.json").read_bytes())
    assert (evaluated["questions"], evaluated["retrieval_recall_at_10"]) == (2, 0.5)
    assert "no_answer_abstained" in evaluated
    lines = write_lines(tmp_path / "lines", predict(*given))
    scored = json.loads(succeed("mhqa", "score", lines, gold).out)
    assert_close(scored, {key: evaluated[key] for key in scored})
    assert "retrieval_recall_at_10" in scored
    succeed("mhqa", "explain", *given, "-o", tmp_path / "page.html")
    assert 'aria-label="Unlabelled"' not in (tmp_path / "page.html").read_text()


def test_given_paragraphs_are_cited_with_their_own_keys(archive, tmp_path):
    text = "The Salzach flows through Salzburg."
    own = {"url": "https://example.org/a", "page": 7}
    linked = record(context=[{"title": "Salzburg", "text": text, "is_supporting": True, **own}])
    data = write_lines(tmp_path / "data.jsonl", [record(), linked | {"_id": "r2"}])
    plain, cited = predict(archive("hotpot_bfr"), data)
    assert "evidence" not in plain
    place = {"source": own["url"], "heading": None, "line": None, "page": 7, "copies": []}
    place |= dict.fromkeys(["slide", "sheet", "row", "record"])
    assert cited["evidence"] == [{"title": "Salzburg", "text": text, "fields": own, **place}]
    succeed("evaluate", archive("hotpot_bfr"), data, "--predictions-output-file", tmp_path / "p")
    assert_close([json.loads(row) for row in (tmp_path / "p").open()], [plain, cited])
    (answer,) = load(archive("hotpot_bfr")).answer_batch([linked])
    assert answer.evidence[0].citation == cited["evidence"][0]
