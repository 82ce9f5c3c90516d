import gzip
import json
import time

import pytest

from mhqa_plugin.corpus import limits
from mhqa_plugin.errors import InputError
from mhqa_plugin.records import Question, read_entries, read_questions
from mhqa_plugin.storage.atomic import replacing
from tests.helpers import DATA, record, write_lines

BAD_LINES = {
    '"question" is missing': record(question=None),
    '"question" is empty': record(question=" "),
    '"question" must be text, not a list': record(question=["Who?"]),
    '"context" is missing': record(context=None),
    "Paragraph 1 must be text": record(context=[7]),
    "each sentence must be text": record(context=[["A", [None]]]),
    '2 of "title" but 1 of "sentences"': record(context={"title": ["A", "B"], "sentences": [[]]}),
    "must be a whole number": record(supporting_facts=[["Mozart", "first"]]),
    "not valid Unicode": record(question="Who \ud800?"),
    "must be an object, not a number": "12",
    "text follows a value": json.dumps(record()) + "}",
    "a sentence where its title belongs": record(context=[["Lima is a city.", "It is big."]]),
    "title must be text": record(context=[[True, ["Text."]]]),
    "Not valid JSON at line 2": '{"question": "Who?", "context": [["A", ["cut off',
    "Not valid JSON at line 4": '{"question": "Who?", "context": [',
    "'A' occurs twice": '{"question": "Who?", "context": {"A": "One.", "A": "Two."}}',
    "deeper than the limit of 32": '{"question": "Who?", "context": [], "x": %s}'
    % ("[" * 40 + "]" * 40),
    "nested deeper": '{"x": ' + "[" * 1_000_000,
    "the limit is 10,000": record(context=["Text."] * (limits.MAX_PARAGRAPHS + 1)),
    "the limit is 200,000": record(context=["x" * (limits.MAX_PARAGRAPH_CHARACTERS + 1)]),
    "longer than the limit": record(padding="x" * 3 * limits.MAX_RECORD_CHARACTERS),
    'Use the "wikihop" reader': {"query": "a b", "candidates": ["c"], "supports": ["d"]},
}


@pytest.mark.parametrize("cause", BAD_LINES)
def test_a_bad_record_is_named_quickly_and_spares_its_neighbours(cause, tmp_path):
    path = write_lines(tmp_path / "dev.jsonl", [record(), BAD_LINES[cause], record(), record()])
    began = time.process_time()
    entries = list(read_entries(path, "hotpot"))
    assert time.process_time() - began < 3
    assert [isinstance(entry, Question) for entry in entries] == [True, False, True, True]
    assert str(entries[1]).startswith(f"{path}, record 2")
    assert cause in str(entries[1])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "has no records"),
        (b"[]", "has no records"),
        (json.dumps([record()] * 2).encode()[:-50], "record 2: Not valid JSON"),
        (json.dumps([record()]).encode()[:-1], "the file ends before its ]"),
        (gzip.compress(json.dumps([record()]).encode())[:-20], "cannot be read"),
        (b"PAR1 and no more", "not a readable parquet file"),
        (b"question,answer\n" * 100_000, "this is CSV"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_named(content, cause, tmp_path):
    (tmp_path / "dev.json").write_bytes(content)
    with pytest.raises(InputError, match=r"dev\.json") as caught:
        list(read_entries(tmp_path / "dev.json"))
    assert cause in str(caught.value)


def test_a_file_in_another_encoding_says_so(tmp_path):
    text = json.dumps(record(question="Où?"), ensure_ascii=False)
    (tmp_path / "dev.json").write_bytes(text.encode("cp1252"))
    with pytest.raises(InputError, match="Save the file as UTF-8"):
        list(read_questions(tmp_path / "dev.json"))


@pytest.mark.parametrize(
    ("name", "reader", "advice"),
    [
        ("wikihop_dev.json", "hotpot", "wikihop"),
        ("musique_dev.jsonl", "wikihop", "musique"),
        ("hotpot_dev.json", "wikihop", "hotpot"),
    ],
)
def test_a_file_for_the_other_kind_of_model_is_refused_even_when_skipping(name, reader, advice):
    with pytest.raises(InputError, match=f'Use the "{advice}" reader'):
        list(read_entries(DATA / name, reader))


def test_an_output_file_changes_only_when_the_new_one_is_whole(tmp_path):
    path = write_lines(tmp_path / "out.jsonl", ["old"])
    with pytest.raises(KeyboardInterrupt), replacing(path) as stream:
        stream.write("half")
        raise KeyboardInterrupt
    assert path.read_text() == "old\n"
    assert list(tmp_path.iterdir()) == [path]
