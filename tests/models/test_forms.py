"""Answers of every size, yes and no, comparisons, candidates, and the one threshold."""

import json
import math
from itertools import product
from types import SimpleNamespace

import pytest
import torch

from mhqa_plugin import load
from mhqa_plugin.corpus.quantities import quantities
from mhqa_plugin.dataset_readers import MultiHopReader
from mhqa_plugin.dataset_readers.span_labels import SHORT_ANSWER_TOKENS
from mhqa_plugin.models.answer_text import AnswerText, answer_text
from mhqa_plugin.models.chain_decoding import MIN_CONFIDENCE, ChainDecoder
from mhqa_plugin.models.comparing import compared
from mhqa_plugin.models.span_search import consensus, contenders
from mhqa_plugin.models.whole_answers import completed
from mhqa_plugin.modules.heads.chain_score import ChainScores
from mhqa_plugin.modules.heads.form_score import FormHead
from mhqa_plugin.modules.heads.head import AnswerScores
from mhqa_plugin.records import Question, parse_record
from mhqa_plugin.records.matching import find_words
from tests import helpers
from tests.helpers import DATA, TINY, assert_close, cli, predict, reading_of
from tests.models.test_story import over


@pytest.fixture(scope="module")
def reader():
    return MultiHopReader(TINY, whole_tokens=400)


def scores_of(start, end, long=None, support=None, chain=None):
    answer = AnswerScores(start, end, torch.zeros(len(start), 3), support, None, None)
    return ChainScores(answer, chain, torch.zeros(len(start)), long)


@pytest.mark.parametrize("seed", range(3))
def test_the_contenders_against_all_pairs(seed):
    torch.manual_seed(seed)
    (start, end), long, most = torch.randn(2, 1, 40), 3 * torch.randn(1), 25
    runs, stretches = torch.arange(40)[None] // 20, torch.arange(40)[None] // 32
    runs, allowed = runs + stretches, torch.rand(1, 40) < 0.8
    text = {"answerable": allowed, "token_to_run": runs, "token_to_stretch": stretches}
    weights = {}
    for a, b in product(range(40), repeat=2):
        if (
            0 <= b - a < most
            and allowed[0, a]
            and allowed[0, b]
            and stretches[0, a] == stretches[0, b]
        ):
            is_long = b - a >= SHORT_ANSWER_TOKENS or runs[0, a] != runs[0, b]
            size = (long if is_long else -long).sigmoid().item()
            weights[a, b] = math.exp(start[0, a] + end[0, b]) * size
    found = contenders(scores_of(start, end, long), text, most)
    best = sorted(weights, key=weights.get, reverse=True)[: found.first.size(1)]
    assert list(zip(found.first[0].tolist(), found.last[0].tolist(), strict=True)) == best
    total = sum(weights.values())
    assert found.probability[0].tolist() == pytest.approx(
        [weights[s] / total for s in best], rel=1e-4
    )


def test_spans_that_say_the_same_outvote_a_likelier_one():
    passage = SimpleNamespace(token_ids=[1, 2, 9, 3, 4, 9, 3, 4])
    place, probability = consensus(passage, [(0, 1), (3, 4), (6, 7)], [0.4, 0.3, 0.25])
    assert (place, probability) == (1, pytest.approx(0.55))


@torch.no_grad()
def test_the_form_head_against_its_equation():
    reader = MultiHopReader(TINY, chain_together=False)
    text = helpers.batch_of(reader, helpers.sample()[:2])["text"]
    head = helpers.scramble(FormHead(6, 4, 0.0))
    windows, places = torch.randn(*text["windows"].shape, 6), text["node_to_paragraph"]
    support, chain = torch.randn(places.shape), torch.randn(2, text["num_paragraphs"])
    given = scores_of(support, support, None, support, chain)
    found = head(given, head.of_windows(windows, text), text)
    for row in range(2):
        owners, terms, weights = text["token_to_node"][row], [], []
        for node in (places[row] >= 0).nonzero().flatten():
            token = (owners == node).nonzero()[-1]
            states = windows[row, (text["windows"][row] == token).any(-1)][0]
            x = torch.cat([states[0], states[: (owners == 0).sum()].mean(0)])
            terms.append(head.scorer(x) + torch.tensor([0, 0.5, -0.5, 0, 0]) * head.verdict(x))
            weights.append(support[row, node].exp() * chain[row, places[row, node]].sigmoid())
        expected = sum(w * term for w, term in zip(weights, terms, strict=True)) / sum(weights)
        got = [*found.answer.type_logits[row], found.answerable_logits[row], found.long_logits[row]]
        assert torch.allclose(torch.stack(got), expected, atol=1e-5)


def test_a_list_is_labelled_whatever_its_marks_and_quotes_label_their_sentences(reader):
    text = "It is cold. To start:\n1. Open the valve.\n2. Press the lever.\nIt is loud."
    answers = ["Open the valve 2 press the lever", "Open the valve"]
    record = {"question": "How?", "context": [text], "answers": answers, "evidence": ["the valve"]}
    reading, instance = reading_of(reader, record)
    labels = instance["labels"].values
    found = answer_text(reading, labels["starts"].argmax(), labels["ends"].argmax(), 30)
    assert (found.text, labels["is_long"]) == ("Open the valve.\n2. Press the lever", 1)
    pairs = zip(reading.passage.nodes, labels["support"], strict=True)
    assert [node.text.strip()[-10:] for node, label in pairs if label == 1] == ["the valve."]


@pytest.mark.parametrize("text", ["Set max_retries to 5", "ﬁve café’s “tables”", "C++ & x.y-z"])
def test_a_quotation_is_found_in_itself(text):
    assert find_words(text, f"So: {text}.")[0][0] == 4


def test_boolq_is_read_as_it_comes():
    record = {"question": "is it red", "title": "Mill", "passage": "It is red.", "answer": False}
    assert parse_record(record).labels.answers == ("no",)


LIST = "Do this:\n\n1. Stop it.\n2. Wipe it.\n3. Start it.\n\nThen rest."
CODE = "Run:\n\nyardctl restart pump \\\n  --force\nyardctl status"


@pytest.mark.parametrize(
    ("question", "text", "span", "whole"),
    [
        (
            "What is the process?",
            "Ask. There is no formal process.",
            "formal process",
            "There is no formal process.",
        ),
        ("What can I claim?", "You cannot claim alcohol.", "alcohol", "You cannot claim alcohol."),
        ("Which form?", "We do not now have a form.", "form", "We do not now have a form."),
        ("When?", "Do not call before noon.", "noon", "noon"),
        ("Which fee?", "It is $5 unless over $9.99. Pay.", "$5", "$5 unless over $9.99"),
        ("Which port?", "Telnet is not supported. Use SSH.", "Telnet", "Telnet is not supported."),
        ("Which is not supported?", "Telnet is not supported.", "Telnet", "Telnet"),
        ("Who sang?", "Not only Ada sang.", "Ada", "Ada"),
        ("How long is leave?", "It is 18 weeks in all.", "18", "18 weeks"),
        ("How many weeks is leave?", "It is 18 weeks in all.", "18", "18"),
        ("How much can I claim?", "Claim up to $40 each.", "$40", "up to $40"),
        ("When?", "In 1990 seconds were counted.", "1990", "1990"),
        (
            "When is it paid?",
            "It is paid on Friday, unless you are abroad.",
            "Friday",
            "Friday, unless you are abroad",
        ),
        ("How do I reset it?", LIST, "2. Wipe it.", LIST.removeprefix("Do this:\n\n")),
        ("Which tasks are there?", LIST, "Wipe it", "1. Stop it.\n2. Wipe it.\n3. Start it."),
        ("What comes after stopping?", LIST, "Wipe it", "Wipe it"),
        ("How do I restart it?", CODE, "yardctl restart", "yardctl restart pump \\\n  --force"),
        (
            "Why is it shut?",
            "It is shut as the gate is old. Wait.",
            "the gate is old",
            "It is shut as the gate is old.",
        ),
        ("gate hours", "It shuts at ten. Wait.", "ten", "It shuts at ten."),
        ("How do I pay?", "First, log in. Then pay.\n\nBye.", "log in", "First, log in. Then pay."),
        ("Which flag?", CODE, "--force", "--force"),
        ("Which command restarts it?", CODE, "restart", "yardctl restart pump \\\n  --force"),
        ("Where?", "See https://a.test/s?id=7.", "https://a.test/s", "https://a.test/s?id=7"),
        ("Why shut?", "Hi. It leaks. So we shut it.", "So we shut it", "It leaks. So we shut it."),
        ("How do I pay?", "Log in.\n\nThen pay.\n\nBye.", "Log in", "Log in.\n\nThen pay."),
        (
            "How should it lie?",
            "To dry, lay it face down.",
            "lay it face down",
            "To dry, lay it face down.",
        ),
    ],
)
def test_a_span_is_widened_until_it_cannot_mislead(question, text, span, whole):
    layout = {LIST: [[10, len(LIST) - 12, "list"]], CODE: [[6, len(CODE), "code"]]}.get(text, [])
    place = {"paragraph": 0, "start": text.index(span), "end": text.index(span) + len(span)}
    found = completed(
        over(question, (text, {"layout": layout})),
        AnswerText(span, place, False),
        "How do" in question,
    )
    assert found.text == text[found.span["start"] : found.span["end"]] == whole


@pytest.mark.parametrize(
    ("less", "more"),
    [
        ("ten days", "2 weeks"),
        ("ten days", "twenty-five days"),
        ("weekly", "a month"),
        ("$950", "$1.2k"),
        ("999 euros", "€1,000"),
        ("3 March 2021", "2021-03-04"),
        ("Dec 31, 2020", "January 2021"),
        ("9 May", "May 10th"),
        ("11:30", "1 pm"),
        ("900 MB", "1GB"),
        ("9%", "ten percent"),
    ],
)
def test_quantities_compare(less, more):
    (one,), (other,) = quantities(f"It is {less}."), quantities(f"It is {more}.")
    assert one.kind == other.kind and one.value < other.value


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Which is longer, study leave or care leave?", "Study leave"),
        ("which is shorter: study leave or care leave", "Care leave"),
        ("Is care leave or study leave longer?", "Study leave"),
        ("Which is cheaper, the kayak or the dinghy?", "Dinghy"),
        ("Which is heavier, the kayak or the dinghy?", "Dinghy"),
        ("Which is longer, study leave or sick leave?", None),
        ("Which is faster, study leave or care leave?", "Care leave"),
        ("Which is longer in the first year, study leave or care leave?", "Study leave"),
        ("If it takes longer, do I use study leave or care leave?", None),
        ("Which is paid, study leave or care leave?", None),
    ],
)
def test_two_things_are_compared_by_their_quantities(question, answer, reader):
    context = [
        "Study leave lasts 3 weeks. Care leave lasts 10 days.",
        "Boat: Kayak; Price: 90; Weight: 20",
        "Boat: Dinghy; Price: 75; Weight: 60",
    ]
    reading, _ = reading_of(reader, {"question": question, "context": context})
    decision = compared(reading)
    assert (decision and answer_text(reading, *decision[:2], 30).text) == answer


def test_a_decided_comparison_cites_both_sides(forms_archive):
    context = ["Study leave lasts 3 weeks. Ask Ada.", "Care leave lasts 10 days."]
    answer = load(forms_archive, always_answer=True).answer(
        "Which is shorter, study leave or care leave?", context
    )
    assert answer.text == "Care leave"
    assert [part.text for part in answer.evidence] == ["Study leave lasts 3 weeks.", context[1]]


@pytest.mark.parametrize(
    ("options", "given", "over_a_corpus"),
    [
        ({}, (0, MIN_CONFIDENCE), (0, MIN_CONFIDENCE)),
        ({"min_answerable": 0}, (0, 0), (0, 0)),
        ({"min_answerable_retrieved": 0.2}, (0, MIN_CONFIDENCE), (0.2, 0)),
        ({"min_answerable": 0.4, "min_confidence": 0.1}, (0.4, 0.1), (0.4, 0.1)),
    ],
)
def test_a_threshold_of_the_config_replaces_the_default(options, given, over_a_corpus):
    decoder = ChainDecoder(**options)
    assert decoder.thresholds(Question("", "Who?", ()), True) == given
    assert decoder.thresholds(over("Who?", ("Ada.", {})), True) == over_a_corpus


def test_one_threshold_decides(forms_archive, archive):
    data = DATA / "hotpot_dev.json"
    for model in (forms_archive, archive("multi_hop")):
        middle = sorted(line["confidence"] for line in predict(model, data))[8]
        lines = predict(model, data, "--min-confidence", middle)
        assert [bool(x["answer"]) for x in lines] == [x["confidence"] >= middle for x in lines]
        assert {bool(line["answer"]) for line in lines} == {True, False}
    asker = load(forms_archive, min_confidence=1).over(DATA.parent / "documents")
    assert asker.ask("Who leads the Hull Team?", min_confidence=0).text
    assert asker.ask("Who leads the Hull Team?").type == "none"
    with pytest.raises(ValueError, match="from 0 to 1"):
        asker.ask("Who?", min_confidence=30)
    assert (
        "always answers" in cli("predict", archive("hotpot_bfr"), data, "--min-confidence", 0.5).err
    )


def test_a_prediction_does_not_depend_on_its_batch(forms_archive):
    predictor = load(forms_archive).predictor
    questions = [*helpers.sample()[:3], parse_record({"question": "Is it?", "context": []})]
    for question, line in zip(questions, predictor.predict_questions(questions), strict=True):
        assert_close(predictor.predict_questions([question])[0], line)


def test_it_chooses_among_candidates(forms_archive, tmp_path):
    data = DATA / "wikihop_dev.json"
    for record, line in zip(
        json.loads(data.read_text()), predict(forms_archive, data), strict=True
    ):
        assert list(line["candidates"]) == record["candidates"]
        assert sum(line["candidates"].values()) == pytest.approx(1, abs=1e-3)
        assert line["answer"] == max(line["candidates"], key=line["candidates"].get)
    assert "accuracy" in helpers.succeed("evaluate", forms_archive, data).out
    helpers.succeed("mhqa", "explain", forms_archive, data, "-o", tmp_path / "report.html")
    answer = load(forms_archive).answer(
        "country mill", ["The mill is in Norway."], ["peru", "norway"]
    )
    assert (answer.text, answer.type, answer.evidence[0].text) == (
        "norway",
        "candidate",
        "The mill is in Norway.",
    )
