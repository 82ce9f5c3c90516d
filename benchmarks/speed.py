"""Questions per second from raw records: the plain pipeline, and an archive in fp32 and int8.

Loading is not timed. The plain pipeline runs untrained, which costs the same. An encoder's GFLOP/s
count only its linear layers, against the fastest large matrix product on this machine.
"""

import argparse
import time
import timeit
from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np
import onnx
import torch
from allennlp.data import Batch
from more_itertools import chunked, consume

from benchmarks import common
from benchmarks.plain_models import RANKER, Ranker, Reader
from mhqa_plugin.api import load
from mhqa_plugin.corpus.files import file_values
from mhqa_plugin.modules.onnx.int8 import runtime
from mhqa_plugin.records import parse_record

Records = list[dict[str, Any]]
System = Callable[[Records], Records]
# As many questions as `allennlp predict` sorts by length at once.
_BLOCK = 128


def plain_pipeline(ranker_name: str, reader_name: str) -> System:
    ranker, reader = Ranker(ranker_name).eval(), Reader(reader_name).eval()

    @torch.inference_mode()
    def predict(records: Records) -> Records:
        questions = (parse_record(record, read_labels=False) for record in records)
        return [reader.predict(question, ranker.best(question)) for question in questions]

    return predict


def race(systems: dict[str, System], records: Records) -> None:
    """The systems take turns, so that a change in the machine's load meets all alike."""
    seconds = dict.fromkeys(systems, 0.0)
    for system in systems.values():
        system(records[:2])
    for block in chunked(records, _BLOCK):
        for name, system in systems.items():
            began = time.perf_counter()
            system(block)
            seconds[name] += time.perf_counter() - began
    print(f"{len(records)} questions, {torch.get_num_threads()} threads")
    for name, spent in seconds.items():
        ratio = next(iter(seconds.values())) / spent
        print(f"{name}: {len(records) / spent:.2f} questions/s, {ratio:.2f} times the first")


def encoder_rate(predictor: Any, records: Records) -> tuple[float, float]:
    """Tokens for each question, and in each second."""
    encoder, reader = predictor._model.encoder, predictor.reader
    examples = reader.examples(reader.parse(records))
    texts = [
        Batch(list(map(reader.instance, part))).as_tensor_dict()["text"]
        for part in chunked(examples, 16)
    ]
    began = time.perf_counter()
    with torch.inference_mode():
        consume(map(encoder.window_states, texts))
    seconds, tokens = time.perf_counter() - began, sum(sum(t["window_lengths"]) for t in texts)
    return tokens / len(records), tokens / seconds


def _product(operator: str, left: np.ndarray, right: np.ndarray) -> Callable[[], Any]:
    """In ONNX Runtime, with `right` packed beforehand as a layer's weights are."""
    taken, given = ("float", "float") if left.dtype == np.float32 else ("uint8", "int32")
    model = onnx.parser.parse_model(
        '<ir_version: 9, opset_import: ["" : 17]>'
        f"product ({taken}[n, n] x) => ({given}[n, n] y) {{ y = {operator} (x, w) }}"
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(right, "w"))
    options = runtime().SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = runtime().InferenceSession(model.SerializeToString(), options)
    return lambda: session.run(None, {"x": left})


def peak_gigaflops(size: int = 2048) -> dict[str, float]:
    """torch has no fast 8-bit product without VNNI, and either library may lead in fp32."""
    floats = np.random.default_rng(0).random((size, size), np.float32)
    tensor, levels = torch.from_numpy(floats), (50 * floats).astype(np.int8)
    kernels = {
        "fp32": [lambda: tensor @ tensor, _product("MatMul", floats, floats)],
        "int8": [_product("MatMulInteger", levels.view(np.uint8), levels)],
    }
    seconds = {
        name: min(min(timeit.repeat(run, number=1, repeat=12)) for run in runs)
        for name, runs in kernels.items()
    }
    return {name: 2 * size**3 / spent / 1e9 for name, spent in seconds.items()}


def main() -> None:
    common.log_only_errors()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive")
    parser.add_argument("data")
    parser.add_argument("--records", type=int, default=3 * _BLOCK)
    parser.add_argument("--ranker", default=RANKER)
    parser.add_argument("--reader", help="by default, the archive's encoder")
    parser.add_argument(
        "--matrix", type=int, default=2048, help="the size that the peak is taken at"
    )
    args = parser.parse_args()
    ours = {
        "fp32, unpruned": load(args.archive, prune=False).predictor,
        "fp32": load(args.archive).predictor,
        "int8": load(args.archive, int8=True).predictor,
    }
    reader = args.reader or ours["fp32"].reader.tokenizer.model_name
    records = list(islice(file_values(args.data, args.data), args.records))
    systems = {name: predictor.predict_batch_json for name, predictor in ours.items()}
    race({"plain pipeline": plain_pipeline(args.ranker, reader), **systems}, records)
    layers = Reader(reader).pretrained.base_model.modules()
    per_token = 2 * sum(m.weight.numel() for m in layers if isinstance(m, torch.nn.Linear))
    peaks = peak_gigaflops(args.matrix)
    for name, predictor in ours.items():
        length, rate = encoder_rate(predictor, records[:_BLOCK])
        print(
            f"{name}: {length:.0f} tokens a question; the encoder alone runs at "
            f"{rate * per_token / 1e9:.0f} GFLOP/s, of a peak of {peaks[name[:4]]:.0f}"
        )


if __name__ == "__main__":
    main()
