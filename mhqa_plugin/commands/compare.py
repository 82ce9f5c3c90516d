"""Print how other prediction files differ from A, with paired bootstrap intervals."""

from argparse import ArgumentParser, Namespace

from mhqa_plugin.commands.score import read_gold, score_file
from mhqa_plugin.errors import InputError
from mhqa_plugin.scoring.bootstrap import comparison_table, paired_differences
from mhqa_plugin.storage.atomic import write_json


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("gold", help="the questions with their labels")
    parser.add_argument("a", help="the predictions to compare against")
    parser.add_argument("b", help="the other predictions")
    parser.add_argument("more", nargs="*", help="further ones; the JSON is then keyed by file")
    parser.add_argument("--table", action="store_true", help="print a table in place of JSON")
    parser.add_argument("--samples", type=int, default=10_000, help="bootstrap samples")
    parser.add_argument("--seed", type=int, default=0, help="seed of the samples")


def run(args: Namespace) -> None:
    if args.samples < 1:
        raise InputError("--samples must be at least 1.")
    questions, others = read_gold(args.gold), [args.b, *args.more]
    scores = {path: score_file(path, questions) for path in [args.a, *others]}
    if args.table:
        systems = {path: [rows] for path, rows in scores.items()}
        print(comparison_table(systems, args.samples, args.seed))
        return
    differences = {
        path: paired_differences(scores[args.a], scores[path], args.samples, args.seed)
        for path in others
    }
    write_json(differences if args.more else differences[args.b])
