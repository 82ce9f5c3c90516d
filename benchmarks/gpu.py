"""Speed and memory on a GPU: of training by reasoner, precision and checkpointing; of prediction.

It downloads nothing: the encoder has RoBERTa's shape and random weights, and the records are
generated. Without a GPU it stops, unless `--cpu` asks for a check of the benchmark itself.
"""

import argparse
import gc
import json
import time
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from allennlp.common import Params
from allennlp.data import DatasetReader, Vocabulary
from allennlp.models import Model
from more_itertools import consume, ilen

from benchmarks import common, generated
from benchmarks.steps import TimedTraining
from mhqa_plugin.predictors import QuestionPredictor

# Layers, width, attention heads and vocabulary.
SHAPES = {"tiny": (1, 32, 2, 2000), "base": (12, 768, 12, 50265), "large": (24, 1024, 16, 50265)}
_WARM_UP_STEPS = 3


def config_of(
    reasoner: str, precision: str, checkpointing: bool, data: Path, args: argparse.Namespace
) -> Params:
    layers, width, heads, vocabulary = SHAPES[args.size]
    shape = {
        "num_hidden_layers": layers,
        "hidden_size": width,
        "intermediate_size": 4 * width,
        "num_attention_heads": heads,
        "vocab_size": vocabulary,
    }
    is_chain = reasoner == "multi_hop"
    addition = f"""{{
        reasoner:: '{"bfr" if is_chain else reasoner}',
        batch_size:: {args.batch_size},
        model+: {{ encoder+: {{
            config_overrides: {json.dumps(shape)},
            gradient_checkpointing: {json.dumps(checkpointing)},
        }} }},
        trainer+: {{ precision: '{precision}', cuda_device: {-1 if args.cpu else 0} }},
    }}"""
    return common.config_of(
        f"fixtures/{reasoner if is_chain else 'hotpot_bfr'}.jsonnet", addition, data.parent
    )


def predictions(data: Path, args: argparse.Namespace) -> Iterator[str]:
    """From the file to its lines, as `allennlp predict` does it."""
    config = config_of(args.reasoners[0], "fp32", False, data, args)
    reader = DatasetReader.from_params(config.pop("dataset_reader"))
    model = Model.from_params(config.pop("model"), vocab=Vocabulary.empty())
    predictor = QuestionPredictor(model.to("cpu" if args.cpu else "cuda"), reader)
    for bf16, workers in product((False, True), (0, predictor.workers or 1)):
        predictor.bf16, predictor.workers = bf16, workers
        consume(predictor.predict_entries(islice(predictor.reader.entries(data), 8)))
        began = time.perf_counter()
        rate = ilen(predictor.predict_entries(predictor.reader.entries(data))) / (
            time.perf_counter() - began
        )
        yield f"prediction, {'bf16' if bf16 else 'fp32'}, {workers} workers: {rate:.1f} questions/s"


def measure(
    reasoner: str, precision: str, checkpointing: bool, data: Path, args: argparse.Namespace
) -> str:
    config = config_of(reasoner, precision, checkpointing, data, args)
    run = TimedTraining(config, str(data), str(data.parent))
    steps = [run.step() for _ in range(_WARM_UP_STEPS + args.steps)][_WARM_UP_STEPS:]
    seconds, in_encoder, tokens, waiting = map(sum, zip(*steps, strict=True))
    memory = "" if args.cpu else f", peak {torch.cuda.max_memory_allocated() / 2**30:.1f} GB"
    questions, outside = args.steps * args.batch_size, 1 - in_encoder / seconds
    return (
        f"{questions / seconds:.1f} questions/s of {tokens / questions:.0f} tokens, "
        f"{tokens / seconds:.0f} tokens/s, {outside:.0%} outside the encoder, "
        f"{waiting / seconds:.0%} waiting for batches{memory}"
    )


def main() -> None:
    common.log_only_errors()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=SHAPES, default="base")
    parser.add_argument(
        "--reasoners",
        nargs="+",
        default=["bfr", "gat", "dfgn", "multi_hop"],
        help="`multi_hop` is that model, with `bfr`",
    )
    parser.add_argument("--precisions", nargs="+", default=["fp32", "bf16", "fp16"])
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--questions", type=int, default=2000, help="how many to predict")
    parser.add_argument("--cpu", action="store_true")
    args = parser.parse_args()
    if not (args.cpu or torch.cuda.is_available()):
        parser.error("there is no GPU. `--cpu --size tiny` checks the benchmark without one.")
    print("CPU" if args.cpu else torch.cuda.get_device_name(), "with torch", torch.__version__)
    with TemporaryDirectory() as folder:
        records = generated.records(args.batch_size * (_WARM_UP_STEPS + args.steps))
        data = common.write_records(Path(folder, "train.jsonl"), records)
        for setting in product(args.reasoners, args.precisions, (False, True)):
            gc.collect()
            if not args.cpu:
                torch.cuda.reset_peak_memory_stats()
            try:
                result = measure(*setting, data, args)
            except torch.OutOfMemoryError:
                result = "out of memory"
            reasoner, precision, checkpointing = setting
            print(
                f"{reasoner}, {precision}{', checkpointing' * checkpointing}: {result}", flush=True
            )
        for result in predictions(
            common.write_records(data, generated.records(args.questions)), args
        ):
            print(result, flush=True)


if __name__ == "__main__":
    main()
