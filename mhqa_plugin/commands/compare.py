"""Print how prediction file B differs from A, with paired bootstrap intervals."""

from argparse import ArgumentParser, Namespace

from mhqa_plugin.commands.common import write_json
from mhqa_plugin.commands.score import read_gold, score_file
from mhqa_plugin.errors import InputError
from mhqa_plugin.scoring.bootstrap import paired_differences


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("gold", help="the questions with their labels")
    parser.add_argument("a", help="the predictions to compare against")
    parser.add_argument("b", help="the other predictions")
    parser.add_argument("--samples", type=int, default=10_000, help="bootstrap samples")
    parser.add_argument("--seed", type=int, default=0, help="seed of the samples")


def run(args: Namespace) -> None:
    if args.samples < 1:
        raise InputError("--samples must be at least 1.")
    questions = read_gold(args.gold)
    a, b = score_file(args.a, questions), score_file(args.b, questions)
    write_json(paired_differences(a, b, args.samples, args.seed))
