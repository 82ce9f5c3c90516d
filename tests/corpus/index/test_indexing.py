import errno
import gzip
import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
from pathlib import Path
from random import Random
from unittest import mock

import pytest
from filelock import FileLock

from mhqa_plugin.corpus.documents import list_files
from mhqa_plugin.corpus.index import indexing
from mhqa_plugin.corpus.index.corpora import open_corpus, update_index
from mhqa_plugin.corpus.index.index import FORMAT_VERSION, Index
from mhqa_plugin.corpus.index.terms import terms_of
from mhqa_plugin.errors import InputError
from mhqa_plugin.retrieval import BreadthFirstRetriever
from mhqa_plugin.retrieval.retriever import Bm25Retriever
from tests.helpers import ROOT


@pytest.fixture
def docs(tmp_path):
    return shutil.copytree(ROOT / "fixtures" / "documents", tmp_path / "docs")


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "index"


@pytest.fixture
def opened(monkeypatch):
    names, read = [], indexing.read_passages
    monkeypatch.setattr(
        indexing, "read_passages", lambda source: names.append(source.name) or read(source)
    )
    return names


def found(folder, text):
    index = Index(folder)
    hits = index.search(dict.fromkeys(terms_of(text), 1.0), 100)
    return sorted((index.source_of(entry), entry.passage.text) for entry, _ in hits)


def test_a_second_run_reads_only_what_changed(docs, folder, opened):
    (docs / "broken.pdf").write_text("no")
    assert update_index([docs], folder).skipped == 1
    opened.clear()
    (docs / "people").rename(docs / "staff")
    (docs / "glossary.md").touch()
    (docs / "safety.txt").unlink()
    before = (docs / "teams.md").stat()
    (docs / "teams.md").write_text((docs / "teams.md").read_text().replace("Ingrid", "Sigrun"))
    os.utime(docs / "teams.md", ns=(before.st_atime_ns, before.st_mtime_ns))
    update = update_index([docs], folder)
    assert (opened, update.read, update.dropped, [*update.faults]) == (
        ["teams.md"],
        1,
        1,
        ["broken.pdf"],
    )
    assert found(folder, "Ingrid pontoons") == []
    assert [name for name, _ in found(folder, "Sigrun foreman")] == ["staff/leave.md", "teams.md"]


@pytest.mark.parametrize("seed", range(3))
def test_any_edits_leave_what_a_new_index_would_hold(docs, folder, tmp_path, seed):
    random = Random(seed)
    for step in range(8):
        for _ in range(3):
            path = docs / random.choice(["people", "tools"]) / f"{random.randrange(3)}.txt"
            if random.random() < 0.3:
                path.unlink(missing_ok=True)
            else:
                path.write_text(random.choice(["", "A note on tar.", "A note on rope."]))
        update = update_index([docs], folder)
        update_index([docs], new := tmp_path / str(step))
        assert found(folder, "note team") == found(new, "note team")
        assert Index(folder).size == Index(new).size == update.index.size


def test_a_file_that_fails_midway_leaves_nothing(docs, folder):
    lines = "".join(f'{{"text": "Zebra {number}."}}\n' for number in range(20_000))
    (docs / "cut.jsonl.gz").write_bytes(gzip.compress(lines.encode())[:-20])
    assert "cut.jsonl.gz" in update_index([docs], folder).faults
    assert found(folder, "zebra") == []


def test_a_fault_of_the_disk_is_not_remembered(docs, folder):
    with mock.patch("pathlib.Path.read_bytes", autospec=True) as read:
        read.side_effect = _unless_safety
        assert [*update_index([docs], folder).faults] == ["safety.txt"]
    assert update_index([docs], folder).read == 1 and found(folder, "pontoons")


def _unless_safety(path):
    if path.stem == "safety":
        raise OSError(errno.EIO, "Input/output error")
    with path.open("rb") as stream:
        return stream.read()


def test_after_a_kill_the_old_index_answers_and_the_next_run_finishes(docs, folder):
    update_index([docs], folder)
    old = found(folder, "team zebra")
    (docs / "teams.md").unlink()
    (docs / "a.txt").write_text("A zebra.")
    (docs / "b.txt").write_text("Another zebra.")
    script = f"""
import os
from mhqa_plugin.corpus.index import indexing
from mhqa_plugin.corpus.index import corpora
read = indexing.read_passages
indexing.read_passages = lambda s: os.kill(os.getpid(), 9) if s.name == "b.txt" else read(s)
corpora.update_index([{str(docs)!r}], {str(folder)!r})
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == -signal.SIGKILL
    assert found(folder, "team zebra") == old
    update_index([docs], folder)
    assert [name for name, _ in found(folder, "Solvang zebra")] == ["a.txt", "b.txt"]


def test_a_second_writer_is_told_and_readers_go_on(docs, folder):
    update_index([docs], folder)
    with FileLock(folder / "writer.lock"):
        with pytest.raises(InputError, match="another process is writing"):
            update_index([docs], folder)
        assert found(folder, "pontoons")


def test_what_is_no_index_is_left_alone(docs, folder):
    for target in (docs, docs / "teams.md"):
        with pytest.raises(InputError, match="is not an index"):
            update_index([docs], target)
    update_index([docs], folder)
    with pytest.raises(InputError, match="no such file"):
        update_index([docs / "typo"], folder)
    with pytest.raises(InputError, match="is an index"):
        update_index([folder], folder)
    assert found(folder, "pontoons")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [("mhqa-index.json", '{"version": 99}', "Upgrade"), ("meta.json", "{", "index again")],
)
def test_a_newer_or_damaged_index_is_refused(docs, folder, name, content, message):
    update_index([docs], folder)
    (folder / name).write_text(content)
    with pytest.raises(InputError, match=message):
        Index(folder)


def test_a_folder_is_indexed_in_the_cache_and_never_written_to(docs, cache, opened):
    before = {path: path.stat().st_mtime_ns for path in [docs, *docs.rglob("*")]}
    assert open_corpus([docs]).size == open_corpus([docs]).size
    assert len(opened) == 5
    assert {path: path.stat().st_mtime_ns for path in [docs, *docs.rglob("*")]} == before


def test_the_listing_stays_inside_and_out_of_hidden_places(docs, tmp_path):
    usual = list_files([docs]).files.keys()
    update_index([docs], docs / "own.index")
    (docs / ".git").mkdir()
    for path in (docs / ".git" / "a.md", docs / "~$a.docx", tmp_path / "secret.md", docs / "a.png"):
        path.write_text("Secret.")
    (docs / "out.md").symlink_to(tmp_path / "secret.md")
    (docs / "up").symlink_to(tmp_path)
    (docs / "loop").symlink_to(docs)
    (docs / "peek.md").symlink_to(docs / ".git" / "a.md")
    os.mkfifo(docs / "pipe.txt")
    listing = list_files([docs])
    assert listing.files.keys() == usual
    assert sorted(listing.skipped) == ["a.png", "out.md", "peek.md", "pipe.txt", "up"]


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_index_answers_and_can_be_updated(version, docs, tmp_path):
    with tarfile.open(ROOT / "tests" / "releases" / f"index_{version}.tar.gz") as members:
        members.extractall(tmp_path, filter="data")
    assert json.loads((tmp_path / "index" / "mhqa-index.json").read_text())["version"] == version
    retriever = BreadthFirstRetriever(str(tmp_path / "index"))
    hits = retriever.search("Who leads the team that approves parental leave?")
    assert any("Solvang" in retriever.index.get(hit.id).passage.text for hit in hits[:2])
    (docs / "new.txt").write_text("A zebra.")
    update_index([docs], tmp_path / "index")
    assert len(found(tmp_path / "index", "zebra Solvang")) == 2
    assert json.loads((tmp_path / "index" / "mhqa-index.json").read_text())["version"] == 2
    assert [name for name, _ in found(tmp_path / "index", "new")] == ["new.txt"]


def test_an_index_of_format_1_is_cited_and_searched_as_todays_and_is_not_written(tmp_path):
    with tarfile.open(ROOT / "tests" / "releases" / "index_1_records.tar.gz") as members:
        members.extractall(tmp_path, filter="data")
    before = {path.name: path.read_bytes() for path in (tmp_path / "index").glob("[!.]*")}
    retriever = Bm25Retriever(str(tmp_path / "index"))
    (cited,) = map(retriever.passage, retriever.search("C++"))
    assert (cited["source"], cited["copies"]) == ("a/notes.jsonl", ["b/notes.jsonl"])
    assert (cited["record"], cited["line"], cited["places"]) == (2, None, [])
    assert {path.name: path.read_bytes() for path in (tmp_path / "index").glob("[!.]*")} == before


def test_a_file_is_found_by_its_path_as_it_is_now(docs, folder, opened):
    update_index([docs], folder)
    (docs / "people").rename(docs / "lisbon")
    opened.clear()
    update_index([docs], folder)
    assert {name for name, _ in found(folder, "Lisbon")} == {"lisbon/leave.md"} and not opened


def test_the_folders_above_a_source_are_not_searched(docs, folder):
    update_index([docs / "people", docs / "tools"], folder)
    assert found(folder, "tools") and not found(folder, "docs")


def test_copies_are_one_passage_that_names_them_all(docs, folder):
    for name in ("a.txt", "people/oslo.txt", "z.txt"):
        (docs / name).write_text("A zebra.")
    for first, copies in [("a.txt", ["people/oslo.txt", "z.txt"]), ("people/oslo.txt", ["z.txt"])]:
        retriever = Bm25Retriever(str(update_index([docs], folder).index.folder))
        (cited,) = map(retriever.passage, retriever.search("The zebra of Oslo"))
        assert (cited["source"], cited["copies"]) == (first, copies)
        assert cited["title"] == Path(first).stem and found(folder, "Oslo")
        (docs / first).unlink()


def test_a_file_is_read_again_when_what_it_includes_changes(docs, folder, opened):
    (docs / "a.rst").write_text("One.\n\n.. include:: part.inc")
    for text in ("A zebra.", "A gnu.", None, "A zebra."):
        (docs / "part.inc").write_text(text) if text else (docs / "part.inc").unlink()
        update_index([docs], folder)
        expected = [("a.rst", f"One.\n\n{text}")] if text else []
        assert found(folder, "zebra gnu") == expected
    opened.clear()
    assert not update_index([docs], folder).is_changed and not opened
    (docs / ".gitignore").write_text("*.inc")
    update_index([docs], folder)
    assert not found(folder, "zebra")
