import bz2
import gzip
import io
import json
import re
import tarfile

import pyarrow
import pytest
from pyarrow import parquet

from tests.corpus.documents.files import place_of, texts

RECORDS = [
    {"id": "7", "title": "Keel", "text": 'It is "lead".', "url": "u"},
    {"id": "8", "title": "Mast", "text": "It is\tspruce.", "url": "v"},
]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


def as_parquet():
    parquet.write_table(pyarrow.Table.from_pylist(RECORDS), stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.jsonl", LINES),
        ("p.jsonl", LINES.replace("\n", "\r\n")),
        ("p.jsonl", LINES.replace("\n", "\r")),
        ("p.JSON", json.dumps(RECORDS, indent=1).encode("utf-16")),
        ("p.jsonl.gz", gzip.compress(LINES.encode(), mtime=0)),
        ("p.parquet", as_parquet()),
        (
            "p.tsv",
            "\ufeffid\ttext\ttitle\turl\r\n"
            '7\t"It is ""lead""."\tKeel\tu\r\n8\t"It is\tspruce."\tMast\tv',
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_files_of_passages(read, name, content):
    found = [{"title": p.title, "text": p.text, **p.fields} for p in read(name, content)]
    assert found == RECORDS


def test_a_tsv_without_quoting_keeps_its_quotes(read):
    content = 'text\ttitle\n"Ahoy" is a call.\tAhoy\n"Unclosed.\tOther\nPlain.\tLast\n'
    assert texts(read("p.tsv", content)) == ['"Ahoy" is a call.', '"Unclosed.', "Plain."]


def test_a_tsv_may_be_as_excel_saves_it_and_an_extra_cell_costs_its_record(read):
    warnings = []
    passages = read("p.tsv", b'text\nCaf\xe9.\nOne\tTwo\n"Two\nlines."\n', warnings.append)
    assert texts(passages) == ["Café.", "Two\nlines."] and place_of(passages, "lines") == 5
    assert warnings == [
        "1 of 3 records were left out (record 2: it has more cells than the header)"
    ]


def test_the_wikipedia_dump(read):
    record = {
        "id": "1",
        "title": "Ada",
        "text": ["Ada sails.", " She owns a yard."],
        "charoffset": [],
    }
    record["text_with_links"] = ["Ada sails.", ' She owns <a href="Big%20Yard">a yard</a>.']
    part, stream = bz2.compress(json.dumps(record).encode()), io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:bz2") as members:
        (member := tarfile.TarInfo("abstracts/AA/wiki_00.bz2")).size = len(part)
        members.addfile(member, io.BytesIO(part))
    for (passage,) in (read("dump.tar.bz2", stream.getvalue()), read("wiki_00.bz2", part)):
        assert (passage.sentence_ends, passage.fields) == ((10, 27), {"id": "1"})
        assert passage.links == [("a yard", "Big Yard")]


def test_bad_records_are_counted_and_the_rest_kept(read):
    warnings = []
    assert len(read("p.jsonl", f'{LINES}{{"title": "x"}}\n{{broken\n{LINES}', warnings.append)) == 4
    assert re.fullmatch(r'2 of 6 records were left out \(record 3: "text" is missing.*', *warnings)


@pytest.mark.parametrize(
    ("name", "content", "lines"),
    [
        ("p.jsonl", LINES.replace("\n", "\n\n"), [1, 3]),
        ("p.json", json.dumps(RECORDS, indent=1), [5, 11]),
        ("p.tsv", "title\ttext\nA\tOne.\n\nB\tTwo.", [2, 4]),
        ("p.parquet", as_parquet(), [None, None]),
    ],
    ids=["jsonl", "json", "tsv", "parquet"],
)
def test_a_record_is_cited_by_its_number_and_its_own_line(read, name, content, lines):
    cited = [passage.citation(name) for passage in read(name, content)]
    assert [(c["record"], c["line"]) for c in cited] == list(enumerate(lines, 1))


def test_half_an_emoji_costs_only_itself(read):
    assert texts(read("p.jsonl", r'{"text": "Calm \ud83c seas."}')) == ["Calm \ufffd seas."]
