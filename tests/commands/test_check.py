"""`mhqa check`: people's own questions, the share that is right, and where the others were lost."""

import re

import pytest

from mhqa_plugin.records import Labels, parse_record, read_entries
from mhqa_plugin.records.retrieved import over_passages
from mhqa_plugin.scoring.judgement import is_right, stage_of
from tests.helpers import ROOT, cli, succeed
from tests.models.test_story import over

DOCS = ROOT / "fixtures" / "documents"
STEPS = "Close the sluice, start the pump, and watch the gauge until it shows no water at all."


@pytest.mark.parametrize(
    ("answer", "labels", "verdict"),
    [
        ("the Dock Crew", ["Dock crew"], True),
        ("20 working days", ["25 working days"], False),
        ("$1,500", ["1500 dollars"], True),
        ("No", ["no"], True),
        ("no", ["No, only managers can"], True),
        ("yes", ["TRUE"], True),
        ("$75", ["75.00"], True),
        ("twenty-five days", ["25 days"], True),
        ("5 weeks", ["5 days"], False),
        ("two weeks", ["twenty weeks"], False),
        ("Marek Nowak", ["Marek Dudzik"], False),
        ("not allowed", ["allowed"], False),
        ("no fee", ["no"], False),
        (f"Do this. {STEPS}", [STEPS], True),
        ("Close the sluice, start the pump, and watch the gauge", [STEPS], False),
        ("", [], True),
        ("Ada", [], False),
        ("", ["Ada"], False),
    ],
)
def test_what_counts_as_right(answer, labels, verdict):
    assert is_right(answer, Labels(tuple(labels))) == verdict


@pytest.mark.parametrize(
    ("labels", "stage"),
    [
        ({"answer": "Ada"}, "read"),
        ({"answer": "Bo"}, "unread"),
        ({"answer": "Cy"}, "unread"),
        ({"answer": "Di"}, "unretrieved"),
        ({"answer": "Bo", "supporting_titles": ["Crew"]}, "unread"),
        ({"answer": "yes"}, ""),
        ({"answer": "yes", "evidence": ["Ada rows"]}, "read"),
        ({"answer": "yes", "evidence": ["Bo steers"]}, "unread"),
        ({"answer": "Ada", "evidence": ["Ada rows", "Di bails"]}, "unretrieved"),
    ],
)
def test_the_stage_that_lost_the_evidence(labels, stage):
    passages = over("", ("Ada rows. Bo steers.", {"title": "Crew"}), ("Cy cooks.", {})).retrieved
    question = over_passages(
        parse_record({"question": "Who?", **labels}, needs_context=False), passages
    )
    nodes = [{}, {"paragraph": 0, "sentence": 0, "title": "Crew", "text": "Ada rows."}]
    assert stage_of(question, {"answer": "Eve", "reasoning": {"nodes": nodes}}) == stage


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('question,answer\n"Who, José?",Ada\nWhy?,\n', "utf-8"),
        ("My quiz;\r\nQuestion ;Answer;Notes\r\nWho, José?; Ada\r\n;;\r\nWhy?\r\n", "cp1252"),
        ("sep=\t\nExpected answer\tQUESTION\nAda\tWho, José?\n\tWhy?", "utf-16"),
        ('Question,Answer 1,Answer 2\n"Who, José?",,Ada\nWhy?,,', "utf-8-sig"),
    ],
)
def test_a_table_as_people_save_it(text, encoding, tmp_path):
    (path := tmp_path / "quiz.csv").write_bytes(text.encode(encoding))
    found = [(q.text, q.labels.answers) for q in read_entries(path, needs_context=False)]
    assert found == [("Who, José?", ("Ada",)), ("Why?", ())]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Who?,Ada\n", "row of headings"),
        ("question,answer\nWho, then?,Ada\n", "line 2: there are more cells"),
    ],
)
def test_a_table_that_is_in_doubt_is_refused(text, cause, tmp_path):
    (path := tmp_path / "quiz.csv").write_text(text)
    assert cause in cli("mhqa", "check", DOCS, path, "-o", tmp_path / "report.html").err


def test_it_prints_the_shares_and_writes_the_report(archive, tmp_path):
    quiz, report = tmp_path / "quiz.csv", tmp_path / "report.html"
    quiz.write_text(
        "question,answer\nWho leads the Hull Team?,Xanthe Quill\nWho leads the choir?,\n"
    )
    flags = "--model", archive("multi_hop"), "-o", report, "--min-confidence", 1
    out = succeed("mhqa", "check", DOCS, quiz, *flags).out
    assert re.search(r"all +1 +2 +50%\nshort +0 +1 +0%\nno answer +1 +1 +100%", out)
    assert "1  never retrieved" in out and "Never retrieved:" in report.read_text()
    assert (
        "would find its answers"
        in cli("mhqa", "check", tmp_path, quiz, "-o", tmp_path.parent / "r.html").err
    )
