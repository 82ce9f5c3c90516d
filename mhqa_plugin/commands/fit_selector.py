"""Fit a fast selector's weights on labelled training records."""

from argparse import ArgumentParser, Namespace

from allennlp.common import Tqdm

from mhqa_plugin.commands.outputs import OutputFile
from mhqa_plugin.records import read_questions
from mhqa_plugin.records.derived import Deriver
from mhqa_plugin.selection.fitting import fit_beam_weights, fit_pair_weights
from mhqa_plugin.storage.atomic import write_json


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", help="records with their gold paragraphs")
    parser.add_argument(
        "-o", "--output", type=OutputFile, required=True, help="for the selector's `weights`"
    )
    parser.add_argument("--beam", action="store_true", help="fit the `beam` selector, not `pairs`")


def run(args: Namespace) -> None:
    questions = Tqdm.tqdm(read_questions(args.data), desc="reading", unit="record")
    if not args.beam:
        write_json(fit_pair_weights(questions), args.output)
        return
    # Without one-hop questions, it would never choose a chain of one.
    deriver = Deriver({"one_hop": 0.5})
    records = [record for q in questions for record in (q, *deriver.variants([q]))]
    write_json(fit_beam_weights(records), args.output)
