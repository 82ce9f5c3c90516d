import json
import shutil
from pathlib import Path
from random import Random
from tempfile import mkdtemp

import pytest

from mhqa_plugin.corpus.index.corpora import open_corpus, update_index
from mhqa_plugin.corpus.index.index import Index
from mhqa_plugin.errors import InputError
from mhqa_plugin.retrieval import Bm25Retriever
from tests.helpers import ROOT

DOCS = ROOT / "fixtures" / "documents"


@pytest.fixture
def folder(tmp_path):
    """Updated once, so that it has deletions."""
    docs = shutil.copytree(DOCS, tmp_path / "docs")
    update_index([docs], tmp_path / "index")
    (docs / "safety.txt").write_text("The team wears a vest.")
    update_index([docs], tmp_path / "index")
    return tmp_path / "index"


def found(folder):
    retriever = Bm25Retriever(str(folder), 50)
    hits = retriever.search("Which team approves leave, a vest or equipment?")
    return [(hit, retriever.index.get(hit.id)) for hit in hits]


def test_damage_gives_the_same_passages_or_one_line(folder, tmp_path):
    expected, random, refusals = found(folder), Random(0), 0
    for path in sorted(path for path in folder.iterdir() if path.stat().st_size):
        whole, count = path.read_bytes(), 60 if path.name == "meta.json" else 4
        places = random.sample(range(len(whole)), count)
        flipped = (whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in places)
        for damaged in (*flipped, whole[: places[0]], None):
            copy = shutil.copytree(folder, Path(mkdtemp(dir=tmp_path), "copy"))
            (copy / path.name).unlink()
            if damaged is not None:
                (copy / path.name).write_bytes(damaged)
            try:
                assert found(copy) == expected
            except InputError as error:
                assert "\n" not in str(error)
                refusals += 1
    assert refusals > 60


def test_an_index_reaches_no_other_file(folder, tmp_path):
    (mine := tmp_path / "mine").write_text("Mine.")
    (folder / "link").symlink_to(mine)
    with pytest.raises(InputError, match="is a link"):
        Index(folder)
    (folder / "link").unlink()
    (folder / ".managed.json").write_text(json.dumps(["../mine"]))
    with pytest.raises(InputError, match="outside itself"):
        update_index([DOCS], folder)
    assert mine.exists()


def test_its_size_has_a_limit(folder, monkeypatch):
    monkeypatch.setenv("MHQA_INDEX_MB", "0")
    with pytest.raises(InputError, match="MHQA_INDEX_MB"):
        Index(folder)


def test_a_damaged_index_in_the_cache_is_made_anew(cache, caplog):
    size = open_corpus([DOCS]).size
    next(cache.glob("indexes/*/*.store")).write_bytes(b"x")
    assert open_corpus([DOCS]).size == size
    assert "made anew" in caplog.text
