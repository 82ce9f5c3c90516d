"""Every shipped config builds and takes a step, with tiny stand-ins for what it downloads."""

import json
import re

import pytest
import torch
from allennlp.common import Params

from mhqa_plugin.modules import Encoder
from tests import helpers
from tests.helpers import ROOT, batch_of, derived_config, sample, scramble

CONFIGS = sorted(
    str(path.relative_to(ROOT))
    for folder in ("training_configs", "fixtures")
    for path in (ROOT / folder).rglob("*.jsonnet")
    if path.name != "squad.jsonnet"
)
ABLATIONS = [name for name in CONFIGS if "ablations" in name and "full" not in name]


@pytest.mark.parametrize("name", CONFIGS)
def test_it_takes_a_step_without_warnings(name, shrink, ready_stand_ins, tmp_path, recwarn):
    result = helpers.take_a_step(shrink(ROOT / name), tmp_path / "run")
    warnings = re.findall(" - WARNING - .*", result.out + result.err)
    expected = "Too few records to calibrate"
    if "ready_" in name:  # The stand-in that a later stage starts from has no head for forms.
        expected += "|(form_head|calibration).*afresh"
    assert [text for text in warnings if not re.search(expected, text)] == []
    assert [str(w.message) for w in recwarn if w.category in (UserWarning, FutureWarning)] == []


@torch.no_grad()
def test_each_ablation_computes_something_of_its_own(shrink):
    reader, full = helpers.build(shrink(ROOT / "training_configs/ablations/full.jsonnet"))
    scramble(full)
    outputs = []
    for name in ["training_configs/hotpot_bfr.jsonnet", *ABLATIONS]:
        reader, model = helpers.build(shrink(ROOT / name))
        assert model.load_state_dict(full.state_dict(), strict=False).missing_keys == []
        output = model.eval()(**batch_of(reader, sample()[:8]))
        outputs.append((output["span_start_logits"], output["support_logits"]))
        assert not any(all(map(torch.equal, outputs[-1], other)) for other in outputs[:-1]), name
    assert len(outputs) == 14


def test_the_squad_stage_hands_over_its_weights(squad_archive, checkpoint):
    from allennlp.models import load_archive

    tuned = load_archive(squad_archive).model
    encoder = Encoder(checkpoint("roberta"), squad_archive=str(squad_archive))
    ours, before = (e.transformer.state_dict() for e in (encoder, Encoder(checkpoint("roberta"))))
    theirs = tuned._text_field_embedder.token_embedder_tokens.transformer_model.state_dict()
    assert all(torch.equal(value, theirs[key]) for key, value in ours.items())
    assert not all(torch.equal(value, before[key]) for key, value in ours.items())
    assert torch.equal(encoder.take_span_scorer()[0].weight, tuned._linear_layer.weight)


def test_the_squad_stage_predicts_as_in_allennlp(squad_archive, tmp_path):
    """It has learned the one question of its data."""
    asked = {"question": "Who?", "context": "It went to José, of Oslo."}
    data = helpers.write_lines(tmp_path / "in.jsonl", [asked])
    helpers.succeed("predict", squad_archive, data, "--output-file", tmp_path / "out", "--silent")
    assert json.loads((tmp_path / "out").read_text())["best_span_str"] == "José"


def test_the_papers_config_gives_its_reasoners_options_to_no_other(tmp_path):
    for name, options in (("mine", set()), ("gat", {"update", "update_tokens"})):
        path = derived_config(
            tmp_path, "training_configs/hotpot_bfr.jsonnet", f"{{ reasoner:: '{name}' }}"
        )
        assert set(Params.from_file(path).params["model"]["reasoner"]) == {"type", *options}
