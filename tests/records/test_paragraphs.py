"""Paragraphs that are useless, or that could be read in two ways."""

import json
from pathlib import Path

import pytest

from mhqa_plugin.errors import InputError
from mhqa_plugin.records import parse_record, read_questions
from tests.helpers import write_lines


def parsed(paragraphs):
    question = parse_record({"question": "Who?", "paragraphs": paragraphs})
    return [(paragraph.title, paragraph.text) for paragraph in question.paragraphs]


@pytest.mark.parametrize(
    ("bad", "text"),
    [
        (None, ""),
        (float("nan"), ""),
        ({"title": "Scan"}, ""),
        ("Half \ud83d here.", "Half \ufffd here."),
        ("\udca1 the other half.", "\ufffd the other half."),
        ([None, ["One.", None, " Two."]], "One. Two."),
    ],
)
def test_a_useless_paragraph_keeps_its_place_and_is_pointed_out(bad, text, tmp_path, caplog):
    path = write_lines(tmp_path / "data", [{"question": "Who?", "paragraphs": ["A.", bad, "B."]}])
    (question,) = read_questions(path)
    assert [paragraph.text for paragraph in question.paragraphs] == ["A.", text, "B."]
    assert "data, record 1: Paragraph 2" in caplog.text


def test_bytes_of_another_encoding_are_not_mended_into_other_words(tmp_path):
    text = json.dumps({"question": "Who?", "paragraphs": ["A.", "Zoë."]}, ensure_ascii=False)
    (tmp_path / "data").write_bytes(text.encode("cp1252"))
    with pytest.raises(InputError, match="Save the file as UTF-8"):
        list(read_questions(tmp_path / "data"))


@pytest.mark.parametrize(
    ("paragraphs", "message"),
    [
        (["Fine.", ["Eels swim to Bermuda.", "They spawn."]], "a sentence where its title belongs"),
        ([["It rained!", "We left."]], "a sentence where its title belongs"),
        (["Fine.", ["One.", "Two.", "Three."]], "a list of 3"),
        ({"title": "Deed", "text": "Words on a page.", "Eel": "An eel swims."}, "one paragraph or"),
        ({"title": "It names a work.", "text": "Words.", "eel": "It swims."}, "one paragraph or"),
        ([None, 7], "Paragraph 1 must be text"),
        ("notes/", "is a path"),
        ("~/My notes", "is a path"),
        (["a.md", "b/c.xlsx", "docs/handbook"], "is a path"),
        (Path("notes"), "is a path"),
    ],
)
def test_what_is_ambiguous_is_refused(paragraphs, message):
    with pytest.raises(InputError, match=message):
        parsed(paragraphs)


@pytest.mark.parametrize(
    "title",
    [
        "Bank of Tema Ltd.",
        "Who Are You?",
        "Viva la vida!",
        "Osei and Badu mfg. co.",
        "Osei v. Badu et al.",
    ],
)
def test_a_title_may_end_in_a_stop(title):
    assert parsed([[title, "Text."]]) == parsed({title: "Text."}) == [(title, "Text.")]


@pytest.mark.parametrize("text", ["/var/log holds logs", "報告はこちらreport.pdf", "Tema"])
def test_text_that_names_a_path_is_text(text):
    assert parsed(text) == [(None, text)]


def test_one_paragraph_may_have_fields_of_its_own():
    given = {"title": "Eel", "text": "It swims.", "url": "eel.html", "summary": "A fish swims."}
    assert parsed(given) == [("Eel", "It swims.")]
    assert parsed({"title": "Getting started with eels.", "text": "Go."})[0][1] == "Go."
    assert parsed({"Eel": "It swims.", "It is a fish.": "Yes."})[1] == ("It is a fish.", "Yes.")
