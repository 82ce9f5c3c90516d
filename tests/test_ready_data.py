"""The public data sets become records that the readers take, with the right labels."""

import pytest

from benchmarks import ready_data
from mhqa_plugin.records import parse_record, read_questions
from tests.helpers import ROOT, write_lines

HELP = "Renew early. You pay the permit fee online , by card. Then wait."
ASKED = {"answer_type": "span", "req_comparison": False, "answer_from": "table"}
POETS = {"Ada": "a Danish poet.", "Bo": "a Danish poet.", "Cy": "a Swedish painter."}


@pytest.mark.parametrize(
    ("convert", "given", "text", "answer"),
    [
        (
            ready_data.strategyqa,
            {"question": "Is it?", "answer": False, "facts": ["A is b. "]},
            "A is b.",
            "no",
        ),
        (
            ready_data.condaqa,
            {
                "label": "YES",
                "Passage is enough": "Passage is enough",
                "sentence1": "It rained. It was cold. The tram was regular. It left.",
                "original sentence": "The tram was irregular.",
                "sentence2": "Was it?",
            },
            "It was cold. The tram was regular.",
            "yes",
        ),
        (
            ready_data.doc2dial,
            {
                "question": "user:How do I pay the permit fee?",
                "title": "Permits#1",
                "context": HELP,
                "answers": {"text": [HELP[13:53]], "answer_start": [13]},
            },
            HELP.replace(" ,", ","),
            "You pay the permit fee online, by card.",
        ),
        (
            ready_data.tatqa,
            {
                "table": {"table": [["", "2019", "2018"], ["Land", "$5", "$7"]]},
                "questions": [ASKED | {"question": "Land in 2018?", "answer": ["$7"]}],
            },
            "Land; 2019: $5; 2018: $7",
            "$7",
        ),
    ],
)
def test_a_record_is_converted(convert, given, text, answer, tmp_path):
    (question,) = map(parse_record, convert(write_lines(tmp_path / "given", [given])))
    assert (question.paragraphs[0].text, question.labels.answers, question.labels.gold) == (
        text,
        (answer,),
        (0,),
    )


def test_two_paragraphs_are_alike_only_if_their_openings_say_so(tmp_path):
    context = [[name, [f"{name} is {what}"]] for name, what in POETS.items()]
    records = list(
        ready_data.both(write_lines(tmp_path / "given", [{"question": "?", "context": context}]))
    )
    assert [record["answer"] for record in records] == ["yes", "no"] * 2
    assert all(("Cy" in record["question"]) == (record["answer"] == "no") for record in records)


def test_the_written_records_have_the_evidence_that_they_quote():
    questions = list(read_questions(ROOT / "benchmarks" / "written" / "*.jsonl"))
    assert len(questions) == 5838
    assert [q.text for q in questions if len(q.labels.gold) < q.labels.num_gold] == []


def test_a_verdict_is_given_only_its_deciding_sentence(tmp_path):
    rule = "Dogs are not allowed."
    qas = [
        {"question": "May I bring a dog?", "answers": ["no"], "evidence": [rule]},
        {"question": "When does it open?", "answers": ["nine"]},
    ]
    for name in ("rules.jsonl", "held_out.jsonl"):
        write_lines(tmp_path / name, [{"context": f"It opens at nine. {rule}", "qas": qas}])
    (record,) = ready_data.deciding(tmp_path)
    assert (record["context"], record["answers"]) == ([{"text": rule}], ["no"])
