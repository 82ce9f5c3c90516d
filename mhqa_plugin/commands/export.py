"""Write predictions in a leaderboard's form."""

import json
from argparse import ArgumentParser, Namespace
from typing import Any

from more_itertools import all_equal, map_reduce

from mhqa_plugin.commands.outputs import OutputFile
from mhqa_plugin.errors import InputError
from mhqa_plugin.prediction import StoredLine
from mhqa_plugin.records.datasets import DATASETS
from mhqa_plugin.scoring.predictions import read_predictions
from mhqa_plugin.storage.atomic import replacing


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("predictions", help="from `allennlp predict`")
    parser.add_argument("output", type=OutputFile, help="the file to write")
    parser.add_argument(
        "--dataset", choices=list(DATASETS), help="whose form, if not the lines' own"
    )


def _answer(line: StoredLine) -> str:
    """Where the model abstained, its best guess: a leaderboard gives nothing for silence."""
    return line.get("answer") or line.get("best_guess", "")


def leaderboard_values(predictions: list[StoredLine], dataset: str) -> list[dict[str, Any]]:
    """A record that could not be read gets an empty answer."""
    answers = {line["id"]: _answer(line) for line in predictions}
    if dataset == "wikihop":
        return [answers]
    if dataset == "musique":
        return [
            {
                "id": line["id"],
                "predicted_answer": _answer(line),
                "predicted_support_idxs": line.get("supporting_paragraphs", []),
                "predicted_answerable": line.get("answer_type") != "none",
            }
            for line in predictions
        ]
    value = {"answer": answers, "sp": {p["id"]: p.get("supporting_facts", []) for p in predictions}}
    return [value | {"evidence": {key: [] for key in answers}} if dataset == "2wiki" else value]


def run(args: Namespace) -> None:
    predictions = list(read_predictions(args.predictions))
    if not predictions:
        raise InputError(f"{args.predictions}: the file has no predictions.")
    seen = next((line["dataset"] for line in predictions if "dataset" in line), "hotpot")
    dataset = args.dataset or seen
    # MuSiQue-Full gives each id to a question with an answer, and to one without.
    most = 2 if dataset == "musique" else 1
    for name, own in map_reduce(predictions, lambda line: line["id"]).items():
        if len(own) > most and not all_equal(own):
            raise InputError(f"{args.predictions}: the id {name} occurs {len(own)} times.")
    with replacing(args.output) as stream:
        for value in leaderboard_values(predictions, dataset):
            print(json.dumps(value), file=stream)
