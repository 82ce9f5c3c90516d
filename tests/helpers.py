import contextlib
import functools
import io
import json
import logging
import sys
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import torch
import transformers
from _jsonnet import evaluate_snippet
from allennlp.common import Params
from allennlp.data import Batch, DatasetReader, Vocabulary
from allennlp.models import Model

from mhqa_plugin.__main__ import run
from mhqa_plugin.records import parse_record, read_questions

ROOT = Path(__file__).parents[1]
DATA = ROOT / "fixtures" / "data"
TINY = str(ROOT / "fixtures" / "tiny_encoder")
REASONERS = ["bfr", "dfgn", "gat", "none"]


class Result(NamedTuple):
    code: int
    out: str
    err: str


def cli(*args, stdin=b""):
    """Runs the `allennlp` command in this process, which saves ten seconds of imports."""
    out, err, code = io.StringIO(), io.StringIO(), 0
    root = logging.getLogger()
    with (
        mock.patch.object(sys, "argv", ["allennlp", *map(str, args)]),
        mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin)))),
        mock.patch.object(sys, "excepthook", sys.excepthook),
        mock.patch.object(root, "handlers", [logging.StreamHandler(err)]),
        mock.patch("signal.signal"),
        mock.patch("gc.freeze"),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            run()
        except SystemExit as stop:
            code = stop.code
        finally:
            root.setLevel(logging.WARNING)
    return Result(code, out.getvalue(), err.getvalue())


def succeed(*args, **kwargs):
    result = cli(*args, **kwargs)
    assert result.code == 0, result.err
    return result


def train(config, folder, overrides=None):
    succeed("train", ROOT / config, "-s", folder, "-o", json.dumps(overrides or {}))
    return folder / "model.tar.gz"


def take_a_step(config, folder):
    """Trains and validates a config, given as a dict, on two records. Makes no archive."""
    config["dataset_reader"]["max_instances"] = 2
    config["validation_data_path"] = config["train_data_path"]
    path = write_lines(folder.with_suffix(".json"), [config])
    with mock.patch("allennlp.commands.train.archive_model"):
        result = succeed("train", path, "-s", folder)
    assert 0 < json.loads((folder / "metrics.json").read_text())["training_loss"] < 100
    return result


def predict(archive, *args, **kwargs):
    return [json.loads(x) for x in succeed("predict", archive, *args, **kwargs).out.splitlines()]


def derived_config(folder, base, addition):
    """A jsonnet file that adds to a shipped one. ROOT stands for the checkout."""
    path = folder / "derived.jsonnet"
    path.write_text(f"(import 'ROOT/{base}') + {addition}".replace("ROOT", str(ROOT)))
    return path


@functools.cache
def _evaluated(source, folder):
    return evaluate_snippet(str(folder / "config.jsonnet"), source)


def _params(config):
    """Tests derive the same configs again and again, and those import by absolute paths."""
    path = ROOT / config
    return Params(
        json.loads(_evaluated(path.read_text(), path.parent if ROOT in path.parents else ROOT))
    )


def build(config, seed=0):
    """The reader and the untrained model of a config, which is a path or a dict."""
    params = Params(config) if isinstance(config, dict) else _params(config)
    torch.manual_seed(seed)
    reader = DatasetReader.from_params(params.pop("dataset_reader"))
    return reader, Model.from_params(params.pop("model"), vocab=Vocabulary.empty())


def scramble(module, seed=0):
    """Opens the gates and wakes the silent scorers, so that every layer has an effect."""
    torch.manual_seed(seed)
    with torch.no_grad():
        for parameter in module.parameters():
            if not parameter.any():
                parameter.normal_(std=0.3)
    return module.eval()


def batch_of(reader, questions):
    return Batch([reader.text_to_instance(question) for question in questions]).as_tensor_dict()


def reading_of(reader, record):
    instance = reader.text_to_instance(parse_record(record, reader.dataset))
    return instance["metadata"].metadata, instance


def sample(name="hotpot_dev.json"):
    return list(read_questions(DATA / name))


def records(name="hotpot_dev.json"):
    return json.loads((DATA / name).read_text(encoding="utf-8"))


def write_lines(path, values):
    lines = (value if isinstance(value, str) else json.dumps(value) for value in values)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def record(**changes):
    return {
        "_id": "r1",
        "question": "Which river flows through the city where Mozart was born?",
        "answer": "Salzach",
        "supporting_facts": [["Mozart", 1], ["Salzburg", 1]],
        "context": [
            ["Mozart", ["Mozart was a composer.", " He was born in Salzburg in 1756."]],
            ["Vienna", ["Vienna is a capital.", " It lies on the Danube."]],
            ["Salzburg", ["Salzburg is a city in Austria.", " The Salzach flows through it."]],
        ],
    } | changes


def assert_close(a, b, tolerance=1e-4):
    """Nested predictions agree: numbers to the tolerance, all else exactly."""
    if isinstance(a, dict):
        assert a.keys() == b.keys()
        for key in a:
            assert_close(a[key], b[key], tolerance)
    elif isinstance(a, list):
        assert len(a) == len(b)
        for x, y in zip(a, b, strict=True):
            assert_close(x, y, tolerance)
    elif isinstance(a, float):
        assert abs(a - b) <= tolerance
    else:
        assert a == b


def save_checkpoint(folder, family, answers):
    tokenizer = transformers.AutoTokenizer.from_pretrained(TINY)
    if family == "bert":
        texts = [paragraph.text for question in sample() for paragraph in question.paragraphs]
        tokenizer = transformers.BertTokenizer().train_new_from_iterator(texts, 800)
    sizes = {"hidden_size": 32, "intermediate_size": 48, "max_position_embeddings": 530}
    special = {f"{n}_token_id": getattr(tokenizer, f"{n}_token_id") for n in ("pad", "cls", "sep")}
    special |= {"bos_token_id": tokenizer.cls_token_id, "eos_token_id": tokenizer.sep_token_id}
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=len(tokenizer),
        num_hidden_layers=2,
        num_attention_heads=2,
        **sizes,
        **special,
        **({"attention_window": 16} if family == "longformer" else {}),
    )
    torch.manual_seed(0)
    kind = transformers.AutoModelForQuestionAnswering if answers else transformers.AutoModel
    # In half precision, as many checkpoints are.
    kind.from_config(config).half().save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def with_no_break_spaces(value):
    if isinstance(value, dict):
        return {key: with_no_break_spaces(item) for key, item in value.items()}
    if isinstance(value, list):
        return [with_no_break_spaces(item) for item in value]
    return value.replace(" ", "\u00a0") if isinstance(value, str) else value
