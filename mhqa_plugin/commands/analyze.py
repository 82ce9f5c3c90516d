"""Report message quality and counts, depths, reach, scores by type and wrong answers."""

from argparse import ArgumentParser, Namespace

from allennlp.common import Tqdm
from more_itertools import chunked

from mhqa_plugin.commands.loading import load_predictor, read_config, reader_of_config
from mhqa_plugin.commands.options import add_model_options
from mhqa_plugin.commands.outputs import OutputFile, guard_outputs
from mhqa_plugin.dataset_readers.base import SELECTION_BLOCK
from mhqa_plugin.explain.analysis import AnswerAnalysis, GraphAnalysis
from mhqa_plugin.storage.atomic import write_json


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("archive", help="an archive, or a config for the graph's figures alone")
    parser.add_argument("data", nargs="+", help="labelled records")
    parser.add_argument(
        "-o", "--output", type=OutputFile, help="write the JSON here, not to standard output"
    )
    parser.add_argument("--sample", type=int, default=20, help="how many wrong answers to list")
    add_model_options(parser)


def run(args: Namespace) -> None:
    if args.archive.endswith((".jsonnet", ".json")):
        guard_outputs(args, (config := read_config(args.archive, args.overrides)).params)
        predictor, reader = None, reader_of_config(config)
    else:
        predictor = load_predictor(args)
        reader = predictor.reader
    graphs, answers = GraphAnalysis(), AnswerAnalysis()
    questions = Tqdm.tqdm(reader.questions(args.data, "required"), desc="analysing")
    for block in chunked(questions, SELECTION_BLOCK):
        examples = reader.examples(block)
        for example in examples:
            graphs.add(reader.instance(example)["metadata"].metadata)
        if predictor is not None:
            for pair in zip(block, predictor.predict_examples(examples), strict=True):
                answers.add(*pair)
    report = graphs.report() | (answers.report(max(args.sample, 0)) if predictor else {})
    write_json(report, args.output)
