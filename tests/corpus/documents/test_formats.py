import gzip
from random import Random

import pytest

from mhqa_plugin.corpus.documents import Unreadable, formats
from mhqa_plugin.corpus.documents.formats import office, records
from tests.corpus.documents import files
from tests.corpus.documents.files import text_of


@pytest.mark.parametrize("suffix", ["md", "txt"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_a_file_as_people_save_it_reads_as_a_clean_one(read, suffix, encoding, ending):
    text = "# Café\n\nThe café’s owner, Zoë, serves crème brûlée and\ntea – from €4 – every day.\n"
    name = f"menu.{suffix}"
    assert read(name, text.replace("\n", ending).encode(encoding)) == read(name, text)


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("scan.pdf", files.pdf([]), "no text layer"),
        ("cut.pdf", b"%PDF-1.4\n1 0 obj", "damaged"),
        ("cut.docx", files.docx("")[:40], "damaged"),
        ("locked.docx", b"\xd0\xcf\x11\xe0 and so on", "password"),
        ("noise.txt", Random(0).randbytes(4000), "not text"),
        ("empty.md", b"", "no text"),
        ("cut.jsonl.gz", gzip.compress(b'{"text": "It is lead."}')[:-12], "damaged"),
        ("cut.xlsx", files.saved(files.workbook([[1]]))[:900], "damaged"),
        ("locked.pptx", b"\xd0\xcf\x11\xe0 and so on", "password"),
        ("settings.ipynb", "{}", "no notebook"),
        ("wide.csv", "a," * 2002, "2,000 columns"),
        ("wide.html", "<table><tr><th>a" + "<td colspan=1000>b" * 3, "2,000 columns"),
        ("deep.html", "".join(f"<i class={n}>" for n in range(300)), "nested"),
        ("loop.rst", ".. include:: loop.rst\n", "no text"),
        ("questions.jsonl", '{"question": "Why?"}', 'the keys found are "question"'),
        ("large.txt", "word " * 2000, "larger than"),
        ("bomb.docx", files.docx(" " * 10**6), "unpacks to more"),
        ("bomb.jsonl.gz", gzip.compress(b" " * 10**6), "unpacks to more"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_what_cannot_be_read_says_why(read, monkeypatch, name, content, reason):
    monkeypatch.setitem(formats._READERS, ".txt", ("text", 9000))
    for module in (office, records):
        monkeypatch.setattr(module, "MAX_UNPACKED_BYTES", 9000)
    with pytest.raises(Unreadable, match=reason):
        read(name, content)


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("a.rst", ".. include:: {}"),
        ("a.rst", ".. literalinclude:: {}"),
        ("a.rst", ".. csv-table::\n   :file: {}"),
        ("a.rst", ".. csv-table::\n   :url: file://{}"),
        ("a.rst", ".. raw:: html\n   :file: {}"),
        ("a.adoc", "include::{}[]"),
        ("a.md", '--8<-- "{}"'),
    ],
)
def test_nothing_outside_hidden_or_ignored_is_included(read, tmp_path, name, line):
    (outside := tmp_path / "outside.inc").write_text("Smuggled")
    others = {".gitignore": "ignored.inc", "ignored.inc": "Smuggled", ".env": "Smuggled"}
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder" / "link.inc").symlink_to(outside)
    for target in (outside, "../outside.inc", "link.inc", "ignored.inc", ".env"):
        assert "Smuggled" not in text_of(
            read(name, f"Seen.\n\n{line.format(target)}\n", others=others)
        )


def test_includes_that_multiply_are_refused(read):
    others = {f"{n}.inc": f".. include:: {n + 1}.inc\n" * 9 for n in range(9)}
    with pytest.raises(Unreadable, match="includes more than"):
        read("a.rst", ".. include:: 0.inc", others=others | {"9.inc": "Word."})
