"""What must hold of our own parsers for any bytes. `python -m tests.fuzzing.run` searches them."""

import io
import json
from contextlib import suppress
from itertools import pairwise
from unittest import mock

from mhqa_plugin.corpus.documents.formats import html as web_pages
from mhqa_plugin.corpus.documents.formats import records as passage_files
from mhqa_plugin.corpus.documents.formats import text as text_files
from mhqa_plugin.corpus.documents.passage import cut
from mhqa_plugin.corpus.json_stream import json_values
from mhqa_plugin.corpus.sentences import is_doubtful_end, sentence_ends
from mhqa_plugin.errors import InputError, RecordError
from mhqa_plugin.records import parse_record
from mhqa_plugin.records.datasets import single_records
from mhqa_plugin.records.layouts import ID_KEYS, LABEL_KEYS, PARAGRAPH_KEYS, QUESTION_KEYS

KEYS = [
    *ID_KEYS, *QUESTION_KEYS, *PARAGRAPH_KEYS, *LABEL_KEYS, "title", "text", "sentences", "idx",
    "sent_id", "paragraph_text", "is_supporting", "candidates", "qas", "data", "metadata", "spans",
    "answer_start", "char_spans", "start", "end", "date", "evidences", "question_decomposition",
    "support_paragraph", "negative_ctxs", "pinned_contexts", "level", "type", "contents",
    "text_with_links", "paragraph_support_idx",
]  # fmt: skip
SCALARS = [
    None, True, False, 0, 1, -1, 2.5, 10**30, float("nan"), float("inf"), "", " ", "A", "0", "²",
    "Who is it?", "It is A. B is not.", "[PAR] [TLE] A [SEP] It is A.", "Passage 1:\nA\nIt is A.",
    '[["A", ["It is A."]]]', '{"title": 1}', "\ud800", "a/b.txt", "#1 >> A", "unanswerable",
]  # fmt: skip
RECORDS = [
    {"question": "Who?", "context": [["A", ["It is A."]]], "answer": "A",
     "supporting_facts": [["A", 0]], "evidences": [["A", "is", "A"]]},
    {"question": "Who?", "paragraphs": [{"idx": 0, "title": "A", "paragraph_text": "It is A.",
     "is_supporting": True}], "answer": "A",
     "question_decomposition": [{"question": "Who?", "answer": "A"}]},
    {"context": "It is A.", "qas": [{"question": "Who?",
     "answers": [{"text": "A", "answer_start": 6}]}]},
    {"question": "Who?", "context": "[PAR] It is A.",
     "detected_answers": [{"text": "A", "char_spans": [[12, 12]]}]},
    {"query": "is A", "supports": ["It is A."], "candidates": ["a", "b"], "answer": "a"},
    {"question": "Who?", "positive_ctxs": [{"title": "A", "text": "It is A."}], "answers": ["A"]},
    {"question_text": "Who?", "contexts": [{"title": "A", "paragraph_text": "It is A."}],
     "answers_objects": [{"spans": [], "date": {"year": "1"}}]},
    {"title": "A", "text": ["It is A."], "text_with_links": ['<a href="B">b</a>']},
]  # fmt: skip
SEEDS = {
    "json": ['[{"a": [1, "x"]}, {"b": null}]', '{"a": 1}\n{\n"b": 2}\n', '{"data": [{"a": 1}]}'],
    "layouts": [chr(number) + "\x01\x02\x03\x04" for number in range(len(RECORDS))],
    "sentences": ['Dr. Ada (b. 1815) said "Go."[1] Then\n- one, and\ntwo.\f# Head\n1. It is 5 kg.'],
    "passages": [
        "\0---\ntitle: T\n---\n# A\n\n{% x 'y' %}**B**: [c](d)[^1]\n\n| a | b |\n|-|-|\n| 1 | 2 |"
        "\n\n```\nx\n```\n1. e\n\n[^1]: f\n",
        "\1A line that is\nwrapped.\n\nAnother.",
        "\2<title>T</title><nav>n</nav><main><h1>A</h1><ol start=2><li>b<sup>2</sup></ol><table>"
        "<tr><th colspan=2>c<tr><td rowspan=2>d<td>e</table><dl><dt>f<dd>g</dl><pre>h</pre></main>",
        "\3title\ttext\nA\tIt is A.\n",
        "\4\7\1\2\3",
    ],
}


def _value(numbers, depth=0):
    kind = next(numbers, 0)
    if kind % 4 < 2 or depth > 3:
        return SCALARS[kind // 4 % len(SCALARS)]
    items = [_value(numbers, depth + 1) for _ in range(kind // 4 % 4)]
    return items if kind % 4 == 2 else {KEYS[next(numbers, 0) % len(KEYS)]: v for v in items}


def _changed(value, numbers):
    choice = next(numbers, 0)
    if not (value and isinstance(value, dict | list)) or choice % 8 == 0:
        return _value(numbers)
    if isinstance(value, list):
        place = choice // 8 % (len(value) + 1)
        return [*value[:place], _changed(value[place - 1], numbers), *value[place + 1 :]]
    key = KEYS[next(numbers, 0) % len(KEYS)] if choice % 8 < 3 else [*value][choice % len(value)]
    return value | {key: _changed(value.get(key), numbers)}


def _record(data):
    """Mutated bytes are seldom JSON, so here they say how to change a good record."""
    numbers = iter(data)
    record = RECORDS[next(numbers, 0) % len(RECORDS)]
    for _ in range(min(len(data) // 4, 8)):
        record = _changed(record, numbers)
    return record


# So that short inputs are cut too.
@mock.patch("mhqa_plugin.corpus.json_stream._FIRST_PIECE", 20)
def json_stream(data):
    text = data.decode(errors="surrogateescape")
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError):
        with suppress(InputError):
            list(json_values(io.StringIO(text), "it"))
        return
    if isinstance(whole, dict | list):
        found = list(json_values(io.StringIO(text), "it"))
        if "RecordError" not in repr(found):  # A key that occurs twice.
            assert json.dumps(found) == json.dumps(whole if isinstance(whole, list) else [whole])


def layouts(data):
    for record in single_records(_record(data)):
        for dataset in (None, "musique", "wikihop"):
            with suppress(RecordError):
                question = parse_record(record, dataset, read_labels=len(data) % 5 > 0)
                texts = [question.id, question.text, *question.candidates]
                for paragraph in question.paragraphs:
                    assert "".join(paragraph.sentences).strip() == paragraph.text.strip()
                    texts += [paragraph.text, paragraph.title or ""]
                "".join(texts).encode()
                if labels := question.labels:
                    assert all(0 <= index < len(question.paragraphs) for index in labels.gold)
                    for index, start, end in labels.places:
                        assert 0 <= start < end <= len(question.paragraphs[index].text)


def sentences(data):
    text = data.decode(errors="ignore")
    ends = sentence_ends(text)
    assert ends[-1] == len(text) if text.strip() else not ends
    for start, end in pairwise((0, *ends)):
        assert text[start:end].strip()
        if start:
            is_doubtful_end(text, start)


def _passages_of(data):
    kind, rest = (data[0] if data else 0) % 5, data[1:]
    if kind < 3:
        read = (text_files.read_markdown, text_files.read_text, web_pages.read_html)[kind]
        yield from cut(read(rest))
        return
    records = passage_files._records("a.tsv", io.BytesIO(rest), 1) if kind == 3 else [_record(rest)]
    for number, record in enumerate(records, 1):
        yield from passage_files._passages(record, number)


def passages(data):
    with suppress(InputError, UnicodeDecodeError):  # `read_passages` reports both.
        for passage in _passages_of(data):
            assert passage.text.strip()
            offsets = [offset for offset, _ in passage.places]
            assert offsets == sorted(offsets)
            assert all(0 <= offset < len(passage.text) for offset in offsets)
            "".join([passage.text, passage.title or "", *passage.headings]).encode()


TARGETS = {"json": json_stream, "layouts": layouts, "sentences": sentences, "passages": passages}
