"""The reader's speed and a run's memory, on a generated file as large as HotpotQA's training set.

The run reads and prepares every record, with the default selector and recogniser, and then trains
for a few steps. Each number of workers gets a process of its own.
"""

import argparse
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from allennlp.data import DataLoader, DatasetReader, Vocabulary
from allennlp.models import Model
from allennlp.training import Trainer, TrainerCallback
from more_itertools import consume

from benchmarks import common, generated

_SAMPLE = 1000


class _EnoughSteps(Exception):
    pass


@TrainerCallback.register("stop_after")
class _StopAfter(TrainerCallback):
    def __init__(self, serialization_dir: str, steps: int) -> None:
        super().__init__(serialization_dir)
        self._steps = steps

    def on_batch(self, *args: Any, **kwargs: Any) -> None:
        self._steps -= 1
        if self._steps <= 0:
            raise _EnoughSteps


def _cpu_seconds() -> float:
    both = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in both)


def _peak_megabytes(who: int = resource.RUSAGE_SELF) -> int:
    return resource.getrusage(who).ru_maxrss // 1024


def measure(data: Path, records: int, workers: int, steps: int, base: str) -> str:
    # `selected` runs the selector on training records too.
    addition = f"""{{
        dataset_reader+: {{ training_context: 'selected' }},
        data_loader+: {{ num_workers: {workers}, derive: null, hold_out: 0, weights: null }},
        trainer+: {{
            cuda_device: -1,
            checkpointer: null,
            callbacks: [{{ type: 'stop_after', steps: {steps} }}],
        }},
    }}"""
    config = common.config_of(base, addition, data.parent)
    reader = DatasetReader.from_params(config.pop("dataset_reader"))
    lines, costs, before = [f"{workers} workers"], [], _peak_megabytes()

    def timed(stage: str, count: int, work: Callable[[], Any]) -> Any:
        cpu, wall = _cpu_seconds(), time.perf_counter()
        result = work()
        costs.append((_cpu_seconds() - cpu) / count)
        rate = count / (time.perf_counter() - wall)
        lines.append(f"{stage}: {rate:.0f} questions/s, {1 / costs[-1]:.0f} per CPU second")
        return result

    source = {"reader": reader, "data_path": str(data)}
    loader = timed(
        "parsing", records, lambda: DataLoader.from_params(config["data_loader"], **source)
    )
    loader.start_training()
    timed("selection, tokens and entities", records, lambda: len(loader))
    sample = min(records, _SAMPLE)
    timed("graphs and labels, each epoch", sample, lambda: consume(loader.iter_instances(), sample))
    lines.append(f"all three: {1 / sum(costs):.0f} questions per CPU second")
    wall, own = time.perf_counter(), time.process_time()
    count = sum(
        len(batch["metadata"]) for batch in islice(loader, 4 * _SAMPLE // loader.batch_size)
    )
    lines.append(
        f"batches delivered: {count / (time.perf_counter() - wall):.0f} questions/s, "
        f"{count / (time.process_time() - own):.0f} per CPU second of the training process"
    )
    lines.append(f"memory for the data: {_peak_megabytes() - before} MB")
    if workers:
        shared = _peak_megabytes(resource.RUSAGE_CHILDREN)
        lines.append(f"a worker's peak, most of it shared with its parent: {shared} MB")

    model = Model.from_params(config.pop("model"), vocab=Vocabulary.empty())
    parts = {"model": model, "data_loader": loader, "serialization_dir": str(data.parent)}
    with suppress(_EnoughSteps):
        Trainer.from_params(config.pop("trainer"), **parts).train()
    return "\n  ".join([*lines, f"peak in training, with the model: {_peak_megabytes()} MB"])


def main() -> None:
    common.log_only_errors()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=90_000)
    parser.add_argument("--workers", type=int, nargs="+", default=[0, 2])
    parser.add_argument("--steps", type=int, default=10)
    parser.add_argument("--config", default="training_configs/hotpot_bfr_cpu.jsonnet")
    args = parser.parse_args()
    with TemporaryDirectory() as folder:
        data = common.write_records(Path(folder, "train.jsonl"), generated.records(args.records))
        print(f"{args.records} records, {data.stat().st_size / 2**20:.0f} MB")
        for workers in args.workers:
            with ProcessPoolExecutor(1, get_context("fork")) as process:
                task = data, args.records, workers, args.steps, args.config
                result = process.submit(measure, *task).result()
            print(result, flush=True)


if __name__ == "__main__":
    main()
