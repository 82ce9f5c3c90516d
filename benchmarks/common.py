"""What the benchmarks share."""

import json
import logging
import os
from argparse import ArgumentParser
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from allennlp.commands.train import train_model
from allennlp.common import Params
from allennlp.common.plugins import import_plugins

from mhqa_plugin.api import load
from mhqa_plugin.records import Question
from mhqa_plugin.scoring import score_question
from mhqa_plugin.scoring.bootstrap import interval

ROOT = Path(__file__).parents[1]
import_plugins()


def log_only_errors() -> None:
    """For a command to call. Importing a benchmark leaves a program's logging as it is."""
    os.environ.setdefault("ALLENNLP_LOG_LEVEL", "ERROR")
    logging.getLogger().setLevel(logging.ERROR)


def model_parser(description: str | None) -> ArgumentParser:
    """For a benchmark that runs one model on the first records of one file."""
    log_only_errors()
    parser = ArgumentParser(description=description)
    parser.add_argument("archive")
    parser.add_argument("data")
    parser.add_argument("--records", type=int)
    return parser


def config_of(base: str, addition: str, folder: Path) -> Params:
    """A shipped config plus a jsonnet object."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "benchmark.jsonnet"
    path.write_text(f"(import {json.dumps(str(ROOT / base))}) + {addition}")
    return Params.from_file(path)


def train(config: Params, data: Path, folder: Path) -> Path:
    """Train without validation, so that the questions to be scored choose nothing."""
    config["train_data_path"], config["validation_data_path"] = str(data), None
    config["trainer"]["checkpointer"] = None
    train_model(config, folder, force=True)
    return folder


def scores_of(run: Path, questions: list[Question], metric: str) -> list[float]:
    predictions = load(run).predictor.predict_questions([q.unlabelled() for q in questions])
    return [score_question(p, q)[metric] for p, q in zip(predictions, questions, strict=True)]


def write_records(path: Path, records: Iterable[Any]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as stream:
        stream.writelines(json.dumps(record) + "\n" for record in records)
    return path


def with_interval(values: list[float]) -> str:
    low, high = interval(values)
    return f"{100 * sum(values) / len(values):.1f} ({100 * low:.1f} to {100 * high:.1f})"


def print_table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    for row in (head, ["---"] * len(head), *rows):
        print("|", " | ".join(row), "|")
    print(flush=True)
