"""Cost follows the job. Each case took minutes or gigabytes when it did not."""

import io
import json
import time
import timeit
import tracemalloc

import pyarrow
import pytest
import torch
from pyarrow import parquet

from mhqa_plugin.corpus.json_stream import json_values
from mhqa_plugin.errors import InputError, RecordError
from mhqa_plugin.graphs.recognizer import NameMatcher
from mhqa_plugin.modules.reasoners import bfr
from mhqa_plugin.records import parse_record, read_entries
from tests.corpus.documents.files import passages_of
from tests.helpers import assert_close, batch_of, build, record, sample, scramble


def growth(work, size):
    """How much longer eight times the size takes. Linear is 8, and quadratic 64."""

    def seconds(count):
        # timeit holds off the garbage collector, whose cost depends on the tests that ran before.
        return timeit.timeit(lambda: work(count), timer=time.process_time, number=1)

    return min(seconds(8 * size) / max(seconds(size), 1e-3) for _ in range(2))


def test_bad_lines():
    def read(count):
        lines = '{"a": 1}\n' + ('{"a": "' + "b" * 300 + "\n") * count
        *_, last = json_values(io.StringIO(lines), "it")
        assert f"line {count + 1}, column 308" in str(last)

    assert growth(read, 1000) < 24


def test_a_long_title():
    def find(count):
        assert NameMatcher(["x " * (count // 10) + "y"]).find("x " * count) == []

    assert growth(find, 8000) < 24


DOCUMENTS = {
    "links.md": lambda n: "".join(f"See [mill {i}](m{i}.md) now. " for i in range(n)),
    "merged.html": lambda n: "<table>" + "<tr><td rowspan=99999 colspan=50>a" * (n // 10),
    "fields.jsonl": lambda n: json.dumps({"text": "It is a mill. " * n, "note": "y" * 400 * n}),
    "wrapped.txt": lambda n: "the mill was built by Ida Brant and, in the\n" * n,
}


@pytest.mark.parametrize("name", DOCUMENTS)
def test_documents(name, tmp_path):
    def read(count):
        (tmp_path / name).write_text(DOCUMENTS[name](count))
        assert [json.dumps(vars(passage)) for passage in passages_of(tmp_path / name)]

    assert growth(read, 500) < 24


def test_parquet_is_measured_before_it_is_unpacked(tmp_path):
    def entries(size, rows, compression="zstd"):
        texts = pyarrow.DictionaryArray.from_arrays([0] + [1] * rows, ["It is.", "x" * size])
        table = pyarrow.table({"question": ["Who?"] * (rows + 1), "paragraphs": texts})
        path = tmp_path / "a.parquet"
        parquet.write_table(table, path, compression=compression, store_schema=False)
        return list(read_entries(path))

    tracemalloc.start()
    try:
        for size, rows in ((9 * 10**6, 20), (10**6, 250)):
            with pytest.raises(InputError, match="1,000 times its size"):
                entries(size, rows)
        assert tracemalloc.get_traced_memory()[1] < 50 * 10**6
    finally:
        tracemalloc.stop()
    good, bad = entries(9 * 10**6, 1, "none")
    assert good.paragraphs[0].text == "It is."
    assert "longer than the limit" in str(bad)


def test_limits_on_sentences_hold_for_short_and_empty_ones():
    with pytest.raises(RecordError, match="20,001 sentences"):
        parse_record(record(context=[["T", ["a."] + [""] * 20_000]]))
    reader, _ = build("fixtures/wikihop_bfr.jsonnet")
    many = {"query": "r x", "supports": [["T", ["a"] * 3001]], "candidates": ["a"]}
    with pytest.raises(RecordError, match="3,001 sentences"):
        reader.check(parse_record(many))


def test_a_layer_covers_only_the_nodes_in_use():
    reader, model = build("fixtures/wikihop_bfr.jsonnet")
    links = [f"P{n} leads to P{n + 1}." for n in range(400)]
    question = parse_record({"query": "leads_to p0", "supports": links, "candidates": ["p1"]})
    sizes = []
    model.reasoner.layer.register_forward_pre_hook(lambda _, args: sizes.append(args[0].size(1)))
    with torch.no_grad():
        (line,) = model.eval().lines(model(**batch_of(reader, [question])))
    assert max(sizes) < 6
    assert max(message["hop"] for message in line["reasoning"]["messages"]) == 32


@pytest.mark.parametrize("config", ["hotpot_bfr", "multi_hop"])
def test_and_gives_what_the_whole_graph_does(config, monkeypatch):
    reader, model = build(f"fixtures/{config}.jsonnet")
    batch, model = batch_of(reader, sample()[:4]), scramble(model)
    whole = model.lines(model(**batch))
    monkeypatch.setattr(bfr, "_LARGE", 1)
    assert_close(model.lines(model(**batch)), whole)
