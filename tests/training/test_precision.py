import json

import pytest
import torch

from tests import helpers
from tests.helpers import DATA, assert_close, predict

CONFIG = "fixtures/hotpot_bfr.jsonnet"


def first_gradient(precision, folder, monkeypatch):
    """The first update's gradient norm, which accumulates three batches of a possible four."""
    from mhqa_plugin.training import QuestionTrainer

    norms, rescale = [], QuestionTrainer.rescale_gradients
    with monkeypatch.context() as patch:
        patch.setattr(QuestionTrainer, "rescale_gradients", lambda s: norms.append(rescale(s)))
        # The usual first scale overflows, and the scaler would spend the only step lowering it.
        scaler = torch.amp.GradScaler
        patch.setattr(torch.amp, "GradScaler", lambda device: scaler(device, init_scale=64.0))
        overrides = {
            "trainer.precision": precision,
            "trainer.num_gradient_accumulation_steps": 4,
            "data_loader.batch_size": 2,
            "dataset_reader.max_instances": 6,
        }
        helpers.train(CONFIG, folder / precision, overrides)
    return norms[0]


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_accumulated_gradients_match_fp32(precision, tmp_path, monkeypatch):
    found, expected = (first_gradient(p, tmp_path, monkeypatch) for p in (precision, "fp32"))
    assert found == pytest.approx(expected, rel=0.1)
    assert found != expected


def test_a_mistyped_trainer_option_is_refused(cli, tmp_path):
    result = cli("train", helpers.ROOT / CONFIG, "-s", tmp_path, "-o", '{"trainer.epochs": 2}')
    assert "The trainer has no option epochs" in result.err


@pytest.mark.gpu
@pytest.mark.parametrize("precision", ["auto", "fp16", "fp32"])
@pytest.mark.parametrize("name", ["hotpot_bfr", "hotpot_dfgn", "wikihop_bfr", "wikihop_dfgn"])
def test_train_and_predict_on_a_gpu(name, precision, tmp_path):
    # Enough steps for fp16's scale to settle.
    overrides = {"trainer.precision": precision, "trainer.num_epochs": 10}
    archive = helpers.train(f"fixtures/{name}.jsonnet", tmp_path, overrides)
    assert json.loads((tmp_path / "metrics.json").read_text())["peak_gpu_0_memory_MB"] > 0
    # A gate leaves zero only if updates were really made.
    assert json.loads((tmp_path / "metrics.json").read_text())["training_reasoner_gate"] > 0
    data = DATA / f"{name.split('_')[0]}_dev.json"
    on_gpu, on_cpu = predict(archive, data, "--cuda-device", 0), predict(archive, data)
    assert_close(*([line["confidence"] for line in lines] for lines in (on_gpu, on_cpu)), 1e-3)


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_the_squad_stage_trains_in_half_precision(precision, shrink, squad_data, tmp_path):
    config = shrink(helpers.ROOT / "training_configs/squad.jsonnet")
    config |= {"train_data_path": str(squad_data), "validation_data_path": str(squad_data)}
    config["trainer"] |= {"precision": precision, "num_epochs": 1}
    (path := tmp_path / "squad.json").write_text(json.dumps(config))
    helpers.train(path, tmp_path / "run")
    assert 0 < json.loads((tmp_path / "run/metrics.json").read_text())["training_loss"] < 20
