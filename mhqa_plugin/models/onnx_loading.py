"""Loads a model for prediction on a CPU, with its encoder converted to ONNX, once."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from allennlp.common import Lazy, Params
from allennlp.common.params import remove_keys_from_params
from allennlp.data import Vocabulary
from allennlp.models import Model
from safetensors.torch import load_file, save

from mhqa_plugin.modules import Encoder
from mhqa_plugin.modules.onnx import conversion
from mhqa_plugin.modules.onnx.encoder import OnnxEncoder, Shape
from mhqa_plugin.storage import bundle, cache
from mhqa_plugin.storage.checksums import sha256_of_code, sha256_of_files, sha256_of_json
from mhqa_plugin.storage.loading import Files
from mhqa_plugin.storage.weights import PIN_FILE

_OWN_WEIGHTS = "own.safetensors"


def _key(params: Params, files: Files, is_int8: bool) -> str:
    of_encoder = files.folder.glob(f"{bundle.FOLDER}/encoder-*/*")
    content = sha256_of_files([files.weights, files.weights.with_name(PIN_FILE), *of_encoder])
    build = {key: value for key, value in params.as_dict(quiet=True).items() if key != "decoder"}
    return sha256_of_json([content, build, is_int8, sha256_of_code()])[:24]


def _write(model: Any, is_int8: bool, folder: Path) -> None:
    encoder = model.encoder
    markers = None if encoder.markers is None else encoder.markers.detach().numpy()
    conversion.convert(encoder.transformer, markers, is_int8, folder)
    sizes = encoder.output_dim, encoder.transformer.config.vocab_size, encoder.max_length
    shape = Shape(encoder.model_name, *sizes, encoder.scores_spans, is_int8)
    (folder / cache.SHAPE).write_text(json.dumps(shape))
    own = {k: v.contiguous() for k, v in model.state_dict().items() if not k.startswith("encoder.")}
    (folder / _OWN_WEIGHTS).write_bytes(save(own))


def _read(params: Params, serialization_dir: Path, folder: Path) -> Model:
    params = params.duplicate()
    del params["encoder"]
    params.pop("start_from", None)
    remove_keys_from_params(params)
    encoder = OnnxEncoder(folder, Shape(*json.loads((folder / cache.SHAPE).read_bytes())))
    annotations = Model.by_name(params["type"]).__init__.__annotations__
    given = encoder if annotations["encoder"] is Encoder else Lazy(lambda **_: encoder)
    model = Model.from_params(
        params, vocab=Vocabulary.empty(), serialization_dir=str(serialization_dir), encoder=given
    )
    model.load_state_dict(load_file(folder / _OWN_WEIGHTS))
    return model


def load_onnx(params: Params, files: Files, is_int8: bool, load: Callable[[], Any]) -> Model:
    """`load` gives the model in torch. That is returned as it is if it cannot be converted."""
    entry = cache.onnx_entry(_key(params, files, is_int8))
    if cache.has_onnx(entry):
        return _read(params, files.folder, entry)
    model = load()
    if type(model.encoder) is not Encoder or not conversion.can_convert(
        model.encoder.transformer.config
    ):
        return model
    with cache.storing_onnx(entry, partial(_write, model, is_int8)) as written:
        del model
        return _read(params, files.folder, written)
