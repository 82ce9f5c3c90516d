"""Trains over a frozen encoder's stored states, and keeps each run's score for every question.

A run is kept under its config, its data and the code, so a command can be resumed, or split over
processes by `--seeds`.
"""

import inspect
import json
import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import torch
from allennlp.commands.train import TrainModel
from allennlp.common import Params
from allennlp.common.util import prepare_environment
from allennlp.data import Batch, DatasetReader
from more_itertools import chunked

from benchmarks import common, memoised
from mhqa_plugin.dataset_readers.base import Example
from mhqa_plugin.records import Question, read_questions
from mhqa_plugin.scoring import score_question
from mhqa_plugin.scoring.bootstrap import interval
from mhqa_plugin.storage.atomic import draft_of
from mhqa_plugin.storage.checksums import sha256_of_code, sha256_of_files, sha256_of_json

METRICS = ("f1", "sp_f1", "joint_f1")
# The HotpotQA dev records that we report on. Settings are chosen on those between.
DEV_PARTS = {"dev-500": slice(500), "dev 901-1,340": slice(900, 1340)}


class Runs(NamedTuple):
    """One system's, with each seed."""

    # NaN where a question lacks the labels. Shape: (num_seeds, num_questions, len(METRICS))
    scores: np.ndarray
    # The layers that a breadth-first pass takes. Shape: (num_questions,)
    depths: np.ndarray
    cpu_seconds: float
    # Those that train.
    num_weights: int

    def of(self, metric: str, part: Any = slice(None)) -> np.ndarray:
        """In percent. Shape: (num_seeds, num_questions)"""
        return 100 * self.scores[:, part, METRICS.index(metric)]

    def minus(self, other: "Runs", metric: str, part: Any = slice(None)) -> str:
        """The difference of the seeds' means, with its paired interval over the questions."""
        gains = self.of(metric, part).mean(0) - other.of(metric, part).mean(0)
        low, high = interval(gains.tolist())
        return f"{gains.mean():+z.1f} ({low:z.1f} to {high:z.1f})".replace("-", "\N{MINUS SIGN}")


def parser_of(description: str | None, work: str, epochs: int = 2) -> ArgumentParser:
    common.log_only_errors()
    parser = ArgumentParser(description=description)
    parser.add_argument("train", type=Path)
    parser.add_argument("dev", type=Path)
    parser.add_argument("--seeds", nargs="+", type=int, default=[13, 14, 15])
    parser.add_argument("--epochs", type=int, default=epochs)
    parser.add_argument("--precision", choices=memoised.PRECISIONS, default="float32")
    parser.add_argument("--work", type=Path, default=Path("runs", work))
    return parser


def reported_parts(path: Path) -> dict[str, list[Question]]:
    """Those of `DEV_PARTS` that the file has."""
    questions = list(islice(read_questions(path), max(part.stop for part in DEV_PARTS.values())))
    return {name: questions[part] for name, part in DEV_PARTS.items() if questions[part]}


def places_of(parts: Mapping[str, Sequence[Question]]) -> dict[str, np.ndarray]:
    """Where each part lies, once they are joined."""
    ends = np.cumsum([len(questions) for questions in parts.values()])
    return dict(zip(parts, np.split(np.arange(ends[-1]), ends[:-1]), strict=True))


def _code_of(package: str) -> str:
    path = Path(inspect.getfile(sys.modules[package]))
    return sha256_of_files(path.parent.rglob("*.py") if path.stem == "__init__" else [path])


@dataclass
class Study:
    """Systems that train on the same files, and answer the same questions."""

    args: Namespace
    train: Mapping[str, Path]
    questions: list[Question]
    _examples: dict[str, list[Example]] = field(default_factory=dict)

    def runs(self, base: str, addition: str, packages: Sequence[str] = ()) -> Runs:
        """Of a shipped config plus a jsonnet object, which may use the code of `packages`."""
        found = [self._kept(self._config(base, addition, s), packages) for s in self.args.seeds]
        return Runs(
            np.array([run["scores"] for run in found]),
            np.array(found[0]["depths"]),
            sum(run["cpu_seconds"] for run in found),
            found[0]["num_weights"],
        )

    def _config(self, base: str, addition: str, seed: int) -> Params:
        settings = f"{{ frozen:: true, seed:: {seed}, epochs:: {self.args.epochs} }}"
        with TemporaryDirectory() as folder:
            config = common.config_of(base, f"{addition} + {settings}", Path(folder))
        config["train_data_path"] = {name: str(path) for name, path in self.train.items()}
        config["validation_data_path"] = None
        config["trainer"].update(checkpointer=None, callbacks=[], cuda_device=-1)
        config["model"]["path_rule"] = "attention"  # No path is read, and this one is free.
        states = {"cache": str(self.args.work / "states"), "precision": self.args.precision}
        config["model"]["encoder"].update(type="memoised", **states)
        examples = self.args.work / "examples" / _preparation_of(config)
        config["data_loader"].update(type="memoised", examples=str(examples))
        del config["include_in_archive"], config["evaluation"]
        return config

    def _kept(self, config: Params, packages: Sequence[str]) -> dict[str, Any]:
        data = sha256_of_files(self.train.values()), repr(self.questions)
        code = sha256_of_code(), *map(_code_of, packages)
        key = sha256_of_json([config.as_dict(quiet=True), data, code])
        path = self.args.work / f"{key[:16]}.json"
        if not path.exists():
            run = self._run(config)
            with draft_of(path) as draft:
                draft.write_text(json.dumps(run))
        return json.loads(path.read_bytes())

    def trained(self, base: str, addition: str) -> tuple[Any, Any]:
        """The model of the first seed, and its reader."""
        return _trained(self._config(base, addition, self.args.seeds[0]))

    def _run(self, config: Params) -> dict[str, Any]:
        started, preparation = time.process_time(), _preparation_of(config)
        model, reader = _trained(config)
        if preparation not in self._examples:
            self._examples[preparation] = reader.examples([q.unlabelled() for q in self.questions])
        examples, scores, depths = self._examples[preparation], {}, {}
        for places in chunked(
            sorted(range(len(examples)), key=lambda p: examples[p].num_tokens), 8
        ):
            batch = Batch([reader.instance(examples[place]) for place in places]).as_tensor_dict()
            with torch.inference_mode():
                drafts = model(**batch)["predictions"]
            for place, draft, reading in zip(places, drafts, batch["metadata"], strict=True):
                row = score_question(draft, self.questions[place])
                scores[place] = [row.get(metric, np.nan) for metric in METRICS]
                depths[place] = reading.graph.depth
        return {
            "scores": [scores[place] for place in range(len(examples))],
            "depths": [depths[place] for place in range(len(examples))],
            "cpu_seconds": time.process_time() - started,
            "num_weights": sum(p.numel() for p in model.parameters() if p.requires_grad),
        }


def _trained(config: Params) -> tuple[Any, Any]:
    """Makes no archive, which would take longer than the training."""
    reader = DatasetReader.from_params(config["dataset_reader"].duplicate())
    prepare_environment(config)
    with TemporaryDirectory() as folder:
        run = TrainModel.from_params(config, serialization_dir=folder, local_rank=0)
        run.run()
    run.model.abstain_below(0)
    return run.model.eval(), reader


def _preparation_of(config: Params) -> str:
    """Systems that differ only in their graph or their model have the same examples."""
    reader = config["dataset_reader"].as_dict(quiet=True)
    return sha256_of_json({**reader, "graph": None})[:16]
