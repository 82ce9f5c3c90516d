"""What must hold of our own parsers for any bytes. `python -m tests.fuzzing.run` searches them."""

import io
import json
import traceback
from contextlib import suppress
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from unittest import mock

from mhqa_plugin.corpus.documents import Source, formats
from mhqa_plugin.corpus.documents.cutting import cut
from mhqa_plugin.corpus.documents.formats import pdf, records
from mhqa_plugin.corpus.documents.formats.number_formats import shown
from mhqa_plugin.corpus.json_stream import json_values
from mhqa_plugin.corpus.sentences import is_doubtful_end, sentence_ends
from mhqa_plugin.errors import InputError, RecordError
from mhqa_plugin.records import parse_record
from mhqa_plugin.records.datasets import single_records
from mhqa_plugin.records.layouts import ID_KEYS, LABEL_KEYS, PARAGRAPH_KEYS, QUESTION_KEYS
from tests.corpus.documents import files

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
SUFFIXES = ["md", "txt", "html", "rst", "adoc", "csv", "mdx"]
PDF_WORDS = [
    "Name",
    "12",
    "and so it goes on",
    "1.",
    "-",
    "The end.",
    "mid-",
    "Table 1:",
    "\xb4",
    "e",
]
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
        "\3T\n=\n\n.. |a| replace:: b\n\n.. note:: |a| :ref:`c <d>`\n\n:e: f\n\n== ==\ng  h\n"
        "== ==\n\n- i::\n\n   j\n",
        "\4= T\n:a: b\n\n.c\n* *{a}* <<d,e>>\n+\n----\nf\n----\n\n[cols=2]\n|===\n.2+|g a|h\n"
        "|i\n|===\nj:: k^2^\n",
        '\5T\n\na;b;\n;c;d\n1;"2\n3";4\n\ne;f\n5;6',
        '\6import A from "a"\n\n<A label="b">\n:::c d\n[[e|f]] %%g%% ==h==\n</A>\n\n!!! i '
        '"j"\n    > [!k] l',
        "\7title\ttext\nA\tIt is A.\n",
        "\10\7\1\2\3",
        "\2<style>@media a{.b>i{display:none}}</style><p class=b style='font-size:0'><i>c</i>"
        "<math><msup><mi>d",
    ],
    "pdf": [
        "\2\0\0\0\0\2\60\0\1\0\2\0\7\2\0\2\60\7\3\0\1\0\20\100\40\1\40\20\100\40\0\0\30\100\0\2\5\25\4\2"
    ],
    "numbers": [
        '_("$"* #,##0.00_);[Red](0.0E+00);# ??/??',
        "[>1][$-409]ddd mmm yy [h]:mm:ss.0 AM/PM;0%",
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
    kind, rest = (data[0] if data else 0) % (len(SUFFIXES) + 2), data[1:]
    if kind < len(SUFFIXES):
        source = Source(Path(f"a.{SUFFIXES[kind]}"), "a")
        source.data = rest
        module = import_module(f"{formats.__name__}.{formats._READERS[source.path.suffix][0]}")
        yield from cut(module.read(source))
        return
    given = [records._Record(_record(rest))]
    given = records._records("a.tsv", io.BytesIO(rest), 1) if kind == len(SUFFIXES) else given
    for number, record in enumerate(given, 1):
        yield from records._passages(record, number)


def _check(found):
    for passage in found:
        assert passage.text.strip()
        offsets = [offset for offset, _ in passage.places]
        assert offsets == sorted(offsets)
        assert all(0 <= offset < len(passage.text) for offset in offsets)
        assert all(0 <= start < end <= len(passage.text) for start, end, _ in passage.layout)
        "".join([passage.text, passage.title or "", *passage.headings]).encode()


def passages(data):
    with suppress(InputError, UnicodeDecodeError):  # `read_passages` reports both.
        try:
            _check(_passages_of(data))
        except Exception as error:  # It also reports a library's own failures.
            if "docutils" not in traceback.extract_tb(error.__traceback__)[-1].filename:
                raise


def pdf_layout(data):
    """Each five bytes draw a word, a line or a box."""
    stream = ""
    for kind, x, y, a, b in zip(*[iter(data)] * 5, strict=False):
        x, y = 50 + 2 * x, 700 - 2 * y
        stream += [
            f"{x} {y} m {x + 2 * a} {y} l S ",
            f"{x} {y} {a} {-b} re S ",
            *[
                files.put(
                    x, y, PDF_WORDS[a % len(PDF_WORDS)], (10, 10, 7, 15)[b % 4], "FFBC"[b // 64]
                )
            ]
            * 4,
        ][kind % 6]
    source = Source(Path("a.pdf"), "a")
    source.data = files.drawn(stream, stream[: stream.rfind("BT")])
    with suppress(InputError):
        _check(cut(pdf.read(source)))


def number_formats(data):
    code = data.decode(errors="ignore")
    for value in (0, -0.5, 1234.5678, 47911.75, 1e-300, 1e300):
        assert "\n" not in shown(value, code)


TARGETS = {"json": json_stream, "layouts": layouts, "sentences": sentences, "passages": passages}
TARGETS |= {"pdf": pdf_layout, "numbers": number_formats}
