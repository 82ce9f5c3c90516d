"""The `multi_hop` model's reasoners over a frozen encoder, with a rewired control.

A system is a name, or a jsonnet file with an object to add to `multi_hop_cpu`. Finished runs are
kept in `--work`, by their config, data and code, so the command can be resumed, or split over
processes by `--seeds`. The intervals are over questions, of the seeds' mean.
"""

import argparse
import inspect
import json
import sys
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from allennlp.commands.train import TrainModel
from allennlp.common import Params
from allennlp.common.util import import_module_and_submodules, prepare_environment
from allennlp.data import DatasetReader

from benchmarks import common, memoised  # noqa: F401
from mhqa_plugin.predictors import QuestionPredictor
from mhqa_plugin.records import Question, read_questions
from mhqa_plugin.scoring import score_question
from mhqa_plugin.storage.checksums import sha256_of_code, sha256_of_files, sha256_of_json

BASE = """{
    frozen:: true,
    batch_size:: 8,
    selector:: { type: 'beam', num_paragraphs: 4 },
    data_loader+: { derive: null, hold_out: 0 },
}"""
PAIR = "{ selector+:: { num_paragraphs: 2 } }"
ALONE = "{ dataset_reader+: { chain_together: false } }"
SYSTEMS = {
    "none": "{ reasoner:: 'none' }",
    "bfr": "{}",
    "rewired": "{ dataset_reader+: { graph+: { rewire: true } } }",
    "outward": "{ model+: { reasoner+: { return_pass: false } } }",
    "gat": "{ reasoner:: 'gat', model+: { reasoner+: { num_layers: 3 } } }",
    "dfgn": "{ reasoner:: 'dfgn' }",
    "paper": "{ dataset_reader+: { graph: {} }, model+: { reasoner: { type: 'bfr' } } }",
    "cues": "{ cues:: true, dataset_reader+: {option_cues: true}, model+: {option_cues: true} }",
    "pair": PAIR,
    "pair_none": PAIR + " + { reasoner:: 'none' }",
    "alone": ALONE,
    "alone_none": ALONE + " + { reasoner:: 'none' }",
}
METRICS = ("f1", "sp_f1", "joint_f1")


def train_and_score(config: Params, questions: list[Question]) -> list[list[float]]:
    """Makes no archive, which would take longer than the training."""
    reader = DatasetReader.from_params(config["dataset_reader"].duplicate())
    prepare_environment(config)
    with TemporaryDirectory() as folder:
        run = TrainModel.from_params(config, serialization_dir=folder, local_rank=0)
        run.run()
    run.model.abstain_below(0)
    predictor = QuestionPredictor(run.model, reader)
    predictions = predictor.predict_questions([question.unlabelled() for question in questions])
    scores = map(score_question, predictions, questions)
    return [[row.get(metric, np.nan) for metric in METRICS] for row in scores]


def _code_of(package: str) -> str:
    path = Path(inspect.getfile(sys.modules[package]))
    return sha256_of_files(path.parent.rglob("*.py") if path.stem == "__init__" else [path])


def _system(name: str) -> str:
    if name not in SYSTEMS and not Path(name).is_file():
        raise argparse.ArgumentTypeError(f"{name} is no file, nor one of {', '.join(SYSTEMS)}")
    return name


def scores_of(system: str, seed: int, args: argparse.Namespace) -> list[list[float]]:
    settings = f"{{ seed:: {seed}, epochs:: {args.epochs} }}"
    with TemporaryDirectory() as folder:
        own = SYSTEMS.get(system) or f"(import {json.dumps(str(Path(system).resolve()))})"
        addition = f"{BASE} + {own} + {settings}"
        config = common.config_of("training_configs/multi_hop_cpu.jsonnet", addition, Path(folder))
    config["train_data_path"], config["validation_data_path"] = str(args.train), None
    config["trainer"]["checkpointer"], config["trainer"]["callbacks"] = None, []
    config["trainer"]["cuda_device"] = -1
    states = str(args.work / "states")
    config["model"]["encoder"].update(type="memoised", cache=states, precision=args.precision)
    del config["include_in_archive"], config["evaluation"]
    data = [sha256_of_files([args.train]), sha256_of_files([args.dev]), args.records]
    code = [sha256_of_code(), *([] if system in SYSTEMS else map(_code_of, args.include_package))]
    key = sha256_of_json([config.as_dict(quiet=True), data, code])
    path = args.work / f"{Path(system).stem}-{seed}-{key[:12]}.json"
    if not path.exists():
        questions = list(islice(read_questions(args.dev), args.records))
        path.write_text(json.dumps(train_and_score(config, questions)))
    return json.loads(path.read_bytes())


def main() -> None:
    common.log_only_errors()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("dev", type=Path)
    parser.add_argument("--records", type=int, help="use only the first dev records")
    parser.add_argument("--systems", nargs="+", type=_system, default=list(SYSTEMS))
    parser.add_argument("--include-package", action="append", default=[])
    parser.add_argument("--seeds", nargs="+", type=int, default=[13, 14, 15])
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--precision", choices=["float32", "bfloat16"], default="float32")
    parser.add_argument("--work", type=Path, default=Path("runs/frozen"))
    args = parser.parse_args()
    for package in args.include_package:
        import_module_and_submodules(package)
    # Shape of each: (num_seeds, num_questions, num_metrics)
    scores = {
        system: np.array([scores_of(system, seed, args) for seed in args.seeds])
        for system in args.systems
    }
    # 2WikiMultihopQA and MuSiQue have no joint figure, and are compared by answer F1.
    column = 0 if any(np.isnan(values).any() for values in scores.values()) else -1
    joint = {system: values[..., column].mean(0) for system, values in scores.items()}
    for system, values in scores.items():
        means = zip(METRICS, 100 * values.mean((0, 1)), strict=True)
        print(f"{system}: " + ", ".join(f"{name} {mean:.1f}" for name, mean in means if mean >= 0))
        print(f"  {METRICS[column]} by seed:", *(100 * values[..., column].mean(1)).round(1))
        for other in dict.fromkeys([args.systems[0], "bfr"]):
            if other != system and other in joint:
                print(f"  minus {other}:", common.with_interval([*joint[system] - joint[other]]))


if __name__ == "__main__":
    main()
