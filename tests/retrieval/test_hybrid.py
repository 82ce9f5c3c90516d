import json
import pickle
import tarfile

import pytest
import requests

from mhqa_plugin import load
from mhqa_plugin.corpus.index.scope import Scope
from mhqa_plugin.corpus.index.vectors import VECTORS
from mhqa_plugin.errors import InputError
from mhqa_plugin.retrieval import BreadthFirstRetriever, HybridRetriever, Retriever
from mhqa_plugin.retrieval.currency import is_outdated
from mhqa_plugin.retrieval.retriever import retriever_over
from tests.disk import write_files
from tests.helpers import DATA, ROOT, assert_close, cli, predict, succeed
from tests.serving.server import serving

DOCS = ROOT / "fixtures" / "documents"
QUESTION = "Who leads the team that approves parental leave?"
FEES = {
    "east/fees.md": "---\nstatus: Current\ntags: [berth, fee]\n---\nThe berth fee is 12 crowns.",
    "west/fees.md": "---\nstatus: final\ntags: [fee]\n---\nThe berth fee is 15 crowns.",
    "west/copy.txt": "The berth fee is paid in May.",
    "east/copy.txt": "The berth fee is paid in May.",
    "notes.jsonl": '{"text": "A berth fee.", "year": 2031}\n{"text": "Another berth fee."}',
}


def sources(retriever, question):
    return [retriever.passage(hit)["source"] for hit in retriever.search(question)]


def test_it_is_the_default_unless_an_option_is_of_breadth_first():
    assert type(retriever_over(DOCS, None)) is HybridRetriever
    assert type(retriever_over(DOCS, None, weights="wikipedia")) is BreadthFirstRetriever


def test_offline_it_searches_by_words_and_says_so(archive, cache, tmp_path):
    result = succeed("mhqa", "ask", DOCS, QUESTION, "--json", "--model", archive("multi_hop"))
    assert result.err.count("Searching by words alone") == 1
    assert [p["source"] for p in json.loads(result.out)["retrieved"]] == sources(
        BreadthFirstRetriever(str(DOCS)), QUESTION
    )
    assert "gets no vectors" in succeed("mhqa", "index", DOCS, "-o", tmp_path / "a").err
    assert cli("mhqa", "index", DOCS, "-o", tmp_path / "b", "--vectors").code == 1


def test_an_index_without_vectors_answers_and_says_so(search_models, tmp_path, caplog):
    with tarfile.open(ROOT / "tests" / "releases" / "index_1.tar.gz") as members:
        members.extractall(tmp_path, filter="data")
    assert "people/leave.md" in sources(HybridRetriever(str(tmp_path / "index")), QUESTION)
    assert "have no vectors" in caplog.text
    for flags, is_embedded in ((["--no-vectors"], False), ([], True)):
        succeed("mhqa", "index", DOCS, "-o", tmp_path / "index", *flags)
        assert (tmp_path / "index" / VECTORS).exists() == is_embedded


def test_every_door_gives_the_same_prediction(search_models, archive, tmp_path):
    model, data = archive("multi_hop"), DATA / "folder_questions.jsonl"
    lines = predict(model, data, "--corpus", DOCS, "--always-answer")
    assert lines[0]["steps"][-1]["answer"] == lines[0]["answer"] and "alternatives" in lines[0]
    for _ in range(2):  # The second time from the cache.
        flags = ["--corpus", DOCS, "--always-answer", "--predictions-output-file", tmp_path / "p"]
        succeed("evaluate", model, data, *flags)
        evaluated = {line["id"]: line for line in map(json.loads, (tmp_path / "p").open())}
        assert_close([evaluated[line["id"]] for line in lines], lines)
    asked = succeed("mhqa", "ask", DOCS, QUESTION, "--json", "--always-answer", "--model", model)
    assert_close(json.loads(asked.out) | {"id": "leave"}, lines[0])
    asker = load(model, always_answer=True).over(DOCS)
    assert asker.ask(QUESTION).steps == lines[0]["steps"]
    assert pickle.loads(pickle.dumps(asker.retriever)).search(QUESTION) == asker.retriever.search(
        QUESTION
    )


@pytest.mark.parametrize("name", ["hybrid", "breadth_first", "bm25"])
@pytest.mark.parametrize(
    ("within", "where", "expected"),
    [
        ("west/**", None, {"west/fees.md", "west/copy.txt"}),
        (
            ["./east", "*.jsonl"],
            {"year!": 2031, "status!": "current"},
            {"east/copy.txt", "notes.jsonl"},
        ),
        (None, {"Status": "current"}, {"east/fees.md"}),
        (None, ["tags=FEE", "tags!=berth"], {"west/fees.md"}),
        ("north/", None, set()),
    ],
)
def test_a_scope_holds_for_every_retriever(search_models, tmp_path, name, within, where, expected):
    whole = Retriever.by_name(name)(str(write_files(tmp_path, FEES)))
    part = whole.limited_to(Scope.of(within, where))
    assert sorted(sources(part, "What is the berth fee?")) == sorted(expected)
    assert not any(part.passage(hit)["copies"] for hit in part.search("berth fee"))
    assert len(sources(whole, "What is the berth fee?")) == 5


def test_a_scope_is_given_at_every_door(archive, tmp_path):
    model, question = archive("multi_hop"), "Who leads the team?"

    def found(passages):
        return {passage["source"] for passage in passages}

    flags = ["--within", "*.md", "--where", "owner=people desk"]
    asked = succeed("mhqa", "ask", DOCS, question, "--json", "--model", model, *flags)
    (line, *_) = predict(model, DATA / "folder_questions.jsonl", "--corpus", DOCS, *flags)
    answer = load(model).over(DOCS).ask(question, within="*.md", where={"owner": "People Desk"})
    with serving(model, tmp_path) as server:
        body = {"question": question, "within": "*.md", "where": {"owner": "People Desk"}}
        served = requests.post(f"{server.url}/ask", json=body).json()
        assert (
            requests.post(f"{server.url}/ask", json=body | {"paragraphs": ["A."]}).status_code
            == 422
        )
    for passages in (
        json.loads(asked.out)["retrieved"],
        line["retrieved"],
        answer.retrieved,
        served["retrieved"],
    ):
        assert found(passages) == {"people/leave.md"}
    assert "are for a corpus" in cli("predict", model, DATA / "hotpot_dev.json", *flags).err
    with pytest.raises(InputError, match="no condition"):
        Scope.of(where="owner")


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.md", "---\nstatus: Superseded by 12\n---\nFees.", True),
        ("a.md", "---\ndraft: true\n---\nFees.", True),
        ("a.md", "---\ndraft: false\n---\nFees.", False),
        ("archive/a.md", "Fees.", True),
        ("fees (old).md", "Fees.", True),
        ("a.md", "# Fees (deprecated)\n\nFees.", True),
        ("a.md", "# Fees\n\n> This policy has been superseded by another.", True),
        ("a.md", "# Draft a contract\n\nOld boats are archived in May.", False),
        ("archiving/gold.md", "Fees.", False),
    ],
)
def test_what_calls_itself_outdated(tmp_path, name, text, expected):
    index = HybridRetriever(str(write_files(tmp_path, {name: text}))).index
    assert is_outdated(index, index.get(f"{index.files[name].key}:0")) == expected


def test_an_outdated_passage_gives_way_unless_it_is_asked_for_or_alone(tmp_path):
    files = {
        "archive/fees-2029.md": "The berth fee is 9 crowns.",
        "fees.md": "The berth fee is 12 crowns now.",
    }
    retriever = HybridRetriever(
        str(write_files(tmp_path, files | {"archive/ice.md": "Ice closes the slip."}))
    )
    current, old = map(retriever.passage, retriever.search("What is the berth fee?")[:2])
    assert (current["source"], old.get("outdated")) == ("fees.md", True) and old[
        "chance"
    ] < current["chance"]
    for question in ("What was the berth fee in 2029?", "What closes the slip?"):
        best = retriever.passage(retriever.search(question)[0])
        assert best["source"].startswith("archive") and "outdated" not in best


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("How long is parnetal leave?", "How long is parental leave?"),
        ("Who keeps the travle lifft?", "Who keeps the travel lift?"),
        ("Who leads the Bull Team in Oslo?", "Who leads the Bull Team in Oslo?"),
        ("Who is Zorblat of teams.mdd?", "Who is Zorblat of teams.mdd?"),
    ],
)
def test_only_a_slip_of_the_hand_is_put_right(typed, read):
    assert HybridRetriever(str(DOCS)).wording(typed) == read


def test_an_abbreviation_finds_its_expansion(tmp_path):
    files = {
        "a.txt": "We say Safe Working Load (SWL).",
        "b.txt": "The safe working load of a crane is 4 t.",
    }
    files |= {f"{n}.txt": f"A crane of the number {n}." for n in range(12)}
    assert (
        "b.txt"
        in sources(HybridRetriever(str(write_files(tmp_path, files))), "The crane's SWL?")[:2]
    )
