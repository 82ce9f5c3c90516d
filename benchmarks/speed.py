"""Questions per second from raw records: the plain pipeline, and an archive in fp32 and int8.

Loading is not timed. The plain pipeline runs untrained, which costs the same.
"""

import argparse
import time
from collections.abc import Callable
from itertools import islice
from typing import Any

import torch
from more_itertools import chunked

from benchmarks import common
from benchmarks.plain_models import RANKER, Ranker, Reader
from mhqa_plugin.api import load
from mhqa_plugin.corpus import parse_record
from mhqa_plugin.corpus.files import file_values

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


def main() -> None:
    common.log_only_errors()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive")
    parser.add_argument("data")
    parser.add_argument("--records", type=int, default=3 * _BLOCK)
    parser.add_argument("--ranker", default=RANKER)
    parser.add_argument("--reader", help="by default, the archive's encoder")
    args = parser.parse_args()
    exact, int8 = load(args.archive).predictor, load(args.archive, int8=True).predictor
    systems = {
        "plain pipeline": plain_pipeline(
            args.ranker, args.reader or exact.reader.tokenizer.model_name
        ),
        "fp32": exact.predict_batch_json,
        "int8": int8.predict_batch_json,
    }
    race(systems, list(islice(file_values(args.data, args.data), args.records)))


if __name__ == "__main__":
    main()
