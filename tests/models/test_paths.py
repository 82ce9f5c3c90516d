"""Every model's path is its own: it follows the edges on which the answer rests."""

import json
from itertools import product

import numpy as np
import pytest
import torch

from mhqa_plugin import load
from mhqa_plugin.models.influence import with_influence
from mhqa_plugin.models.span_search import best_spans
from mhqa_plugin.modules import Reasoning
from mhqa_plugin.modules.functional import mask_scores
from mhqa_plugin.modules.layers import BiLstm
from mhqa_plugin.modules.reasoners.messages import Sent, strongest_path
from mhqa_plugin.records import parse_record
from mhqa_plugin.records.wording import takes_yes_or_no
from mhqa_plugin.storage.migrations import upgraded_config
from mhqa_plugin.storage.runs import settle
from tests import helpers
from tests.models.test_reasoners import config_of, questions_for

RELEASES = helpers.ROOT / "tests" / "releases"


def log_probability(output, batch):
    """Of the best candidate or span."""
    if "candidate_logits" in output:
        return output["candidate_logits"].log_softmax(-1).max().item()
    sides = output["span_start_logits"], output["span_end_logits"]
    allowed, runs = batch["text"]["answerable"], batch["text"]["token_to_run"]
    return sum(
        mask_scores(logits, allowed).log_softmax(-1)[0, place].item()
        for logits, place in zip(sides, best_spans(*sides, allowed, runs, 30), strict=True)
    )


@pytest.mark.parametrize(
    ("reasoner", "head"),
    [
        *product(["bfr", "dfgn"], ["multi_score", "cascade", "chain", "candidates"]),
        ("bfr", "mentions"),
    ],
)
def test_an_edges_influence_is_the_slope_of_the_answers_log_probability(reasoner, head, tmp_path):
    reader, model = helpers.build(config_of(tmp_path, reasoner, head))
    helpers.scramble(model)
    with torch.inference_mode():
        spans = (q for q in questions_for(head) if q.candidates or not takes_yes_or_no(q.text))
        batch = helpers.batch_of(reader, [next(spans)])
        output = model(**batch)
        assert not any(v.requires_grad for v in output.values() if isinstance(v, torch.Tensor))
        influence, graph = output["trace"]["influence"][0], batch["graph"]
        i, j = divmod(influence.abs().argmax().item(), len(influence))

        def moved(step):
            shift = graph["edges"] * 0.0
            shift[0, i, j] += step
            shift[0, j, i] += step
            changed = {"log_scales": shift, "log_weights": graph.get("log_weights", 0) + shift}
            return log_probability(model(**batch | {"graph": graph | changed}), batch)

        slope = (moved(0.05) - moved(-0.05)) / 0.1
    assert abs(slope) > 2e-5 and influence[i, j].item() == pytest.approx(slope, rel=0.1)


@pytest.mark.parametrize(("rule", "counts"), [("gradient", True), ("weight_gradient", False)])
def test_a_nodes_only_message_has_an_influence(rule, counts):
    reader, model = helpers.build("fixtures/hotpot_bfr.jsonnet")
    helpers.scramble(model).path_rule = rule
    batch = helpers.batch_of(reader, [parse_record(helpers.record())])
    from_the_question = model(**batch)["trace"]["influence"][0, 0]
    assert (from_the_question.abs().max() > 1e-5) == counts


@pytest.mark.parametrize(
    ("reasoner", "rule"),
    [("dfgn", "attention"), ({"type": "bfr"}, "weight_gradient"), ({"update": "typed"}, None)],
)
def test_a_stored_multi_hop_model_keeps_its_rule(reasoner, rule):
    config = upgraded_config({"model": {"type": "multi_hop", "reasoner": reasoner}}, False, {})
    assert config["model"].get("path_rule") == rule


def test_influence_overrules_attention():
    """Node 3 attends to node 1, and the answer rests on what came by node 2."""
    attention, influence = np.zeros((2, 4, 4)), np.zeros((4, 4))
    attention[0, 1:3, 0], attention[1, 3, 1:3], influence[3, 2] = 1, (0.9, 0.1), 0.1
    sent, start = Sent.of(attention), np.arange(4) == 0
    assert strongest_path(sent.by_influence(None), start, [3]) == [0, 1, 3]
    assert strongest_path(sent.by_influence(influence), start, [3]) == [0, 2, 3]


@pytest.mark.parametrize("name", ["hotpot_bfr", "hotpot_dfgn", "wikihop_bfr"])
def test_a_stored_archive_keeps_its_rule_and_a_new_one_names_the_new(name, archive):
    old = RELEASES / "format_1" / f"{name}.tar.gz"
    assert load(old).predictor._model.path_rule == "attention"
    changed = load(old, overrides={"model.path_rule": "gradient"})
    assert changed.predictor._model.path_rule == "gradient"
    config = json.loads((archive(name).parent / "config.json").read_text())
    assert config["model"]["path_rule"] == load(archive(name)).predictor._model.path_rule
    assert config["model"]["path_rule"] == "gradient"


def test_a_run_that_names_its_model_by_import_path_records_the_rule():
    settle(config := {"model": {"type": "mhqa_plugin.models.SpanAnsweringModel"}})
    assert config["model"]["path_rule"] == "gradient"


@pytest.mark.parametrize("name", ["hotpot_bfr", "multi_hop"])
def test_a_model_can_be_loaded_in_inference_mode(name, archive):
    questions = helpers.sample()[:2]
    expected = load(archive(name)).predictor.predict_questions(questions)
    with torch.inference_mode():
        assert load(archive(name)).predictor.predict_questions(questions) == expected


def test_an_influence_that_overflowed_counts_for_nothing():
    probe = torch.zeros(1, 2, 2, requires_grad=True)
    traced = with_influence(Reasoning(None, None), (probe * torch.inf).sum(), probe)
    assert traced.trace["influence"].tolist() == [[[0, 0], [0, 0]]]


def test_an_lstm_can_be_differentiated_in_prediction_and_drops_nothing():
    """cuDNN refuses to differentiate one that is in evaluation mode."""
    layer, states = BiLstm(4, 4, dropout=0.5).eval(), torch.randn(1, 3, 4)
    assert layer.forwards.training and layer.backwards.training
    assert torch.equal(*(layer(states, torch.ones(1, 3, dtype=torch.bool)) for _ in range(2)))
