"""What must hold for each reasoner, with each head, on each task."""

from itertools import pairwise

import pytest
import torch
from allennlp.commands.train import train_model_from_file
from allennlp.common.checks import ConfigurationError
from allennlp.models import load_archive
from allennlp.nn.util import move_to_device
from allennlp.predictors import Predictor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from mhqa_plugin.predictors import QuestionPredictor
from mhqa_plugin.records import parse_record
from tests import helpers
from tests.dataset_readers.test_candidate_reader import RECORD
from tests.helpers import DATA, REASONERS, assert_close, batch_of, record, sample, scramble

HEADS = ["multi_score", "cascade", "candidates"]
CONFIGS = {"candidates": "wikihop_bfr", "chain": "multi_hop", "mentions": "wikihop_mentions"}
CHOOSING = ("candidates", "mentions")
each_model = pytest.mark.parametrize(
    ("reasoner", "head"),
    [
        *((reasoner, head) for reasoner in REASONERS for head in HEADS),
        *(("bfr", "chain"), ("dfgn", "chain"), ("bfr", "mentions")),
    ],
)


def config_of(folder, reasoner, head, more=""):
    small = {"dfgn": "reasoner+: {hidden_dim: 16},", "cascade": "head+: {hidden_dim: 16},"}
    addition = f"""{{
        reasoner:: '{reasoner}', head:: '{head}',
        model+: {{ {small.get(reasoner, "")} {small.get(head, "")} }}
    }} + {{ {more} }}"""
    return helpers.derived_config(
        folder, f"fixtures/{CONFIGS.get(head, 'hotpot_bfr')}.jsonnet", addition
    )


def questions_for(head):
    """Ordinary questions, then one with no entities and one with no context."""
    if head in CHOOSING:
        odd = [RECORD | {"supports": ["nothing here."]}, RECORD | {"supports": []}]
        long = RECORD | {"supports": RECORD["supports"] * 15}
        return [*sample("wikihop_dev.json"), *map(parse_record, [long, *odd])]
    odd = [record(question="why?", context=["nothing here."]), record(context=[])]
    return [*sample()[:5], *map(parse_record, odd)]


@each_model
@pytest.mark.parametrize("frozen", ["false", "true"])
def test_every_parameter_has_a_gradient_after_two_updates(reasoner, head, frozen, tmp_path):
    reader, model = helpers.build(config_of(tmp_path, reasoner, head, f"frozen:: {frozen}"))
    batch = batch_of(reader, questions_for(head))
    trained = {name: p for name, p in model.named_parameters() if p.requires_grad}
    optimizer = torch.optim.Adam(trained.values(), lr=1e-2)
    for _ in range(3):
        optimizer.zero_grad()
        model(**batch)["loss"].backward()
        optimizer.step()
    assert [n for n, p in trained.items() if not (p.grad.any() and p.grad.isfinite().all())] == []
    assert any(name.startswith("encoder.") for name in trained) == (frozen == "false")
    # Distributed training needs this of a batch with no graph at all, too.
    optimizer.zero_grad()
    model(**batch_of(reader, questions_for(head)[-1:]))["loss"].backward()
    assert [n for n, p in trained.items() if p.grad is None or not p.grad.isfinite().all()] == []


@each_model
def test_a_prediction_does_not_depend_on_batch_or_padding(reasoner, head, tmp_path):
    reader, model = helpers.build(config_of(tmp_path, reasoner, head))
    predictor = QuestionPredictor(scramble(model), reader, batch_tokens=10**6)
    questions = questions_for(head)
    together = predictor.predict_questions(questions)
    assert_close(together, [predictor.predict_questions([question])[0] for question in questions])


@each_model
def test_bf16_autocast_stays_close_to_fp32(reasoner, head, tmp_path):
    reader, model = helpers.build(config_of(tmp_path, reasoner, head, "cues:: true"))
    batch = batch_of(reader, questions_for(head)[-4:])
    expected = scramble(model)(**batch)["loss"].item()
    with torch.autocast("cpu", torch.bfloat16):
        output = model(**batch)
    output["loss"].backward()
    assert output["loss"].item() == pytest.approx(expected, rel=0.03)
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())
    assert len(model.make_output_human_readable(output)["answer"]) == 4


@each_model
def test_no_fixed_device_and_no_host_round_trip_past_the_encoder(reasoner, head, tmp_path):
    """Meta tensors refuse to mix with CPU tensors, and have no values for the host to read."""
    reader, model = helpers.build(config_of(tmp_path, reasoner, head, "cues:: true"))
    # Short, since a meta LSTM is traced a token at a time.
    item = {"question": "is Al", "context": ["Al is Bo", "Bo"]}
    item |= {"candidates": ["bo", "al"]} if head in CHOOSING else {}
    questions = [parse_record(item), parse_record(item | {"context": ["Al"]})]
    batch = move_to_device(batch_of(reader, questions), torch.device("meta"))
    model.to("meta")
    model.encoder.encode_windows = lambda ids, *_: torch.empty(*ids.shape, 32, device="meta")
    assert model(**batch)["loss"].device.type == "meta"


@pytest.mark.parametrize(
    ("reasoner", "head"),
    [
        *((name, "multi_score") for name in REASONERS),
        ("dfgn", "cascade"),
        *(("bfr", head) for head in CONFIGS),
    ],
)
def test_it_overfits_and_survives_saving(reasoner, head, tmp_path):
    name = "wikihop_train.json" if head in CHOOSING else "hotpot_train.json"
    more = """epochs:: 60, batch_size:: 4, accumulate:: 1, encoder_lr:: 5e-3, new_layer_lr:: 1e-2,
        dataset_reader+: {max_instances: 4}, validation_data_path: null,
        trainer+: {checkpointer: null, callbacks: []}"""
    if head == "chain":
        more += ", data_loader+: {derive: null}, train_data_path: super.train_data_path.hotpot"
    model = train_model_from_file(config_of(tmp_path, reasoner, head, more), tmp_path / "run")
    loaded = Predictor.from_archive(load_archive(tmp_path / "run" / "model.tar.gz"))
    questions = sample(DATA / name)[:4]
    predictions = loaded.predict_questions(questions)
    assert predictions == QuestionPredictor(model, loaded.reader).predict_questions(questions)
    assert [p["answer"] for p in predictions] == [q.labels.answers[0] for q in questions]


@torch.no_grad()
def test_the_loss_is_equation_14():
    reader, model = helpers.build("fixtures/hotpot_bfr.jsonnet")
    batch = batch_of(reader, [parse_record(record()), parse_record(record(answer="yes"))])
    output, labels = scramble(model)(**batch), batch["labels"]
    usable = batch["text"]["answerable"][0]
    expected = cross_entropy(output["type_logits"], torch.tensor([0, 1]))
    for side in ("start", "end"):
        target = labels[f"{side}s"][0, usable].long().argmax()
        expected += cross_entropy(output[f"span_{side}_logits"][0, usable], target)
    support = output["support_logits"][:, 1:], labels["support"][:, 1:].float()
    expected += 5 * binary_cross_entropy_with_logits(*support)
    torch.testing.assert_close(output["loss"], expected)


@pytest.mark.parametrize("reasoner", ["bfr", "gat", "dfgn"])
@torch.no_grad()
def test_cutting_the_path_shown_changes_the_answers_score(reasoner, tmp_path):
    reader, model = helpers.build(config_of(tmp_path, reasoner, "multi_score"))
    scramble(model).head.type_scorer.output.bias[0] = 50
    cuts = 0
    for question in sample():
        batch = batch_of(reader, [question])
        output = model(**batch)
        (reasoning,) = model.make_output_human_readable(output)["reasoning"]
        in_answer = batch["text"]["token_to_node"] == reasoning["answer_node"]
        keys = ("from_entity", "to_entity") if reasoner == "dfgn" else ("from", "to")
        shown = {(message[keys[0]], message[keys[1]]) for message in reasoning["messages"]}
        assert reasoning["path"][-1] == reasoning["answer_node"]
        if reasoning["path_source"] == "evidence":
            continue
        for j, i in pairwise(reasoning.get("entity_path", reasoning["path"])):
            assert (j, i) in shown
            graph = dict(batch["graph"])
            for name in graph.keys() & {"edges", "schedule"}:
                graph[name] = graph[name].clone()
                graph[name][0, i, j] = 0
            cut = model(**batch | {"graph": graph})
            assert not torch.equal(*(o["span_start_logits"][in_answer] for o in (output, cut)))
            cuts += 1
    assert cuts >= 5


@pytest.mark.parametrize(
    ("change", "remedy"),
    [
        ("model+: {reasoner: {type: 'dfgn'}}", 'Set dataset_reader.graph.type to "entities"'),
        ("dataset_reader+: {model_name+: '/'}", "Give both the same model_name"),
    ],
)
def test_a_mismatch_fails_on_the_first_batch(change, remedy, tmp_path):
    reader, model = helpers.build(config_of(tmp_path, "bfr", "multi_score", change))
    with pytest.raises(ConfigurationError, match=remedy):
        model(**batch_of(reader, sample()[:1]))
