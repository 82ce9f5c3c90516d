"""What the report decides to show. test_report_in_browser.py covers how the page behaves."""

import subprocess
import sys
from dataclasses import replace
from itertools import combinations

import pytest

from mhqa_plugin.explain.page import graph_view
from mhqa_plugin.explain.page import rendering as wording
from mhqa_plugin.explain.page.case import describe_case, verdict_of
from mhqa_plugin.explain.page.context import Fold, Line, marked_sentence
from mhqa_plugin.explain.report import render_report
from mhqa_plugin.modules.reasoners.messages import MAX_MESSAGES
from mhqa_plugin.predictors import QuestionPredictor
from mhqa_plugin.records import Labels, Paragraph, Question, parse_record
from tests import helpers


def answered(config, questions, reasoner=None, folder=None):
    """Cases from an untrained model, which costs far less than an archive."""
    path = f"fixtures/{config}.jsonnet"
    if reasoner:
        path = helpers.derived_config(folder, path, f"{{ reasoner:: '{reasoner}' }}")
    reader, model = helpers.build(path)
    predictor = QuestionPredictor(helpers.scramble(model), reader)
    return list(predictor.predict_entries(questions))


def message(hop, source, target, *entities, attention=1.0):
    ends = {"hop": hop, "from": source, "to": target}
    return ends | {"weight": 0.73, "attention": attention, "entities": list(entities)}


def mozart(**changes):
    """Mozart and Vienna were read. The answer is wrong, and Salzburg, which is gold, was not."""
    question = parse_record(helpers.record(**changes))
    nodes = [{"paragraph": None, "text": question.text, "evidence": False, "sentence_score": None}]
    for (paragraph, sentence), depth in {(0, 0): 1, (0, 1): 2, (1, 0): None, (1, 1): None}.items():
        nodes.append(
            {
                "paragraph": paragraph,
                "title": question.name_of(paragraph),
                "sentence": sentence,
                "text": question.paragraphs[paragraph].sentences[sentence],
                "entities": [],
                "depth": depth,
                "evidence": paragraph == 0,
                "support": 0.5,
                "sentence_score": 0.25,
                "paragraph_score": -1.0,
            }
        )
    start = question.paragraphs[0].text.index("Salzburg")
    scores = {"token_start": 2.0, "token_end": 3.0, "sentence": 0.25, "paragraph": -1.0}
    return question, {
        "id": question.id,
        "answer": "Salzburg",
        "answer_type": "span",
        "confidence": 0.5,
        "answer_span": {"paragraph": 0, "start": start, "end": start + 8},
        "supporting_facts": [["Mozart", 0], ["Mozart", 1]],
        "reasoning": {
            "nodes": nodes,
            "answer_node": 2,
            "scores": scores | {"total": 3.5, "answer_type": {"span": 0.8, "yes": 0.1, "no": 0.1}},
            "messages": [message(1, 0, 1, "mozart"), message(2, 1, 2)],
            "path": [0, 1, 2],
        },
    }


def test_imports_without_torch():
    code = "import sys, mhqa_plugin.explain.report; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=helpers.ROOT)


def test_knows_where_predictions_cut_their_messages():
    assert graph_view.MAX_LISTED_MESSAGES == MAX_MESSAGES


@pytest.mark.parametrize(
    ("scores", "verdict"),
    [
        ({}, "unlabelled"),
        ({"em": 1.0, "f1": 1.0}, "right"),
        ({"em": 0.0, "f1": 0.5}, "partial"),
        ({"em": 0.0, "f1": 0.0, "sp_f1": 1.0}, "wrong"),
        ({"accuracy": 1.0}, "right"),
        ({"accuracy": 0.0}, "wrong"),
    ],
)
def test_verdicts(scores, verdict):
    assert verdict_of(scores) == verdict


def test_numbers_are_not_rounded_into_certainty():
    written = [wording.percent(value) for value in (0, 0.001, 0.5, 0.999, 1)]
    assert written == ["0%", "<1%", "50%", ">99%", "100%"]
    assert [wording.signed(value) for value in (-1.5, -1e-9)] == ["−1.500", "+0.000"]


def test_score_parts_add_up_to_the_total():
    breakdown = describe_case(*mozart()).breakdown
    assert [part.contribution for part in breakdown.parts] == [2.0, 3.0, 0.5, -2.0]
    assert (breakdown.position(-2.0), breakdown.position(breakdown.total)) == (0, 100)


def test_columns_follow_depth_and_end_with_the_unreachable():
    drawing = describe_case(*mozart()).drawing
    assert [column.heading for column in drawing.columns] == ["1 hop", "2 hops", "Unreachable"]
    assert [drawing.boxes[n].x for n in (1, 2, 3)] == [column.x for column in drawing.columns]
    assert {edge.label for edge in drawing.edges if edge.on_path} == {"mozart", "same paragraph"}


def test_gold_paragraph_that_was_not_read_is_shown_with_its_evidence():
    context = describe_case(*mozart()).context
    shown = [(passage.title, passage.read, passage.gold) for passage in context.passages]
    assert shown == [("Mozart", True, True), ("Vienna", True, False), ("Salzburg", False, True)]
    assert [line.supporting for line in context.passages[2].rows] == [False, True]
    assert ("Salzach", "gold") in context.passages[2].rows[1].pieces


def test_a_copy_of_a_gold_paragraph_counts_as_read():
    question, prediction = mozart()
    repeated = (*question.paragraphs, question.paragraphs[0])
    question = replace(question, paragraphs=repeated, labels=replace(question.labels, gold=(3,)))
    assert not describe_case(question, prediction).context.misses_gold


def test_gold_evidence_that_the_record_lacks_is_named():
    case = mozart(supporting_facts=[["Mozart", 1], ["Mozart", 9], ["Linz", 0]])
    assert describe_case(*case).context.absent == [("Mozart", 9), ("Linz", 0)]


def test_musique_is_judged_by_paragraph():
    question, prediction = mozart()
    question = replace(question, dataset="musique", labels=Labels(("Salzach",), None, (0, 2), 2))
    page = render_report([(question, prediction)], "")
    assert page.count("evidence ✓") == 2
    assert "gold, missed" not in page and "gold, not read" in page


def test_unanswerable_and_unlabelled_questions_are_not_scored():
    question, prediction = mozart()
    unanswerable = replace(question, dataset="musique", labels=Labels(()))
    page = render_report([(unanswerable, prediction), (question.unlabelled(), prediction)], "")
    assert page.count("<i>unanswerable</i>") == 1
    assert "data-metric" not in page and "not gold" not in page


def test_offsets_count_code_points():
    paragraph = Paragraph.from_sentences("T", ["🎻 First.", " 🎻𝄞 Ann met Ann."])
    start = paragraph.text.rindex("Ann")
    prediction = {"answer_span": {"paragraph": 0, "start": start, "end": start + 3}}
    pieces = marked_sentence(Question("1", "Who?", (paragraph,)), prediction, 0, 1)
    assert pieces == [(" 🎻𝄞 Ann met ", ""), ("Ann", "answer"), (".", "")]


def test_candidates_are_marked_as_whole_words_in_any_case():
    paragraph = Paragraph.from_sentences(None, ["A woman of Oman knows C++."])
    question = Question("1", "q", (paragraph,), "wikihop", ("oman", "c++"), Labels(("c++",)))
    pieces = marked_sentence(question, {"answer": "oman"}, 0, 0)
    assert [piece for piece in pieces if piece.mark] == [("Oman", "answer"), ("C++", "gold")]


def test_yes_has_no_score_parts_and_may_have_no_path():
    question, prediction = mozart()
    prediction |= {"answer": "yes", "answer_type": "yes", "answer_span": None}
    prediction["reasoning"] |= {"scores": {"answer_type": {"yes": 1.0}}, "path": []}
    page = render_report([(question, prediction)], "")
    assert "not a span of the text" in page and "No chain of messages" in page
    assert "<mark>" not in page


def test_errors_no_cases_and_a_file_name_that_is_not_utf8():
    page = render_report([(None, {"id": "r7", "error": "It is <bad>."}), mozart()], "a\udcff")
    assert "It is &lt;bad&gt;." in page and "1 record could not be read" in page
    assert page.encode("utf-8")
    assert "0 questions" in render_report([], "")


@pytest.mark.parametrize("reasoner", helpers.REASONERS)
def test_every_reasoner_on_every_kind_of_context(reasoner, tmp_path):
    odd = [
        {"question": "Who?", "context": []},
        {"question": "Who is Ann?", "paragraphs": ["Ann met Bob. He left.", "Bob sings."]},
    ]
    questions = [*helpers.sample()[:4], *helpers.sample("musique_dev.jsonl")[:1]]
    cases = answered("hotpot_bfr", [*questions, *map(parse_record, odd)], reasoner, tmp_path)
    page = render_report(cases, "sample")
    assert "There was no text to read." in page and "Paragraph 0" in page
    assert ("Entity masks" in page) == (reasoner == "dfgn")
    assert ("passed no messages" in page) == (reasoner == "none")
    for question, prediction in cases:
        case = describe_case(question, prediction)
        assert [step.target for step in case.graph.path_messages] == case.graph.path[1:]
        if case.breakdown:
            total = sum(part.contribution for part in case.breakdown.parts)
            assert total == pytest.approx(case.breakdown.total, abs=1e-3)


@pytest.mark.parametrize("config", ["wikihop_bfr", "wikihop_dfgn"])
def test_long_context_is_cut_to_the_relevant_part(config):
    towns = [f"Town{chr(97 + number // 26)}{chr(97 + number % 26)}" for number in range(60)]
    supports = [
        f"{town} lies near {towns[number // 3]}. It is old. It is small. It has a mill."
        for number, town in enumerate(towns)
    ]
    record = {"query": f"near {towns[0]}", "supports": supports, "candidates": towns[20:40]}
    [(question, prediction)] = answered(config, [parse_record(record | {"answer": towns[39]})])
    case = describe_case(question, prediction)

    boxes = case.drawing.boxes
    assert len(boxes) <= 40 and set(case.graph.path) <= set(boxes)
    # DFGN's two hops need not reach the answer, which is drawn even so.
    assert case.graph.path or config == "wikihop_dfgn"
    assert any(vertex.role == "answer" for vertex in case.drawing.vertices.values())
    assert sum(edge.on_path for edge in case.drawing.edges) == len(case.graph.path[1:])
    labels = [edge.label_box for edge in case.drawing.edges if edge.label_fits]
    assert not any(a.overlaps(b) for a, b in combinations([*boxes.values(), *labels], 2))

    rows = [row for passage in case.context.passages for row in passage.rows]
    lines = [row for row in rows if isinstance(row, Line)]
    folded = sum(row.count for row in rows if isinstance(row, Fold))
    assert len(lines) < 30 and len(lines) + folded + 4 * len(case.context.folded) == 240
    assert sum(line.evidence for line in lines) == len(prediction["supporting_facts"])

    assert any(choice.gold for choice in case.choices.shown)
    assert len(case.choices.shown) + len(case.choices.folded) == 20
    assert f"Drawn: {len(boxes) - 1} of " in render_report([(question, prediction)], "")


def test_the_command_writes_the_page(archive, cli, tmp_path):
    output = tmp_path / "report.html"
    data = helpers.DATA / "hotpot_dev.json"
    result = cli("mhqa", "explain", archive("hotpot_bfr"), data, "--limit", 3, "-o", output)
    assert result.code == 0, result.err
    assert output.read_text(encoding="utf-8").count('<details class="case ') == 3
