"""Write one self-contained HTML page that shows how each question was answered."""

from argparse import ArgumentParser, Namespace
from itertools import islice

from allennlp.common import Tqdm

from mhqa_plugin.commands.common import BadRecords
from mhqa_plugin.commands.loading import load_predictor
from mhqa_plugin.commands.options import add_model_options
from mhqa_plugin.commands.outputs import OutputFile
from mhqa_plugin.errors import InputError
from mhqa_plugin.explain.cited_answer import summary
from mhqa_plugin.explain.report import render_report
from mhqa_plugin.storage.atomic import replacing
from mhqa_plugin.storage.sources import resolve


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("archive", help="a trained model")
    parser.add_argument("data", nargs="+", help="questions, with or without labels")
    parser.add_argument(
        "-o", "--output", type=OutputFile, default="report.html", help="the page to write"
    )
    parser.add_argument("--limit", type=int, default=1000, help="explain only the first records")
    parser.add_argument("--print", action="store_true", help="also print answers and evidence")
    add_model_options(parser, corpus=True)


def run(args: Namespace) -> None:
    if args.limit < 1:
        raise InputError("--limit must be at least 1.")
    resolve(args.data)
    predictor = load_predictor(args)
    entries, bad_records = predictor.reader.entries(args.data, "optional"), BadRecords()
    with replacing(args.output) as stream:
        results = bad_records.watch(predictor.predict_entries(islice(entries, args.limit)))
        cases = list(Tqdm.tqdm(results, desc="answering", unit="question"))
        stream.write(render_report(cases, title=" ".join(args.data)))
    for question, prediction in cases if args.print else ():
        if question is not None:
            print(summary(question, prediction))
    rest = " Later records were left out; see --limit." if next(entries, None) else ""
    print(f"Wrote {args.output}, with {len(cases)} questions.{rest}")
    bad_records.exit_if_any()
