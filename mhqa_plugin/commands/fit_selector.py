"""Fit the fast pair scorer's weights on labelled training records."""

from argparse import ArgumentParser, Namespace

from allennlp.common import Tqdm

from mhqa_plugin.commands.common import write_json
from mhqa_plugin.corpus import read_questions
from mhqa_plugin.corpus.files import refuse_overwriting
from mhqa_plugin.selection.fitting import fit_pair_weights


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", help="records with their gold paragraphs")
    parser.add_argument("-o", "--output", required=True, help="for the selector's `weights`")


def run(args: Namespace) -> None:
    refuse_overwriting(args.output, *args.data)
    questions = Tqdm.tqdm(read_questions(args.data), desc="reading", unit="record")
    write_json(fit_pair_weights(questions), args.output)
