"""Fit the breadth-first retriever's scorer on labelled training records."""

from argparse import ArgumentParser, Namespace

from mhqa_plugin.commands.outputs import OutputFile
from mhqa_plugin.records import read_questions
from mhqa_plugin.retrieval.scorer import cases_of, fit_scorer
from mhqa_plugin.storage.atomic import write_json


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", help="records with gold paragraphs among others")
    parser.add_argument(
        "-o", "--output", type=OutputFile, required=True, help="for the retriever's `weights`"
    )


def run(args: Namespace) -> None:
    weights = fit_scorer(list(cases_of(list(read_questions(args.data)))))
    write_json(weights, args.output, indent=None)
