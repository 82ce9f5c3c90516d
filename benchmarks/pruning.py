"""How much text each way of pruning keeps, and how often all the evidence is in it.

With `--fit`, it fits the sentence scorer instead, on training records, and writes its weights.
"""

import json
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch

from benchmarks import common
from mhqa_plugin.api import load
from mhqa_plugin.dataset_readers.pruning import sentence_features
from mhqa_plugin.records import read_questions

_HIDDEN, _STEPS = 24, 500
SETTINGS = {
    "nothing": {"keep_sentences": 0},
    "by rule, 3": {"keep_sentences": 3, "keep_evidence": 0},
    "by rule, 2": {"keep_sentences": 2, "keep_evidence": 0},
    **{f"by scorer, {p}": {"keep_sentences": 3, "keep_evidence": p} for p in (0.02, 0.08, 0.15)},
}


def readings(archive: str, options: dict[str, Any], questions: list[Any]) -> list[Any]:
    overrides = {f"dataset_reader.{name}": value for name, value in options.items()}
    reader = load(archive, overrides=overrides).predictor.reader
    return [reader.instance(example)["metadata"].metadata for example in reader.examples(questions)]


def fit(read: list[Any]) -> dict[str, Any]:
    rows, labels = [], []
    for reading in (r for r in read if r.question.labels.facts and r.passage.nodes[1:]):
        nodes, selection = reading.passage.nodes, reading.selection
        rows += [
            sentence_features(
                nodes, dict(zip(selection.read, selection.probabilities, strict=True))
            )
        ]
        labels += [reading.question.is_supporting(n.paragraph, n.sentence) for n in nodes[1:]]
    features, right = torch.tensor(np.vstack(rows)), torch.tensor(labels).float()
    torch.manual_seed(0)
    hidden, output = torch.nn.Linear(features.size(1), _HIDDEN), torch.nn.Linear(_HIDDEN, 1)
    network = torch.nn.Sequential(hidden, torch.nn.Tanh(), output)
    optimizer = torch.optim.AdamW(network.parameters(), 0.03, weight_decay=0.05)
    for _ in range(_STEPS):
        optimizer.zero_grad()
        torch.nn.BCEWithLogitsLoss()(network(features)[:, 0], right).backward()
        optimizer.step()
    parts = {"direct": 0 * hidden.weight[0].abs(), "hidden": hidden.weight, "bias": hidden.bias}
    parts |= {"output": output.weight[0], "offset": output.bias[0]}
    return {name: part.double().round(decimals=4).tolist() for name, part in parts.items()}


def keeps_evidence(reading: Any) -> bool:
    name_of = reading.question.name_of
    kept = {(name_of(node.paragraph), node.sentence) for node in reading.passage.nodes[1:]}
    return kept >= set(reading.question.labels.facts)


def main() -> None:
    parser = common.model_parser(__doc__)
    parser.add_argument(
        "--fit", type=Path, metavar="WEIGHTS", help="take `data` as training records"
    )
    args = parser.parse_args()
    questions = list(islice(read_questions(args.data), args.records))
    if args.fit:
        args.fit.write_text(
            json.dumps(fit(readings(args.archive, SETTINGS["nothing"], questions))) + "\n"
        )
        return
    for name, options in SETTINGS.items():
        read = readings(args.archive, options, questions)
        tokens = fmean((reading.passage.windows(512) >= 0).sum() for reading in read)
        print(
            f"{name}: {tokens:.0f} tokens, all evidence for {fmean(map(keeps_evidence, read)):.1%}"
        )


if __name__ == "__main__":
    main()
