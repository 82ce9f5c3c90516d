"""What a user of the multi_hop model sees: no answer, the model's own chain, and the path."""

import json
import math

import pytest
import torch

from mhqa_plugin import load
from mhqa_plugin.dataset_readers import MultiHopReader
from mhqa_plugin.records import parse_record
from mhqa_plugin.selection import BeamSelector, ParagraphSelector
from tests import helpers
from tests.helpers import DATA, TINY, predict, reading_of, record, records, succeed, write_lines

WARY = ["-o", json.dumps({"model.decoder": {"min_answerable": 1}})]


def test_no_answer_keeps_its_guess_and_always_answer_gives_it(archive, tmp_path):
    data, model = DATA / "hotpot_dev.json", archive("multi_hop")
    declined, forced = (predict(model, data, *WARY, *more) for more in ([], ["--always-answer"]))
    for none, line in zip(declined, forced, strict=True):
        assert (none["answer"], none["answer_type"], none["answer_span"]) == ("", "none", None)
        assert none["best_guess"] == line["best_guess"] == line["answer"] != ""
        assert 0 <= none["confidence"] == line["confidence"] <= line["answerable"] <= 1
    for more, share in (([], 0), (["--always-answer"], 1)):
        succeed("evaluate", model, data, *WARY, *more, "--output-file", tmp_path / "scores")
        assert json.loads((tmp_path / "scores").read_text())["answered"] == share
    succeed("mhqa", "explain", model, data, "--overrides", WARY[1], "-o", tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text().count("<dt>Best guess, not given</dt>") == len(
        declined
    )


def test_from_python(archive):
    given = record()["question"], record()["context"]
    none = load(archive("multi_hop"), overrides=WARY[1]).answer(*given)
    model = load(archive("multi_hop"), overrides=WARY[1], always_answer=True)
    assert (none.text, none.type, none.span) == ("", "none", None)
    assert model.answer(*given).text == none.best_guess != ""
    empty = model.answer("Who?", [])
    assert (empty.type, empty.confidence, empty.evidence) == ("none", 0, [])


def test_always_answer_changes_nothing_for_a_model_that_always_does(archive):
    given = archive("hotpot_bfr"), DATA / "hotpot_dev.json"
    assert predict(*given, "--always-answer") == predict(*given)


@pytest.mark.parametrize(("bias", "length"), [(-50, 1), (50, 4)])
def test_the_model_decides_how_long_the_chain_is(bias, length, archive):
    selector = {"dataset_reader.selector": {"type": "all"}}
    model = load(archive("multi_hop"), overrides=selector, always_answer=True)
    head = model.predictor._model.head
    with torch.no_grad():
        head.paragraph_scorer.output.bias[0], head.type_scorer.output.bias[0] = bias, 50
    answer = model.answer("Who sang?", [f"Singer {name} sang." for name in "ABCDEF"])
    assert len({excerpt.paragraph for excerpt in answer.evidence}) == length
    assert answer.span.paragraph in {excerpt.paragraph for excerpt in answer.evidence}


def test_only_the_chain_shares_a_window():
    for together, sizes in ((True, [2, 1]), (False, [1, 1, 1])):
        reader = MultiHopReader(TINY, BeamSelector(3), chain_together=together)
        reading, instance = reading_of(reader, record())
        passage, windows = reading.passage, instance["text"].values["windows"]
        owners = [passage.nodes[max(node, 0)].paragraph for node in passage.token_to_node]
        seen = [{owners[at] for at in window if at >= 0} - {-1} for window in windows]
        assert (list(map(len, seen)), seen[-1]) == (sizes, {1})


@pytest.mark.parametrize(
    ("changes", "gold", "has_answer"),
    [
        ({}, [1, 1, 0], 1),
        ({"answer": "yes"}, [1, 1, 0], 1),
        ({"is_impossible": True}, [-1, -1, -1], 0),
        ({"supporting_facts": None}, [-1, -1, -1], 1),
        ({"supporting_facts": [["Salzburg", 1], ["Linz", 0]]}, [0, 1, 0], -1),
        ({"supporting_facts": [["Mozart", 1], ["Linz", 0]], "answer": "Traun"}, [1, 0, 0], 0),
    ],
)
def test_labels_say_only_what_is_known(changes, gold, has_answer):
    _, instance = reading_of(MultiHopReader(TINY, BeamSelector(3)), record(**changes))
    labels = instance["labels"].values
    assert (labels["gold"].tolist(), labels["has_answer"]) == (gold, has_answer)


@pytest.mark.parametrize("name", ["multi_hop", "hotpot_bfr", "hotpot_dfgn"])
def test_there_is_always_a_path_also_in_lower_case(name, archive, tmp_path):
    items = [json.loads(json.dumps(item).lower()) for item in records()]
    items += [{"question": "why so?", "paragraphs": ["it rained.", "the road was shut."]}]
    for line in predict(archive(name), write_lines(tmp_path / "lower.jsonl", items)):
        trace = line["reasoning"]
        assert [trace["path"][0], trace["path"][-1]] == [0, trace["answer_node"]]
    assert trace["path_source"] == ("messages" if name == "multi_hop" else "evidence")


def test_a_long_text_and_eight_bits(archive):
    text = " ".join(f"Shelf {number} holds crate {number + 1}." for number in range(300))
    question = parse_record({"question": "What is on shelf 250?", "paragraphs": [text, "A box."]})
    predictor = load(archive("multi_hop"), int8=True).predictor
    (line,) = predictor.predict_questions([question])
    assert (len(line["reasoning"]["nodes"]) > 300, line["truncated"]) == (True, False)
    helpers.assert_close(predictor.predict_questions([question, *helpers.sample()[:2]])[0], line)


@pytest.mark.parametrize("selector", ["beam", "all"])
def test_an_unknown_fit_speaks_neither_for_an_answer_nor_against(selector):
    reader, model = helpers.build("fixtures/multi_hop.jsonnet")
    reader.selector = ParagraphSelector.by_name(selector)()
    question = helpers.parse_record({"question": "Who sails?", "context": "Ada sails."})
    features = model.eval()(**helpers.batch_of(reader, [question]))["confidence_features"]
    assert features[0, -2:].tolist() == [0, 0]


def test_the_shift_moves_the_odds_of_an_answer_and_nothing_else(archive):
    given, shift = (archive("multi_hop"), DATA / "hotpot_dev.json"), {"answerable_shift": -1}
    shifted = predict(*given, "-o", json.dumps({"model.decoder": shift}))
    for old, new in zip(predict(*given), shifted, strict=True):
        chance = old["answerable"]
        expected = chance / (chance + math.e * (1 - chance))
        assert new["answerable"] == pytest.approx(expected, abs=1e-4)
        assert new["confidence"] == pytest.approx(old["confidence"] * expected / chance, abs=1e-4)
        assert new["best_guess"] == old["best_guess"]


def test_a_corpus_can_have_a_threshold_of_its_own(archive):
    decoder = {"min_answerable": 1, "min_answerable_retrieved": 0}
    model = load(archive("multi_hop"), overrides={"model.decoder": decoder})
    assert model.answer("Who leads it?", ["Ada leads it."]).type == "none"
    assert model.over(DATA.parent / "documents").ask("Who leads the Hull Team?").type == "span"
