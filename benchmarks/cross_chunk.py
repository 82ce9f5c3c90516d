"""A generated task that only a graph can solve.

Four chains of names are spread over twelve documents, one link in each. The query names the start
of one chain, and the candidates are the ends of all four. Filler keeps any two links further apart
than a window is long, and the chains are otherwise alike, so a model that sees one window at a time
can only guess.
"""

import argparse
from itertools import pairwise
from pathlib import Path
from random import Random
from typing import Any

from benchmarks import common
from mhqa_plugin.records import parse_record

CHAINS, LINKS, WINDOW = 4, 3, 96
FILLER = "it is " + "in the city and " * 16 + "the river."


def make_record(random: Random) -> dict[str, Any]:
    syllables = [consonant + vowel for consonant in "bdklmnrstv" for vowel in "aeiou"]
    names = [f"{a}{b}x".title() for a in syllables for b in syllables]
    drawn = random.sample(names, CHAINS * (LINKS + 1))
    chains = [drawn[place::CHAINS] for place in range(CHAINS)]
    documents = [f"{a} knows {b}. {FILLER}" for chain in chains for a, b in pairwise(chain)]
    return {
        "query": f"leads_to {chains[0][0].lower()}",
        "answer": chains[0][-1].lower(),
        "candidates": random.sample([chain[-1].lower() for chain in chains], CHAINS),
        "supports": random.sample(documents, len(documents)),
    }


def accuracies(reasoner: str, work: Path, num_train: int, num_test: int) -> list[float]:
    random = Random(0)
    data = common.write_records(
        work / "train.jsonl", [make_record(random) for _ in range(num_train)]
    )
    addition = f"""{{
        reasoner:: '{reasoner}', batch_size:: 2, accumulate:: 1, new_layer_lr:: 5e-3,
        dataset_reader+: {{ max_tokens: {WINDOW} }},
        model+: {{ encoder+: {{ gradient_checkpointing: false }} }},
    }}"""
    config = common.config_of("fixtures/wikihop_bfr.jsonnet", addition, work)
    run = common.train(config, data, work / reasoner)
    unseen = [parse_record(make_record(random)) for _ in range(num_test)]
    return common.scores_of(run, unseen, "accuracy")


def main() -> None:
    common.log_only_errors()
    parser = argparse.ArgumentParser(description="Accuracy on chains that cross windows.")
    parser.add_argument("--train", type=int, default=400)
    parser.add_argument("--test", type=int, default=200)
    parser.add_argument("--work", type=Path, default=Path("runs/cross-chunk"))
    args = parser.parse_args()
    for reasoner in ("bfr", "none"):
        right = accuracies(reasoner, args.work, args.train, args.test)
        print(reasoner, common.with_interval(right), flush=True)


if __name__ == "__main__":
    main()
