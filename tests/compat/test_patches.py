import io
import json
import subprocess
import sys
import tarfile
import warnings
from importlib import metadata

import pytest
import torch
from allennlp.common import FromParams, Params, cached_transformers
from allennlp.common.plugins import import_plugins
from allennlp.data import DatasetReader
from allennlp.models import load_archive
from allennlp.training.optimizers import Optimizer

from mhqa_plugin.compat import refuse_separate_allennlp
from mhqa_plugin.errors import InputError
from mhqa_plugin.selection import AllSelector, ParagraphSelector
from tests.helpers import ROOT, TINY


def test_an_absent_library_is_named_at_first_use():
    from allennlp.modules.vision import grid_embedder

    with pytest.raises(ImportError, match=r"needs torchvision\.no_such_function"):
        grid_embedder.torchvision.no_such_function()


def test_stand_ins_stay_inside_allennlp():
    import huggingface_hub
    import transformers
    from allennlp.common.push_to_hf import HfFolder

    assert not hasattr(transformers, "AdamW")
    assert not hasattr(huggingface_hub, "HfFolder")
    with pytest.raises(ImportError, match="HfFolder"):
        HfFolder.get_token()


def test_plugins_are_scanned_once_and_a_new_local_one_is_still_found(tmp_path, monkeypatch):
    (tmp_path / "late_plugin.py").write_text("")
    (tmp_path / ".allennlp_plugins").write_text("late_plugin")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("pkgutil.walk_packages", None)
    import_plugins()
    assert sys.modules.pop("late_plugin")


def test_huggingface_adamw_takes_a_step():
    weight = torch.nn.Parameter(torch.ones(1))
    params = Params({"type": "huggingface_adamw", "lr": 0.1})
    optimizer = Optimizer.from_params(params, model_parameters=[("w", weight)])
    weight.sum().backward()
    optimizer.step()
    assert weight.item() == pytest.approx(0.9)


def test_union_syntax_is_constructed_from_a_config():
    class Holder(FromParams):
        def __init__(self, selector: ParagraphSelector | None = None):
            self.selector = selector

    assert isinstance(Holder.from_params(Params({"selector": "all"})).selector, AllSelector)


def test_the_trainers_autocast_does_not_warn():
    from allennlp.training import gradient_descent_trainer

    with (
        warnings.catch_warnings(record=True) as caught,
        gradient_descent_trainer.amp.autocast(False),
    ):
        pass
    assert caught == []


def test_an_archive_cannot_write_outside_its_folder(tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "scratch"))
    with tarfile.open(tmp_path / "bad.tar.gz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("../escaped"), io.BytesIO())
    with pytest.raises(InputError, match="outside the destination"):
        load_archive(tmp_path / "bad.tar.gz")
    assert list((tmp_path / "scratch").iterdir()) == []


def test_a_separate_allennlp_is_refused(monkeypatch):
    monkeypatch.setattr(metadata, "version", lambda name: "2.10.1")
    with pytest.raises(ImportError, match="pip uninstall allennlp"):
        refuse_separate_allennlp()


def test_cached_transformers_are_float32_and_never_the_random_ones(checkpoint):
    name = checkpoint("roberta")
    cached_transformers._clear_caches()
    random = cached_transformers.get(name, False, load_weights=False)
    trained = cached_transformers.get(name, False)
    assert trained.dtype == torch.float32
    assert not torch.equal(*(m.get_input_embeddings().weight for m in (random, trained)))


def test_a_squad_archive_without_its_head_is_refused(checkpoint, tmp_path):
    from allennlp.data import Vocabulary
    from allennlp.models import Model

    config = {"model": {"type": "transformer_qa", "transformer_model_name": checkpoint("roberta")}}
    model = Model.from_params(Params(dict(config["model"])), vocab=Vocabulary.empty())
    model.vocab.save_to_files(tmp_path / "vocabulary")
    headless = {key: value for key, value in model.state_dict().items() if "_linear" not in key}
    torch.save(headless, tmp_path / "best.th")
    with pytest.raises(RuntimeError, match="_linear_layer"):
        Model.load(Params(config), tmp_path)


def test_squad_answers_are_cut_by_offsets(tmp_path):
    context = "The prize went to José, of Oslo."
    asked = {"id": "1", "question": "Who?", "answers": [{"text": "José", "answer_start": 18}]}
    path = tmp_path / "squad.json"
    path.write_text(json.dumps({"data": [{"paragraphs": [{"context": context, "qas": [asked]}]}]}))
    (instance,) = DatasetReader.by_name("transformer_squad")(TINY).read(str(path))
    tokens, span = instance["question_with_context"].tokens, instance["answer_span"]
    first, last = tokens[span.span_start], tokens[span.span_end]
    assert context[first.idx : last.idx + len(last.text)] == "José"


def test_the_plugin_is_found_in_any_folder_with_no_noise(tmp_path):
    command = [sys.executable, "-m", "allennlp", "mhqa", "init", "here"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert all(" - INFO - " in line for line in done.stderr.splitlines())
    assert (tmp_path / "here/fixtures/hotpot_bfr.jsonnet").exists()


def test_records_and_scores_import_without_torch():
    code = "import sys, mhqa_plugin.corpus, mhqa_plugin.scoring; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_packages_import_only_from_those_above_them():
    code = "from importlinter.cli import lint_imports as lint; exit(lint(no_cache=True))"
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)
