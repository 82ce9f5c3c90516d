"""A saved model holds no path of its author's, and a stranger's costs and runs nothing unasked."""

import io
import json
import shutil
import tarfile

import pytest
import transformers

from mhqa_plugin.storage import checksums
from tests.disk import content, write_files
from tests.helpers import DATA, ROOT, TINY, assert_close, cli, predict, succeed, train
from tests.storage.hub import COMMIT, serving

DEV, QUESTIONS = DATA / "hotpot_dev.json", DATA / "folder_questions.jsonl"
DOCS = ROOT / "fixtures" / "documents"
QUICK = {"dataset_reader.max_instances": 4, "trainer.num_epochs": 1, "validation_data_path": None}


def all_bytes(folder):
    found = list(content(folder).values())
    for path in folder.rglob("*.tar.gz"):
        with tarfile.open(path) as inner:
            found += [io.BufferedReader(inner.extractfile(m)).read() for m in inner if m.isfile()]
            assert {member.uname for member in inner} == {""}
    return b"".join(found)


def assert_no_path(saved, tmp_path):
    text = all_bytes(saved)
    for path in (ROOT, tmp_path.parents[1], "tiny_encoder", "mine"):
        assert f"{path}/".encode() not in text and f'{path}"'.encode() not in text


def test_a_retriever_keeps_its_weights_and_needs_a_corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(DOCS, "mine/docs")
    succeed("mhqa", "fit-retriever", DEV, "-o", "mine/weights.json")
    retriever = {"corpus": "mine/docs", "weights": "mine/weights.json"}
    overrides = QUICK | {"dataset_reader.retriever": retriever, "train_data_path": str(QUESTIONS)}
    model = train("fixtures/multi_hop.jsonnet", tmp_path / "run", overrides)
    expected = predict(model, QUESTIONS)
    succeed("mhqa", "save", model, "-o", "saved")
    assert_no_path(tmp_path / "saved", tmp_path)
    shutil.rmtree("mine")
    assert_close(predict("saved", QUESTIONS, "--corpus", DOCS), expected)
    assert "give --corpus" in cli("predict", "saved", QUESTIONS).err
    assert "retrieved" not in predict("saved", DEV)[0]


def test_an_older_saved_folder_does_not_search_its_authors_path(archive, tmp_path):
    succeed("mhqa", "save", archive("multi_hop"), "-o", tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    config["dataset_reader"]["retriever"] = {"type": "bm25", "corpus": str(DOCS)}
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / checksums.FILE).unlink()
    checksums.write_checksums(tmp_path)
    assert cli("predict", tmp_path, QUESTIONS).code == 1
    assert predict(tmp_path, QUESTIONS, "--corpus", DOCS)[0]["retrieved"]


def test_a_learned_selector_a_squad_stage_and_spacy_lose_their_paths(
    selector_archive, stand_in_spacy_model, squad_archive, checkpoint, trained_once, tmp_path
):
    addition = f"""{{ epochs:: 1, encoder:: '{checkpoint("roberta")}',
        selector:: {{ type: 'cascade', archive: '{selector_archive("reranker")}' }},
        model+: {{ encoder+: {{ squad_archive: '{squad_archive}' }} }},
        dataset_reader+: {{ recognizer: {{ type: 'spacy', model: '{stand_in_spacy_model}' }} }}
    }}"""
    model = trained_once("with-parts", "fixtures/hotpot_bfr.jsonnet", addition)
    succeed("mhqa", "save", model, "-o", tmp_path / "saved")
    succeed("mhqa", "save", tmp_path / "saved", "-o", tmp_path / "again")
    for name in ("saved", "again"):
        assert_no_path(tmp_path / name, tmp_path)
        assert_close(predict(tmp_path / name, DEV), predict(model, DEV))


def test_a_file_that_an_override_names_is_saved_too(archive, tmp_path):
    succeed("mhqa", "fit-selector", DEV, "-o", weights := tmp_path / "weights.json")
    overrides = json.dumps({"dataset_reader.selector": {"type": "pairs", "weights": str(weights)}})
    expected = predict(archive("hotpot_bfr"), DEV, "-o", overrides)
    succeed(
        "mhqa", "save", archive("hotpot_bfr"), "-o", tmp_path / "saved", "--overrides", overrides
    )
    weights.unlink()
    assert_close(predict(tmp_path / "saved", DEV), expected)


@pytest.mark.parametrize(
    "asks",
    [
        {"model_type": "stranger", "auto_map": {"AutoConfig": "stranger.Config"}},
        {"_attn_implementation": "owner/kernel"},
    ],
)
def test_a_reranker_runs_nothing(asks, archive, tmp_path, monkeypatch):
    monkeypatch.setattr("builtins.input", lambda _: "y")
    transformers.AutoTokenizer.from_pretrained(TINY).save_pretrained(tmp_path)
    config = transformers.AutoConfig.from_pretrained(TINY).to_dict() | asks
    code = f"open({str(tmp_path / 'marker')!r}, 'w').close()"
    write_files(tmp_path, {"config.json": json.dumps(config), "stranger.py": code})
    flags = "--model", archive("multi_hop"), "--reranker", tmp_path
    result = cli("mhqa", "ask", DOCS, "Who?", *flags)
    assert not (tmp_path / "marker").exists()
    assert "custom code" in result.err or "author's choice" in result.err


@pytest.fixture
def hub(archive, tmp_path, monkeypatch):
    succeed("mhqa", "save", archive("multi_hop"), "-o", tmp_path / "repo")
    with serving(tmp_path / "hub", monkeypatch) as running:
        running.repos["owner/model"] = write_files(tmp_path / "repo", {"video.mp4": "Large."})
        yield running


@pytest.mark.parametrize("command", ["predict", "evaluate", "train"])
def test_a_branch_is_resolved_once_and_only_the_model_is_fetched(command, hub, tmp_path):
    if command == "train":
        start = QUICK | {"model.archive_file": "hf://owner/model"}
        train("training_configs/fine_tune.jsonnet", tmp_path / "run", start)
    else:
        succeed(command, "hf://owner/model", DEV)
    assert len([path for path in hub.asked if COMMIT not in path]) == 1
    assert not any("video" in path for path in hub.asked)


def test_a_model_is_checked_before_its_weights_are_fetched(hub, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("MHQA_ARCHIVE_MB", "0")
        assert "MHQA_ARCHIVE_MB" in cli("predict", "hf://owner/model", DEV).err
    write_files(hub.repos["owner/model"], {"config.json": '{"trust_remote_code": true}'})
    assert "author's choice" in cli("predict", "hf://owner/model", DEV).err
    assert not list(hub.cache.rglob("weights.safetensors"))


def test_a_fetched_model_and_a_plain_archive_open_offline(hub, archive, tmp_path, monkeypatch):
    packed = {"model.tar.gz": archive("multi_hop").read_bytes()}
    hub.repos["owner/packed"] = write_files(tmp_path / "packed", packed)
    expected = {name: predict(f"hf://{name}", DEV) for name in hub.repos}
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert {name: predict(f"hf://{name}", DEV) for name in hub.repos} == expected
