"""The layouts that other tools export, with their labels."""

import json

import pyarrow
import pytest
from pyarrow import parquet

from mhqa_plugin.corpus import json_stream
from mhqa_plugin.errors import InputError
from mhqa_plugin.records import parse_record, read_entries, read_questions
from mhqa_plugin.scoring import score_question
from tests import helpers
from tests.helpers import DATA, predict, record, records, succeed, write_lines

ASKED = "Where does the pilot of the Kestrel live?"
FIRST, SECOND, OTHER = (
    "Nia Osei pilots the Kestrel.",
    "Far from Tema, Nia Osei lives in Tema.",
    "Eels.",
)
TEXT = f"{FIRST} {SECOND}"
AT = TEXT.rindex("Tema")
TITLED = [
    {"title": "Kestrel", "text": FIRST},
    {"title": "Nia Osei", "text": SECOND},
    {"title": "Fish", "text": OTHER},
]
MARKED = f"[PAR] [TLE] Kestrel [SEP] {FIRST} [PAR] [TLE] Nia Osei [SEP] {SECOND}"
MARKED_AT = MARKED.rindex("Tema")
SQUAD_QUESTION = {"id": "k", "question": ASKED, "answers": [{"text": "Tema", "answer_start": AT}]}
ARTICLE = {"title": "Kestrel", "paragraphs": [{"context": TEXT, "qas": [SQUAD_QUESTION]}]}
FLAGGED = [
    {"idx": n, "title": p["title"], "paragraph_text": p["text"], "is_supporting": n < 2}
    for n, p in enumerate(TITLED)
]
PLAIN = {"id": "k", "question": ASKED}
ONE, TWO = [("Kestrel", TEXT)], [("Kestrel", FIRST), ("Nia Osei", SECOND)]
THREE = [*TWO, ("Fish", OTHER)]
IN_ONE, IN_TWO = ((0, AT, AT + 4),), ((1, len(SECOND) - 5, len(SECOND) - 1),)
# The file's values, and the paragraphs, gold paragraphs and marked places that they give.
LAYOUTS = {
    "SQuAD": ([{"version": "1.1", "data": [ARTICLE]}], ONE, (), IN_ONE),
    "SQuAD by article": ([ARTICLE], ONE, (), IN_ONE),
    "SQuAD flat": (
        [PLAIN | {"title": "Kestrel", "context": TEXT}
         | {"answers": {"text": ["Tema"], "answer_start": [AT]}}],
        ONE, (), IN_ONE,
    ),
    "AllenNLP, offset slipped": (
        [PLAIN | {"passage": TEXT, "answers": [{"text": "Tema", "answer_start": AT - 2}]}],
        [(None, TEXT)], (), IN_ONE,
    ),
    "MRQA": (
        [{"header": {"dataset": "Made up"}},
         {"context": MARKED, "qas": [{"qid": "k", "question": ASKED, "answers": ["Tema"],
          "detected_answers": [{"text": "Tema", "char_spans": [[MARKED_AT, MARKED_AT + 3]]}]}]}],
        TWO, (), IN_TWO,
    ),
    "MRQA from the hub": (
        [{"qid": "k", "question": ASKED, "context": MARKED, "detected_answers": {"text": ["Tema"],
          "char_spans": [{"start": [MARKED_AT], "end": [MARKED_AT + 3]}]}}],
        TWO, (), IN_TWO,
    ),
    "DPR": ([PLAIN | {"ctxs": TITLED, "answers": ["Tema"]}], THREE, (), ()),
    "DPR training": (
        [PLAIN | {"positive_ctxs": TITLED[:2], "negative_ctxs": [], "answers": ["Tema"]}
         | {"hard_negative_ctxs": TITLED[2:]}],
        THREE[::-1], (1, 2), (),
    ),
    "LongBench": (
        [{"_id": "k", "input": ASKED, "answers": ["Tema"],
          "context": f"Passage 1:\nKestrel\n{FIRST}\n\nPassage 2:\nNia Osei\n{SECOND}\n"}],
        TWO, (), (),
    ),
    "IRCoT": (
        [{"question_id": "k", "question_text": ASKED, "contexts": FLAGGED,
          "answers_objects": [{"number": "", "date": {"day": ""}, "spans": ["Tema"]}]}],
        THREE, (0, 1), (),
    ),
    "FlashRAG's MuSiQue": (
        [PLAIN | {"golden_answers": ["Tema"], "metadata": {"answerable": True,
         "question_decomposition": [{"support_paragraph": FLAGGED[n]} for n in (1, 0, 1)]}}],
        TWO, (0, 1), (),
    ),
    "flags": (
        [PLAIN | {"answer": ["Tema"],
         "paragraphs": [p | {"is_supporting": n < 2} for n, p in enumerate(TITLED)]}],
        THREE, (0, 1), (),
    ),
    "titles": (
        [PLAIN | {"context": TITLED, "answer": "Tema", "candidates": []}
         | {"supporting_titles": ["Nia Osei", "Kestrel"]}],
        THREE, (0, 1), (),
    ),
    "gold text": (
        [PLAIN | {"gold_paragraphs": [FIRST, SECOND], "answer": "Tema"}],
        [(None, FIRST), (None, SECOND)], (0, 1), (),
    ),
}  # fmt: skip


@pytest.mark.parametrize("reader", [None, "hotpot", "musique"])
@pytest.mark.parametrize("name", LAYOUTS)
def test_each_layout_is_read_with_its_labels_and_without(name, reader, tmp_path):
    values, paragraphs, gold, places = LAYOUTS[name]
    path = write_lines(tmp_path / "data.jsonl", values)
    (question,) = read_questions(path, reader)
    assert (question.id, question.text, question.labels.answers) == ("k", ASKED, ("Tema",))
    assert [(p.title, p.text) for p in question.paragraphs] == paragraphs
    assert (question.labels.gold, question.labels.places) == (gold, places)
    assert list(read_entries(path, reader, read_labels=False)) == [question.unlabelled()]


def test_all_layouts_train_together_and_evaluate_agrees_with_score(tmp_path):
    impossible = PLAIN | {"context": TEXT, "answers": [], "is_impossible": True}
    values = [value for values, *_ in LAYOUTS.values() for value in values]
    others = [*records("2wiki_dev.json"), *(DATA / "musique_dev.jsonl").read_text().splitlines()]
    data = write_lines(tmp_path / "data.jsonl", [*values, impossible, *others])
    settings = {"train_data_path": str(data), "validation_data_path": None}
    settings |= {"trainer.num_epochs": 15, "trainer.checkpointer": None}
    model = helpers.train("fixtures/hotpot_bfr.jsonnet", tmp_path / "run", settings)
    lines = predict(model, data, "--output-file", tmp_path / "out.jsonl")
    assert [line["answer"] for line in lines[: len(LAYOUTS)]] == ["Tema"] * len(LAYOUTS)
    in_context = lines[list(LAYOUTS).index("MRQA")]["answer_context_span"]
    assert MARKED[slice(*in_context)] == "Tema"
    scored = json.loads(succeed("mhqa", "score", tmp_path / "out.jsonl", data).out)
    succeed("evaluate", model, data, "--output-file", tmp_path / "metrics.json")
    evaluated = json.loads((tmp_path / "metrics.json").read_text())
    assert evaluated["questions"] == len(lines)
    assert scored == pytest.approx({key: evaluated[key] for key in scored})


def test_a_squad_file_larger_than_a_record_is_streamed(tmp_path, monkeypatch):
    monkeypatch.setattr(json_stream, "MAX_RECORD_CHARACTERS", 2000)
    for indent in (None, 2):
        for whole in (
            {"version": "v2.0", "data": [ARTICLE] * 50},
            {"data": [ARTICLE] * 50, "v": 1},
        ):
            (tmp_path / "data").write_text(json.dumps(whole, indent=indent))
            assert [q.id for q in read_questions(tmp_path / "data")] == ["k"] * 50


def test_json_strings_in_parquet_are_decoded(tmp_path):
    items = records("2wiki_dev.json")
    rows = [{k: v if isinstance(v, str) else json.dumps(v) for k, v in r.items()} for r in items]
    parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "data")
    assert list(read_questions(tmp_path / "data")) == list(map(parse_record, items))
    with pytest.raises(InputError, match=r"Write it with json\.dumps"):
        parse_record(record(context=str(record()["context"])))


@pytest.mark.parametrize(
    "context",
    [dict(TWO), {"idx": [0, 1], "title": ["Kestrel", "Nia Osei"], "text": [FIRST, SECOND]}],
)
def test_an_object_in_a_string_is_decoded(context):
    question = parse_record(PLAIN | {"context": json.dumps(context), "answer": '["Tema", "T"]'})
    assert [(p.title, p.text) for p in question.paragraphs] == TWO
    assert question.labels.answers == ("Tema", "T")


def test_a_key_that_is_not_needed_does_no_harm():
    odd = record(passages="['a', 'b']", question_decomposition=[], ctxs=[])
    assert parse_record(odd) == parse_record(record())
    assert parse_record(record(answers="['a']"), read_labels=False).paragraphs
    assert len(parse_record(PLAIN | {"context": [], "ctxs": TITLED}).paragraphs) == 3


@pytest.mark.parametrize("text", ["[1] Tema is a port.", "[[Tema]] is a port.", '{"port": "Tema"}'])
def test_text_that_only_looks_like_json_stays_text(text):
    assert parse_record(PLAIN | {"context": text}).paragraphs[0].text == text


@pytest.mark.parametrize(
    "labels",
    [
        {"answers": [], "is_impossible": True, "plausible_answers": [{"text": "Tema"}]},
        {"answers": {"text": [], "answer_start": []}},
        {"answer": "Tema", "answerable": False},
        {"answers": ["Unanswerable"]},
    ],
)
def test_an_unanswerable_question_wants_the_empty_answer(labels):
    question = parse_record(PLAIN | {"context": TEXT} | labels)
    assert question.labels.answers == ()
    assert [score_question({"answer": given}, question)["f1"] for given in ("", "Tema")] == [1, 0]


def test_several_answers_score_as_the_best_by_their_own_data_sets_rule():
    answers = [{"text": text, "answer_start": 0} for text in ("Nia", "yes it does")]
    squad = parse_record(PLAIN | {"context": TEXT, "answers": answers}, "2wiki")
    assert [score_question({"answer": a}, squad)["f1"] for a in ("Nia", "yes")] == [1, 0.5]
    hotpot = parse_record(record(answer="yes it does", level="hard"), "musique")
    scores = score_question({"answer": "yes"}, hotpot)
    assert (scores["f1"], scores["joint_f1"]) == (0, 0)


def test_a_supporting_title_is_matched_across_encodings_and_not_across_case():
    context = [["Zoe\u0308’s\u00a0Boat ", ["It sank."]], ["TEMA", ["A port."]]]
    names = ["Zoë's Boat", "Tema"]
    for labels in (
        {"supporting_facts": [[name, 0] for name in names]},
        {"supporting_titles": names},
    ):
        question = parse_record(PLAIN | {"context": context, "answer": "sank"} | labels)
        assert (question.labels.gold, question.labels.num_gold) == ((0,), 2)
        assert question.is_supporting(0, 0) is not False


def test_flagged_paragraphs_are_scored_as_support():
    question = parse_record(LAYOUTS["IRCoT"][0][0])
    assert score_question({"supporting_paragraphs": [1, 2]}, question)["sp_f1"] == 0.5


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (
            [{"query_text": "Who?", "contexts": ["A."], "question_id": "1"}] * 5,
            'found are "query_text", "contexts", "question_id". The nearest layout is IRCoT',
        ),
        ([{"question": "Who?", "ctx": [], "answers": []}] * 500, "The nearest layout is DPR"),
        (["question;context", 'Who?;"Nia', '[1] Osei"'], "this is CSV"),
        (["question\tcontext", "Who?\tNia"], "this is TSV"),
        (["Who pilots it?"], "this is text of another kind"),
        (["# saved on Monday", json.dumps(records(), indent=1)], "line 1: .* precedes the array"),
        (["PK\x03\x04"], "a zip file or a spreadsheet"),
    ],
)
def test_a_file_that_fits_no_layout_gets_one_message(lines, message, tmp_path):
    with pytest.raises(InputError, match=message):
        next(read_entries(write_lines(tmp_path / "data", lines)))


def test_a_stray_line_before_json_lines_costs_only_itself(tmp_path):
    error, question = read_entries(write_lines(tmp_path / "data", ["# saved on Monday", record()]))
    assert "Not valid JSON at line 1" in str(error) and question.id == "r1"


def test_nested_columns_are_read_across_row_groups(tmp_path):
    """As the hub keeps HotpotQA."""
    rows = [
        {
            "question": f"Who is {n}?",
            "context": {"title": [f"T{n}"], "sentences": [[f"It is {n}.", " So it is."]]},
        }
        for n in range(2100)
    ]
    parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "data", row_group_size=1000)
    titles = [question.paragraphs[0].title for question in read_questions(tmp_path / "data")]
    assert titles == [f"T{n}" for n in range(2100)]
