"""Copies of the user's text are private, go when the text does, and survive a failed update."""

import json
import os
import shutil
import tarfile
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from mhqa_plugin import load
from mhqa_plugin.corpus.index import indexing
from mhqa_plugin.corpus.index.index import Index
from mhqa_plugin.retrieval import Bm25Retriever
from tests.disk import content, not_private, run_unprivileged, text_on_disk, write_files
from tests.helpers import DATA, ROOT, cli, succeed

SECRET = "The Quokka Fund pays the team."


@pytest.fixture
def docs(tmp_path):
    folder = shutil.copytree(ROOT / "fixtures" / "documents", tmp_path / "docs")
    return write_files(folder, {"people/wombat.txt": SECRET})


def found(corpus, question="quokka"):
    retriever = Bm25Retriever(str(corpus))
    return [retriever.index.get(hit.id).passage.text for hit in retriever.search(question)]


def stored(name, folder):
    with tarfile.open(ROOT / "tests" / "releases" / f"{name}.tar.gz") as members:
        members.extractall(folder, filter="tar")


def long_text(seed, count=6000):
    random = Random(seed)
    return "\n\n".join(f"Zebra {random.randbytes(16).hex()}." for _ in range(count))


def test_every_cache_is_private_also_if_it_was_not(docs, archive, cache, tmp_path):
    model = archive("multi_hop")
    succeed("evaluate", model, DATA / "folder_questions.jsonl", "--corpus", docs, "--int8")
    assert list(cache.glob("graphs/*/*")) and list(cache.rglob("*.sqlite"))
    assert not_private(cache) == []
    for path in (cache, *cache.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
    found(write_files(tmp_path / "other", {"a.txt": "Rope."}))
    assert not_private(cache) == []


@pytest.mark.parametrize("change", ["delete", "edit", "ignore"])
def test_text_that_has_gone_is_in_no_file_of_the_cache(change, docs, archive, cache, tmp_path):
    (asked := tmp_path / "q").write_text('{"question": "Who is paid by a fund?", "answer": "a"}')
    succeed("mhqa", "index", docs, "-o", index := tmp_path / "index")
    for corpus in (docs, docs / "people", index):
        succeed("evaluate", archive("multi_hop"), asked, "--corpus", corpus)
    assert "quokka" in text_on_disk(cache) and "quokka" in text_on_disk(index)
    if change == "delete":
        (docs / "people" / "wombat.txt").unlink()
    else:
        write_files(docs, {"people/wombat.txt" if change == "edit" else ".gitignore": "*bat.txt"})
    assert found(docs) == []
    succeed("mhqa", "index", docs, "-o", index)
    left = text_on_disk(cache) + text_on_disk(index)
    assert "quokka" not in left and ("wombat" in left) == (change == "edit")
    assert "solvang" in left


def test_an_emptied_folder_leaves_nothing(docs, cache):
    assert found(docs) == [SECRET]
    shutil.rmtree(docs)
    docs.mkdir()
    with pytest.raises(ValueError, match="no passages"):
        found(docs)
    assert "quokka" not in text_on_disk(cache)


def test_a_renamed_folder_is_not_read_again_and_a_deleted_one_goes(docs, cache, monkeypatch):
    found(docs)
    found(other := write_files(docs.with_name("other"), {"a.txt": "An axolotl."}))
    shutil.rmtree(other)
    moved = docs.rename(docs.with_name("moved"))
    monkeypatch.setattr(indexing, "read_passages", None)
    assert found(moved) == [SECRET]
    assert len(list(cache.glob("indexes/*"))) == 1 and "axolotl" not in text_on_disk(cache)


def test_the_cache_command(docs, archive, cache, tmp_path):
    load(archive("multi_hop"), int8=True).over(docs)
    found(other := write_files(tmp_path / "other", {"a.txt": "An axolotl."}))
    write_files(cache, {"checkpoints/a/b/model.safetensors": "Mine", "indexes/mine/a": "Mine"})
    shutil.rmtree(other)
    rows = succeed("mhqa", "cache").out
    assert all(part in rows for part in (f"{docs}\n", f"{other} (gone)", "ONNX model", "0.01 MB"))
    succeed("mhqa", "cache", "--clear", docs)
    assert "quokka" not in text_on_disk(cache) and "axolotl" in text_on_disk(cache)
    succeed("mhqa", "cache", "--clear")
    assert list(content(cache).values()) == [b"Mine"] * 2
    assert found(docs) == [SECRET]


def test_what_the_first_release_cached_is_cleaned(docs, cache, tmp_path):
    """That index marks a file as deleted, and holds its text."""
    stored("index_1_updated", tmp_path)
    old = tmp_path / "index"
    assert "quokka" in text_on_disk(old) and found(old) == [] and found(old, "Solvang")
    shutil.copytree(old, cache / "indexes" / ("0" * 20))
    (cache / "preprocessing.sqlite").write_bytes(b"SQLite format 3\0".ljust(100, b"\0") + b"quokka")
    (docs / "people" / "wombat.txt").unlink()
    succeed("mhqa", "index", docs, "-o", old)
    assert found(docs, "Solvang") == found(old, "Solvang") != []
    assert "quokka" not in text_on_disk(cache) + text_on_disk(old)
    assert (old / "meta.json").stat().st_mode & 0o044 == 0o044


@pytest.mark.parametrize("umask", [0o022, 0o027, 0o077])
def test_a_placed_index_follows_the_umask(umask, docs, tmp_path):
    before = os.umask(umask)
    try:
        succeed("mhqa", "index", docs, "-o", tmp_path / "index")
    finally:
        os.umask(before)
    assert {path.stat().st_mode & 0o777 for path in content(tmp_path / "index")} == {0o666 & ~umask}


def test_a_read_only_index_answers(docs, archive, tmp_path):
    succeed("mhqa", "index", docs, "-o", index := tmp_path / "index")
    for path in (*index.iterdir(), index):
        path.chmod(path.stat().st_mode & 0o555)
    asking = "mhqa", "ask", index, "Quokka?", "--json", "--model", archive("multi_hop")
    assert SECRET in run_unprivileged(*asking).out
    refused = run_unprivileged("mhqa", "index", docs, "-o", index)
    assert "Permission denied. The index is as it was." in refused.err


@pytest.mark.parametrize("files", [{}, {"a.pdf": "no"}, {"a.md": "Rope.", ".gitignore": "*"}])
def test_a_run_that_finds_nothing_changes_nothing(files, docs, tmp_path):
    succeed("mhqa", "index", docs, "-o", index := tmp_path / "index")
    before, empty = content(index), write_files(tmp_path / "empty", files | {".keep": ""})
    for output in (index, tmp_path / "new"):
        assert cli("mhqa", "index", empty, "-o", output).code == 1
    assert content(index) == before and content(tmp_path / "new") == {}


def test_a_full_disk_is_named_and_leaves_the_index_whole(docs, tmp_path):
    succeed("mhqa", "index", docs, "-o", index := tmp_path / "index")
    before = content(index)
    write_files(docs, {"large.txt": long_text(0)})
    result = run_unprivileged("mhqa", "index", docs, "-o", index, max_file_bytes=50_000)
    assert result.err.strip().endswith("File too large. The index is as it was.")
    assert content(index) == before
    (docs / "large.txt").write_text("A zebra.")
    assert run_unprivileged("mhqa", "index", docs, "-o", index, max_file_bytes=50_000).code == 0


def test_with_a_read_only_cache_the_last_index_answers_less_what_has_gone(docs, archive, cache):
    found(docs)
    (docs / "people" / "wombat.txt").unlink()
    for path in (*cache.rglob("*"), cache):
        path.chmod(path.stat().st_mode & 0o500)
    asking = "Which team?", "--json", "--model", archive("multi_hop")
    result = run_unprivileged("mhqa", "ask", docs, *asking)
    assert "Solvang" in result.out and "Quokka" not in result.out
    new = run_unprivileged("mhqa", "ask", docs / "people", *asking)
    assert (result.code, new.code) == (0, 1)
    for message in (result.err, new.err):
        assert "Permission denied" in message and "set ALLENNLP_CACHE_ROOT" in message


def test_a_file_that_changes_while_it_is_read_and_then_changes_back(docs, cache, monkeypatch):
    path, read = docs / "people" / "wombat.txt", indexing.read_passages

    def read_after_an_edit(*args):
        path.write_text("The quokka is wrong.")
        return read(*args)

    with monkeypatch.context() as patch:
        patch.setattr(indexing, "read_passages", read_after_an_edit)
        found(docs)
    path.write_text(SECRET)
    assert found(docs) == [SECRET]


def test_an_edit_rewrites_one_segment_while_readers_go_on(tmp_path):
    def passages(name, count):
        return "".join(json.dumps({"text": f"A {name} {n}."}) + "\n" for n in range(count))

    docs, index = tmp_path / "docs", tmp_path / "index"
    write_files(docs, {"a.jsonl": passages("zebra", 6000), "b.jsonl": passages("yak", 1500)})
    succeed("mhqa", "index", docs, "-o", index)
    largest = max(index.glob("*.store"), key=lambda path: path.stat().st_size)
    with ThreadPoolExecutor(1) as reader:
        sizes = reader.submit(lambda: {Index(index).size for _ in range(300)})
        for count in range(1, 12):
            write_files(docs, {"b.jsonl": passages("gnu", count)})
            succeed("mhqa", "index", docs, "-o", index)
    assert sizes.result() <= {7500, *range(6001, 6012)}
    assert largest.exists() and len(list(index.glob("*.store"))) <= 4
    assert Index(index).size == 6011 and "yak" not in text_on_disk(index)


@pytest.mark.parametrize(("first", "second"), [(".", "people"), ("people", ".")])
def test_text_that_has_gone_leaves_an_index_of_the_same_files_too(first, second, docs, cache):
    assert found(docs / first) == [SECRET]
    (docs / "people" / "wombat.txt").unlink()
    assert found(docs / second) == [] and "quokka" not in text_on_disk(cache).lower()


def test_clearing_a_folder_also_clears_what_does_not_say_whose_it_is(docs, cache, tmp_path):
    stored("index_1_updated", tmp_path)
    shutil.copytree(tmp_path / "index", cache / "indexes" / ("0" * 20))
    succeed("mhqa", "cache", docs, "--clear")
    assert "quokka" not in text_on_disk(cache)
