"""The paper's recipes from the data to the score, and a ready model on whole data sets.

Each needs a GPU, unless `--cpu` is given. Repeat the command to resume it.
"""

import argparse
import json
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import torch
from allennlp.common import Params
from allennlp.common.checks import ConfigurationError
from transformers import AutoModel, AutoTokenizer

from benchmarks import common
from mhqa_plugin.api import load
from mhqa_plugin.commands.score import read_gold, score_file
from mhqa_plugin.errors import InputError, first_line
from mhqa_plugin.graphs import EntityRecognizer
from mhqa_plugin.records import read_questions
from mhqa_plugin.storage.atomic import replacing
from mhqa_plugin.storage.checksums import sha256_of_files
from mhqa_plugin.storage.loading import StoredModel
from mhqa_plugin.storage.saving import save_folder
from mhqa_plugin.storage.sources import resolve
from mhqa_plugin.training.resuming import check_unchanged, train_to_the_end

_SQUAD = "https://rajpurkar.github.io/SQuAD-explorer/dataset/{}-v1.1.json"
_WIKIHOP = "hf://datasets/QAngaroo/wiki_hop@refs/convert/parquet/original/{}/0000.parquet"
_HOTPOT_METRICS = {"f1": "Answer F1", "sp_f1": "Support F1", "joint_f1": "Joint F1"}
# Huang and Yang, Tables 4 and 3: both on the dev set.
_HOTPOT_ROW, _WIKIHOP_ROW = (81.82, 88.80, 73.98), (74.4,)


def _fetch(config: dict[str, Any]) -> None:
    """A stage's data, entity model and encoder."""
    reader, data = config["dataset_reader"], config["train_data_path"]
    resolve([path for key, path in config.items() if key.endswith("_data_path") and path])
    if config["data_loader"].get("type") == "mhqa":
        for source in data.values() if isinstance(data, dict) else [data]:
            next(iter(read_questions(source)), None)
    if "recognizer" in reader:
        EntityRecognizer.from_params(Params(reader["recognizer"]).duplicate())
    if name := reader.get("model_name") or reader.get("transformer_model_name"):
        try:
            AutoTokenizer.from_pretrained(name)
            AutoModel.from_pretrained(name)
        except OSError as error:
            raise InputError(f"{name} cannot be loaded: {first_line(error)}") from error


class Recipe:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args, self.work = args, args.work or Path("runs", f"paper-{args.recipe}")
        self.device = -1 if args.cpu else 0
        self._stages: dict[Path, Params] = {}

    def stage(self, name: str, base: str, settings: Mapping[str, Any], **data: Any) -> Path:
        """Plans a run of a shipped config, and gives its archive. None changes nothing."""
        given = {key: json.dumps(value) for key, value in settings.items() if value is not None}
        addition = "{" + ", ".join(f"{key}:: {value}" for key, value in given.items()) + "}"
        own = (text for stage, text in self.args.add_to if stage == name)
        addition += "".join(f" + ({text})" for text in (self.args.add, *own))
        with TemporaryDirectory() as folder:
            config = common.config_of(f"training_configs/{base}.jsonnet", addition, Path(folder))
        config.params |= {key: path for key, path in data.items() if path}
        config["trainer"]["cuda_device"] = self.device
        self._stages[self.work / name] = config
        return self.work / name / "model.tar.gz"

    def config(self, archive: Path) -> Params:
        return self._stages[archive.parent]

    def train(self, dev: str) -> None:
        """Whatever is missing shows now, and not after hours."""
        if unknown := {stage for stage, _ in self.args.add_to} - {f.name for f in self._stages}:
            raise InputError(f"This recipe has no stage {min(unknown)}.")
        read_gold(dev)
        for config in self._stages.values():
            _fetch(config.as_dict(quiet=True))
        for number, (folder, config) in enumerate(self._stages.items(), 1):
            print(f"Stage {number} of {len(self._stages)}: {folder}", file=sys.stderr)
            check_unchanged(config, folder)
            with redirect_stdout(sys.stderr):  # AllenNLP logs there, and it is kept for the table.
                train_to_the_end(config, folder)

    def scores(self, model: Path | str, dev: str, metrics: Mapping[str, str]) -> list[float]:
        path = StoredModel.locate(model).path
        files = [
            *([path] if path.is_file() else path.glob("*")),
            *(Path(p) for _, p in resolve(dev)),
        ]
        answers = self.work / f"predictions-{sha256_of_files(files)[:12]}.jsonl"
        if not answers.exists():
            predictor = load(model, self.device, always_answer=True).predictor
            with replacing(answers) as stream:
                for _, line in predictor.predict_entries(predictor.reader.entries(dev)):
                    stream.write(predictor.dump_line(line))
        rows = score_file(str(answers), read_gold(dev))
        return [100 * fmean(row[name] for row in rows if name in row) for name in metrics]


def _print(metrics: Mapping[str, str], rows: Mapping[str, Any]) -> None:
    cells = [[name, *(f"{score:.2f}" for score in row)] for name, row in rows.items()]
    common.print_table(["Model", *metrics.values()], cells)


def hotpot(recipe: Recipe, args: argparse.Namespace) -> None:
    squad = recipe.stage(
        "squad",
        "squad",
        {"encoder": args.encoder},
        train_data_path=args.squad[0],
        validation_data_path=args.squad[1],
    )
    data = {"train_data_path": args.train, "validation_data_path": args.dev}
    ranker = recipe.stage("paragraphs", "hotpot_paragraphs", {"encoder": args.ranker}, **data)
    selector = {"type": "classifier", "archive": str(ranker), "num_paragraphs": 3}
    settings = {"encoder": args.encoder, "squad_archive": str(squad), "selector": selector}
    model = recipe.stage("reader", "hotpot_bfr", settings, **data)
    recipe.train(dev := recipe.config(model)["validation_data_path"])
    ours = recipe.scores(model, dev, _HOTPOT_METRICS)
    _print(_HOTPOT_METRICS, {"The paper": _HOTPOT_ROW, "This run": ours})


def wikihop(recipe: Recipe, args: argparse.Namespace) -> None:
    train, dev = args.train or _WIKIHOP.format("train"), args.dev or _WIKIHOP.format("validation")
    data = {"train_data_path": train, "validation_data_path": dev}
    model = recipe.stage("reader", "wikihop_bfr", {"encoder": args.encoder}, **data)
    recipe.train(dev)
    metrics = {"accuracy": "Accuracy"}
    _print(metrics, {"The paper": _WIKIHOP_ROW, "This run": recipe.scores(model, dev, metrics)})


def ready(recipe: Recipe, args: argparse.Namespace) -> None:
    model = recipe.stage("model", "ready_full", {"start": args.start})
    own = {"hotpot": args.train, "2wiki": args.two_wiki, "musique": args.musique}
    recipe.config(model)["train_data_path"].update({k: path for k, path in own.items() if path})
    of_hub = Params.from_file(common.ROOT / "training_configs/hotpot_bfr.jsonnet")
    recipe.train(dev := args.dev or of_hub["validation_data_path"])
    save_folder(StoredModel.locate(model), folder := recipe.work / "saved", False, "", None)
    models = args.start, folder
    _print(_HOTPOT_METRICS, {str(m): recipe.scores(m, dev, _HOTPOT_METRICS) for m in models})


def main() -> None:
    recipes = {recipe.__name__: recipe for recipe in (hotpot, wikihop, ready)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", choices=recipes)
    parser.add_argument("--train", help="in place of HotpotQA's or WikiHop's training set")
    parser.add_argument("--dev", help="in place of its dev set")
    parser.add_argument("--squad", nargs=2, default=[_SQUAD.format(p) for p in ("train", "dev")])
    parser.add_argument("--2wiki", dest="two_wiki", help="for `ready`: its training set")
    parser.add_argument("--musique", help="for `ready`: its training set")
    parser.add_argument("--start", default="mhqa:base", help="for `ready`: the model to improve")
    parser.add_argument("--encoder", help="in place of RoBERTa-large or Longformer")
    parser.add_argument("--ranker", help="in place of the paragraph classifier's BERT")
    parser.add_argument("--add", default="{}", help="a jsonnet object to add to each config")
    parser.add_argument(
        "--add-to",
        nargs=2,
        action="append",
        default=[],
        metavar=("STAGE", "JSONNET"),
        help="the same for one stage: squad, paragraphs or reader; for `ready`, model",
    )
    parser.add_argument("--work", type=Path, help="the runs' folder; runs/paper-RECIPE")
    parser.add_argument("--cpu", action="store_true")
    args = parser.parse_args()
    if not (args.cpu or torch.cuda.is_available()):
        parser.error("there is no GPU. With `--cpu`, name a small encoder and small files too.")
    try:
        recipes[args.recipe](Recipe(args), args)
    except (InputError, ConfigurationError) as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
