"""Every layout, and every way of saving a file, gives the same Questions."""

import gzip
import json
import random
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pyarrow
import pytest
from pyarrow import parquet

from mhqa_plugin.corpus import json_stream
from mhqa_plugin.corpus.sentences import sentence_ends
from mhqa_plugin.records import parse_record, read_questions
from tests.helpers import DATA, predict, record, records, sample, write_lines

RECORDS = [*records()[:3], record(_id="é", question="Où est né Mozart 😀?")]
EXPECTED = [parse_record(item) for item in RECORDS]


def columnar(item):
    titles, sentences = zip(*item["context"], strict=True)
    names, numbers = zip(*item["supporting_facts"], strict=True)
    return {
        "id": item["_id"],
        "question": item["question"],
        "answer": item["answer"],
        "type": item.get("type"),
        "context": {"title": titles, "sentences": sentences},
        "supporting_facts": {"title": names, "sent_id": numbers},
    }


def flashrag(item):
    rest = columnar(item)
    top = {"id": rest.pop("id"), "question": rest.pop("question")}
    return top | {"golden_answers": [rest.pop("answer")], "metadata": rest}


def as_parquet(items):
    sink = pyarrow.BufferOutputStream()
    parquet.write_table(pyarrow.Table.from_pylist([columnar(item) for item in items]), sink)
    return sink.getvalue().to_pybytes()


def lines(items, separator="\n", **options):
    return separator.join(json.dumps(item, ensure_ascii=False, **options) for item in items)


FILES = {
    "array": json.dumps(RECORDS).encode(),
    "indented array": json.dumps(RECORDS, indent=2).encode(),
    "lines": lines(RECORDS).encode(),
    "indented objects": lines(RECORDS, indent=2).encode(),
    "lines with commas": lines(RECORDS, ",\n").encode(),
    "BOM": lines(RECORDS).encode("utf-8-sig"),
    "joined files with BOMs": lines(RECORDS, "\n\ufeff").encode("utf-8-sig"),
    "joined arrays": lines([RECORDS[:2], RECORDS[2:]]).encode(),
    "UTF-16": json.dumps(RECORDS, ensure_ascii=False).encode("utf-16"),
    "CRLF and blank lines": ("\r\n" + lines(RECORDS, "\r\n \r\n") + "\r\n\r\n").encode(),
    "gzip": gzip.compress(lines(RECORDS).encode()),
    "columnar": lines(map(columnar, RECORDS)).encode(),
    "FlashRAG": lines(map(flashrag, RECORDS)).encode(),
    "parquet": as_parquet(RECORDS),
}


@pytest.mark.parametrize("name", FILES)
def test_each_layout_gives_the_same_questions(name, tmp_path):
    (tmp_path / "data").write_bytes(FILES[name])
    assert list(read_questions(tmp_path / "data")) == EXPECTED


@pytest.mark.parametrize("name", ["gzip", "FlashRAG", "parquet", "UTF-16"])
def test_each_layout_gives_the_same_predictions_from_standard_input(name, archive):
    model = archive("hotpot_bfr")
    assert predict(model, "-", stdin=FILES[name]) == predict(model, "-", stdin=FILES["array"])


@pytest.mark.parametrize("name", ["array", "indented array", "lines", "indented objects"])
def test_records_survive_the_edges_of_the_buffer(name, tmp_path, monkeypatch):
    (tmp_path / "data").write_bytes(FILES[name])
    for size in random.Random(0).sample(range(2600, 4000), 20):
        monkeypatch.setattr(json_stream, "MAX_RECORD_CHARACTERS", size)
        assert list(read_questions(tmp_path / "data")) == EXPECTED


def test_a_large_file_is_streamed(tmp_path, monkeypatch):
    monkeypatch.setattr(json_stream, "MAX_RECORD_CHARACTERS", 5000)
    (tmp_path / "data").write_text(json.dumps(RECORDS * 100))
    with (tmp_path / "data").open() as stream:
        assert next(json_stream.json_values(stream, "data")) == RECORDS[0]
        assert stream.tell() < 20_000


def test_shards_by_list_pattern_and_folder_number_their_records_throughout(tmp_path):
    anonymous = [{k: v for k, v in item.items() if k != "_id"} for item in RECORDS]
    paths = [write_lines(tmp_path / f"part-{n}.jsonl", anonymous[n : n + 2]) for n in (0, 2)]
    expected = [replace(question, id=str(n)) for n, question in enumerate(EXPECTED, 1)]
    for source in (paths, tmp_path / "part-*.jsonl", tmp_path):
        assert list(read_questions(source)) == expected


@pytest.mark.parametrize(
    ("revision", "sent"),
    [
        ("v1", "v1"),
        ("refs%2Fconvert%2Fparquet", "refs%2Fconvert%2Fparquet"),
        ("refs/convert/parquet", "refs%2Fconvert%2Fparquet"),
    ],
)
def test_a_hub_path_is_fetched(revision, sent, tmp_path, monkeypatch):
    from huggingface_hub import constants

    body, asked = FILES["parquet"], []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_response(200)
            self.send_header("X-Repo-Commit", "1" * 40)
            self.send_header("ETag", '"abc"')
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        try:
            questions = list(
                read_questions(f"hf://datasets/owner/name@{revision}/distractor/dev.parquet")
            )
        finally:
            server.shutdown()
    assert questions == EXPECTED
    assert asked[-1] == f"/datasets/owner/name/resolve/{sent}/distractor/dev.parquet"


@pytest.mark.parametrize(
    ("paragraphs", "titles"),
    [
        ({"A": "One. Two.", "B": "Three."}, ["A", "B"]),
        ({"A": ["One.", " Two."], "B": ["Three."]}, ["A", "B"]),
        ([["A", "One. Two."], ["B", "Three."]], ["A", "B"]),
        ([{"title": "A", "text": "One. Two."}, {"title": 1984, "text": "Three."}], ["A", "1984"]),
        (["One. Two.", "Three."], [0, 1]),
    ],
)
def test_typed_forms(paragraphs, titles):
    question = parse_record({"question": "What?", "paragraphs": paragraphs})
    assert [question.name_of(index) for index in range(2)] == titles
    assert [p.sentences for p in question.paragraphs] == [["One.", " Two."], ["Three."]]


def test_sentence_labels_of_joined_paragraphs_are_not_trusted(tmp_path, caplog):
    joined = record(context=[[title, "".join(parts)] for title, parts in record()["context"]])
    (question,) = read_questions(write_lines(tmp_path / "data.jsonl", [joined]))
    assert (question.labels.facts, question.labels.gold) == (None, (0, 2))
    assert "Only their gold paragraphs are used" in caplog.text


def test_wikihop_takes_the_hubs_spelling_and_no_answer():
    item = records("wikihop_dev.json")[0]
    hub = {k: v for k, v in item.items() if k not in ("query", "answer")} | {
        "question": item["query"]
    }
    assert parse_record(hub, "wikihop") == sample("wikihop_dev.json")[0].unlabelled()


def test_musique_tells_repeated_titles_apart():
    for line, question in zip(
        (DATA / "musique_dev.jsonl").read_text().splitlines(),
        sample("musique_dev.jsonl"),
        strict=True,
    ):
        flags = [paragraph["is_supporting"] for paragraph in json.loads(line)["paragraphs"]]
        assert [question.is_supporting(index, 0) for index in range(len(flags))] == flags


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("A line that was\nwrapped by an editor.", 1),
        ("A heading\n\nIts text\n- one\n- two\n1) three", 5),
        ("a line with no stop\n" * 100, 100),
        ("word " * 500, 3),
    ],
)
def test_text_without_full_stops(text, count):
    assert len(sentence_ends(text)) == count


def test_what_pandas_writes():
    question = parse_record(record(_id=float("nan"), answer=1984.0, supporting_facts=float("nan")))
    assert (question.id, question.labels.answers, question.labels.facts) == ("1", ("1984",), None)
