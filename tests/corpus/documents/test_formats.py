import bz2
import gzip
import io
import json
import os
import re
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import pyarrow
import pytest
from pyarrow import parquet

from mhqa_plugin.corpus.documents import (
    Source,
    Unreadable,
    formats,
    read_passages,
)
from mhqa_plugin.corpus.documents.formats import pdf, records, word
from mhqa_plugin.corpus.documents.passage import PASSAGE_CHARACTERS
from tests.corpus.documents import files
from tests.helpers import ROOT

FOLDER = ROOT / "fixtures" / "documents"


@pytest.fixture
def read(tmp_path):
    def read(name, content, warn=lambda _: None):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        passages = list(read_passages(source := Source(tmp_path / name, name)))
        for warning in source.warnings:
            warn(warning)
        return passages

    return read


def texts(passages):
    return [passage.text for passage in passages]


def test_markdown_keeps_headings_lines_links_and_fields():
    _, parental, _ = read_passages(FOLDER / "people" / "leave.md")
    assert parental.citation("leave.md") == {
        "title": "Leave",
        "source": "leave.md",
        "heading": "Parental leave",
        "line": 8,
        "page": None,
        "text": "Parental leave\n\nParental leave lasts twenty weeks. Requests are approved by the "
        "Crew Care Team, usually within five days.",
        "fields": {"owner": "People Desk"},
    }
    assert parental.places == [(0, 8), (16, 10), (80, 11)]
    assert parental.links == [("Crew Care Team", "../teams.md#crew-care-team")]


@pytest.mark.parametrize("suffix", ["md", "txt"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_a_file_as_people_save_it_reads_as_a_clean_one(read, suffix, encoding, ending):
    text = "# Café\n\nThe café’s owner, Zoë, serves crème brûlée and\ntea – from €4 – every day.\n"
    name = f"menu.{suffix}"
    assert read(name, text.replace("\n", ending).encode(encoding)) == read(name, text)


@pytest.mark.parametrize(
    ("source", "title", "text"),
    [
        ('+++\ntitle = "Keel"\n+++\nIt is lead.', "Keel", "It is lead."),
        ("---\ntitle: Keel: a guide\n---\nIt is lead.", "a page", "It is lead."),
        ("---\nIt is lead.\n\n---\n", "a page", "It is lead."),
        ('---\n---\nAsk {% room "yard" %}.{% comment %}No.{% endcomment %}', "a page", "Ask yard."),
        ("Write `{{ name }}` there.", "a page", "Write {{ name }} there."),
        (
            "Keel\n====\nIt is <b>lead</b>.<script>x()</script><!-- no -->",
            "Keel",
            "Keel\n\nIt is lead.",
        ),
        (
            "Put a <script> tag in List<String>.\n\nDone.",
            "a page",
            "Put a <script> tag in List<String>.\n\nDone.",
        ),
        (
            "---\n---\nUse `${{ key }}`{% raw %} or {{ a }}{% endraw %}.",
            "a page",
            "Use ${{ key }} or {{ a }}.",
        ),
        (
            "It is ~~20~~ 10<sup>6</sup> m.\n\n3. Go.\n4. Stop.",
            "a page",
            "It is 10^6 m.\n\n3. Go.\n\n4. Stop.",
        ),
        ("Oak.[^a]\n\n[^a]: Or ash.", "a page", "Oak. [1]\n\n1. Or ash."),
        ("```sh\nmake  all\nmake test\n```", "a page", "make  all\nmake test"),
        ("|A|B|\n|-|-|\n|1|2|\n|3||", "a page", "A: 1; B: 2\n\nA: 3"),
    ],
)
def test_markdown(read, source, title, text):
    assert [(p.title, p.text, bool(p.places)) for p in read("a-page.md", source)] == [
        (title, text, True)
    ]


def test_every_part_of_a_long_table_has_its_header(read):
    rows = "".join(f"|Boat {number}|{number} m|\n" for number in range(200))
    passages = read("fleet.md", f"|Name|Length|\n|-|-|\n{rows}")
    found = [row for passage in passages for row in passage.text.split("\n\n")]
    assert len(passages) > 3
    assert found == [f"Name: Boat {number}; Length: {number} m" for number in range(200)]
    assert passages[-1].places[-1][1] == 202


@pytest.mark.parametrize("seed", range(20))
def test_cutting_loses_no_word_and_keeps_passages_short(read, seed):
    random = Random(seed)

    def sentence():
        return (
            f"The {' '.join(f'word{random.randrange(99)}' for _ in range(random.randint(1, 25)))}."
        )

    makers = [
        lambda: f"{'#' * random.randint(1, 4)} Part {random.randrange(99)}",
        lambda: " ".join(sentence() for _ in range(random.randint(1, 20))),
        lambda: f"- {sentence()}\n- {sentence()}",
    ]
    source = "\n\n".join(random.choice(makers)() for _ in range(30))
    passages, lines = read("notes.md", source), source.split("\n")
    assert re.findall(r"\w+", " ".join(texts(passages))) == re.findall(r"\w+", source)
    for passage in passages:
        assert len(passage.text) < 2 * PASSAGE_CHARACTERS
        assert all(passage.text[at : at + 6] in lines[line - 1] for at, line in passage.places)


def test_a_web_page_loses_its_navigation_and_keeps_its_headings():
    first, table = read_passages(FOLDER / "tools" / "equipment.html")
    assert first.text == "Equipment\n\nBook heavy equipment a day ahead, at the gatehouse."
    assert list(table.headings) == ["Equipment", "Who looks after what"]
    assert "Machine: Travel lift; Kept by: Hull Team; Limit: 40 tonnes" in table.text
    assert [line for _, line in table.places] == [8, 11, 12]


@pytest.mark.parametrize(
    "page",
    [
        '<html><head><meta charset="iso-8859-1"></head><body><p>A café © 2004.</p>'.encode(
            "latin-1"
        ),
        "<p>A café © 2004.</p>".encode(),
        "<html><body><p>A café © 2004.</p></body></html>".encode("utf-16"),
    ],
)
def test_web_pages_as_people_save_them(read, page):
    assert texts(read("page.htm", page)) == ["A café © 2004."]


def test_a_web_page_keeps_all_that_is_not_marked_as_navigation(read):
    parts = ['<section id="cookies">One.</section>', "<article>Two.</article>", "<div>Three.</div>"]
    menus = '<div class="wide sidebar">No.</div><p role="navigation">No.</p><footer>No.</footer>'
    assert texts(read("a.html", "".join(parts) + menus + "</html>Four.")) == [
        "One.\n\nTwo.\n\nThree.\n\nFour."
    ]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (
            "<th>Team<th>Who<tr><td rowspan=2>Ops<td>Ann<tr><td>Bob",
            "Team: Ops; Who: Ann|Team: Ops; Who: Bob",
        ),
        ("<th>A<th>B<th>C<tr><td colspan=2>x<td>y", "A: x; C: y"),
        ("<td>Name<td>Ann<td>123<tr><td>Team<td>Ops<td>", "Name; Ann; 123|Team; Ops"),
        ("<td>A<td>B<td>C<tr><td>x<td>y<td>", "A; B; C|A: x; B: y"),
    ],
)
def test_tables(read, rows, expected):
    assert texts(read("a.html", f"<table><tr>{rows}</table>")) == [expected.replace("|", "\n\n")]


@pytest.mark.parametrize(
    ("name", "around"), [("a.txt", ""), ("a.md", ""), ("a.md", "```"), ("a.html", "<p>")]
)
def test_each_part_of_a_long_block_has_its_own_lines(read, name, around):
    lines = [f"line {n} of the long tale goes on. It then runs over into the" for n in range(2, 90)]
    passages = read(name, "\n".join([around, *lines, around]))
    assert len(passages) > 5
    for passage in passages:
        for match in re.finditer(r"line (\d+)", passage.text):
            assert max(n for at, n in passage.places if at <= match.start()) == int(match[1])


def test_a_pdf_keeps_lines_that_only_look_alike(read):
    pages = [[f"Invoice {1000 + n}", f"Total due: {n * 70} EUR", str(n * 7)] for n in (1, 2, 3)]
    found = " ".join(texts(read("a.pdf", files.pdf(*pages))))
    assert found.split() == " ".join(map(" ".join, pages)).split()


def test_a_pdf_loses_its_margins_and_broken_words(read):
    pages = [
        [("Mooring", 16), "Each boat is tied with two lines, and the harbour master is respon-"],
        ["the lines are renewed in May."],
        [("Fees", 16), "A berth costs ninety crowns."],
    ]
    pages[0] += ["sible for them. They are checked after every storm, and in any case"]
    content = files.pdf(*([f"Yard rules, page {n}", *p, str(n)] for n, p in enumerate(pages, 1)))
    mooring, fees = read("rules.pdf", content)
    assert "master is responsible for them." in mooring.text
    assert mooring.text.endswith("in any case the lines are renewed in May.")
    assert mooring.places[-1] == (mooring.text.index("the lines are"), 2)
    assert fees.text == "Fees\n\nA berth costs ninety crowns."
    cited = fees.citation("rules.pdf")
    assert (cited["heading"], cited["page"], cited["line"]) == ("Fees", 3, None)


def test_word_accepts_tracked_changes(read):
    changed = f"{files.run('It takes ')}<w:del><w:r><w:delText>six</w:delText></w:r></w:del>"
    changed += f"<w:ins>{files.run('nine')}</w:ins>{files.run(' weeks.')}"
    body = files.paragraph(files.run("Refit"), "Heading1") + files.paragraph(changed)
    (passage,) = read("a.docx", files.docx(body))
    assert (passage.title, passage.text) == ("Refit", "Refit\n\nIt takes nine weeks.")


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


def test_a_bad_byte_or_an_extra_cell_costs_only_its_record(read):
    warnings = []
    assert texts(read("p.tsv", b"text\nCaf\xe9.\nOne\tTwo\nGood.\n", warnings.append)) == ["Good."]
    assert warnings[0].startswith("2 of 3 records") and "UTF-8" in warnings[0]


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
    ("name", "content", "reason"),
    [
        ("scan.pdf", files.pdf([]), "no text layer"),
        ("cut.pdf", b"%PDF-1.4\n1 0 obj", "damaged"),
        ("cut.docx", files.docx("")[:40], "damaged"),
        ("locked.docx", b"\xd0\xcf\x11\xe0 and so on", "password"),
        ("noise.txt", Random(0).randbytes(4000), "not text"),
        ("empty.md", b"", "no text"),
        ("cut.jsonl.gz", gzip.compress(LINES.encode())[:-12], "damaged"),
        ("questions.jsonl", '{"question": "Why?"}', 'the keys found are "question"'),
        ("large.txt", "word " * 2000, "larger than"),
        ("bomb.docx", files.docx(" " * 10**6), "unpacks to more"),
        ("bomb.jsonl.gz", gzip.compress(b" " * 10**6), "unpacks to more"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_what_cannot_be_read_says_why(read, monkeypatch, name, content, reason):
    monkeypatch.setattr(formats, "MAX_DOCUMENT_BYTES", 9000)
    for module in (word, records):
        monkeypatch.setattr(module, "MAX_UNPACKED_BYTES", 9000)
    with pytest.raises(Unreadable, match=reason):
        read(name, content)


def says(words, wanted):
    """The words in order, with at most a table's header names between them."""
    for start in (place for place, word in enumerate(words) if word == wanted[0]):
        near = iter(words[start : start + 2 * len(wanted) + 4])
        if all(word in near for word in wanted):
            return True
    return False


@pytest.mark.real_data
def test_real_documents():
    folder = Path(os.environ["MHQA_DATA"]).parent / "documents"
    if not (folder / "expected.jsonl").exists():
        pytest.skip("There is no folder `documents` beside MHQA_DATA.")
    for case in map(json.loads, (folder / "expected.jsonl").read_bytes().splitlines()):
        if case.get("skipped"):
            with pytest.raises(Unreadable):
                list(read_passages(folder / case["file"]))
            continue
        text = " ".join(" ".join(texts(read_passages(folder / case["file"]))).split())
        for wanted in case["contains"]:
            assert says(re.findall(r"\w+", text), re.findall(r"\w+", wanted)), wanted
        assert not [unwanted for unwanted in case["lacks"] if unwanted in text]


def test_pdfium_is_never_entered_by_two_threads(tmp_path, monkeypatch):
    (path := tmp_path / "a.pdf").write_bytes(files.pdf(["A note on rope."]))
    inside, lines, counts = [], pdf._lines, []

    def slowly(*args):
        inside.append(1)
        time.sleep(0.02)
        counts.append(len(inside))
        inside.pop()
        return lines(*args)

    monkeypatch.setattr(pdf, "_lines", slowly)
    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(lambda _: list(read_passages(path)), range(4)))
    assert counts == [1] * 4
