"""Time and peak memory of a training step, as one WikiHop context grows to ten times its length."""

import argparse
import multiprocessing
import resource
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from allennlp.data import Batch, DatasetReader, Vocabulary
from allennlp.models import Model

from benchmarks import common
from mhqa_plugin.records import Question, read_questions

USUAL_DOCUMENTS = 14


def measure(config: str, addition: str, question: Question) -> str:
    with TemporaryDirectory() as folder:
        params = common.config_of(config, addition, Path(folder))
    reader = DatasetReader.from_params(params.pop("dataset_reader"))
    model = Model.from_params(params.pop("model"), vocab=Vocabulary.empty()).train()

    def step(question: Question) -> int:
        batch = Batch([reader.text_to_instance(question)]).as_tensor_dict()
        model(**batch)["loss"].backward()
        return batch["text"]["token_ids"].numel()

    step(replace(question, paragraphs=question.paragraphs[:1]))
    before, began = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    tokens = step(question)
    seconds, peak = time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    growth = (peak - before) / 1024
    return f"{tokens:6} tokens {seconds:6.1f} CPU s  +{growth:5.0f} MB, peak {peak / 1024:5.0f} MB"


def main() -> None:
    common.log_only_errors()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the first record's query meets this file's documents")
    parser.add_argument("--config", default="training_configs/wikihop_bfr_cpu.jsonnet")
    parser.add_argument("--add", default="{}", help="jsonnet, such as '{frozen:: false}'")
    parser.add_argument("--factors", type=int, nargs="+", default=[1, 5, 10])
    args = parser.parse_args()
    questions = list(islice(read_questions(args.data), 50))
    documents = [paragraph for question in questions for paragraph in question.paragraphs]
    for factor in args.factors:
        context = tuple(islice(cycle(documents), factor * USUAL_DOCUMENTS))
        # A process of its own, since peak memory never falls.
        with multiprocessing.get_context("fork").Pool(1) as pool:
            task = (args.config, args.add, replace(questions[0], paragraphs=context))
            print(f"{factor:2} x", pool.apply(measure, task), flush=True)


if __name__ == "__main__":
    main()
