import json
import os
import re
from pathlib import Path

import pytest

from mhqa_plugin.corpus.documents import Unreadable, list_files, read_passages
from tests.corpus.documents.files import passages_of, text_of, texts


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
                list(passages_of(folder / case["file"]))
            continue
        text = " ".join(" ".join(texts(passages_of(folder / case["file"]))).split())
        for wanted in case["contains"]:
            assert says(re.findall(r"\w+", text), re.findall(r"\w+", wanted)), wanted
        assert not [unwanted for unwanted in case["lacks"] if unwanted in text]


@pytest.mark.real_data
def test_reported_faults():
    folder = Path(os.environ["MHQA_DATA"]).parent / "faults"
    if not (cases := folder / "files" / "expected.jsonl").exists():
        pytest.skip("There is no folder `faults` beside MHQA_DATA.")

    def read(source):
        listing = list_files([source])
        return [p for name in listing.files for p in read_passages(listing.source(name))]

    for case in map(json.loads, cases.read_bytes().splitlines()):
        found = [" ".join(text.split()) for text in texts(read(folder / "files" / case["path"]))]
        assert any(all(part in text for part in case.get("contains", ())) for text in found), case
        assert not [part for part in case.get("lacks", ()) if part in " ".join(found)], case
    assert not re.search("SECRET|HIDDEN", text_of(read(folder / "hidden")))
    for passage in read(folder / "lines"):
        for word in re.finditer(r"\bL(\d+)", passage.text):
            assert [n for at, n in passage.places if at <= word.start()][-1] == int(word[1])
