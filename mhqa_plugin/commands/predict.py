"""`allennlp predict`, for any file that the reader takes."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import ExitStack
from typing import Any

from allennlp.commands import Subcommand, predict
from allennlp.common import Tqdm
from allennlp.common import logging as common_logging
from allennlp.common.util import int_to_device

from mhqa_plugin.commands.common import BadRecords, quieten_logs, with_short_errors
from mhqa_plugin.commands.loading import load_model, locate_model
from mhqa_plugin.commands.options import add_switches
from mhqa_plugin.commands.outputs import OutputFile, declare
from mhqa_plugin.errors import InputError
from mhqa_plugin.modules.device import chosen_device, has_bf16
from mhqa_plugin.predictors import QuestionPredictor
from mhqa_plugin.storage.atomic import draft_of, is_stream, replacing
from mhqa_plugin.storage.sources import resolve


def _shard(text: str) -> tuple[int, int]:
    part, _, parts = text.partition("/")
    if not (part.isdecimal() and parts.isdecimal() and 1 <= int(part) <= int(parts)):
        raise ArgumentTypeError(f"{text!r} is not of the form 1/4")
    return int(part), int(parts)


@Subcommand.register("predict", exist_ok=True)
class Predict(predict.Predict):
    """Keeps every flag. Other plugins' predictors run as they do in AllenNLP."""

    def add_subparser(self, parser: Any) -> ArgumentParser:
        subparser = super().add_subparser(parser)
        subparser.description = "Answer the questions in a file, one JSON line each."
        subparser.add_argument("more_files", nargs="*", help="further input files, read in order")
        subparser.add_argument(
            "--shard",
            type=_shard,
            metavar="K/N",
            help="answer every Nth record, starting at the Kth; `mhqa merge` joins the outputs",
        )
        subparser.add_argument(
            "--workers",
            type=int,
            help="processes that prepare questions; by default, only for a GPU",
        )
        subparser.add_argument(
            "--bf16", action="store_true", help="faster on a GPU, and changes a few answers"
        )
        declare(subparser, "output_file", OutputFile)
        add_switches(subparser, corpus=True)
        subparser.set_defaults(func=with_short_errors(_predict), batch_size=None)
        return subparser


def _predict(args: Namespace) -> None:
    quieten_logs()
    common_logging.FILE_FRIENDLY_LOGGING = args.file_friendly_logging
    if args.silent and not args.output_file:
        raise InputError("--silent without --output-file would produce nothing.")
    sources = [args.input_file, *args.more_files]
    if args.bf16 and not has_bf16(int_to_device(chosen_device(args.cuda_device))):
        raise InputError("--bf16 needs --cuda-device, and an Ampere card or a newer one.")
    # These fail before the archive is loaded.
    if not args.use_dataset_reader:
        resolve(sources)
    args.archive_file = load_model(locate_model(args.archive_file, args), args)
    predictor = predict._get_predictor(args)
    if not isinstance(predictor, QuestionPredictor):
        _predict_as_allennlp_does(predictor, args)
        return
    predictor.bf16 |= args.bf16
    predictor.batch_size = args.batch_size or predictor.batch_size
    predictor.workers = predictor.workers if args.workers is None else max(args.workers, 0)
    part, parts = args.shard or (1, 1)
    entries = predictor.reader.entries(sources, part=slice(part - 1, None, parts))
    bad_records = BadRecords()
    with ExitStack() as stack:
        streams = [] if args.silent else [sys.stdout]
        if args.output_file:
            streams.append(stack.enter_context(replacing(args.output_file)))
        results = bad_records.watch(predictor.predict_entries(entries))
        # A bar would be torn by answers printed to the same terminal.
        hidden = not args.silent and sys.stdout.isatty()
        for _, prediction in Tqdm.tqdm(results, desc="answering", unit="question", disable=hidden):
            line = predictor.dump_line(
                {**prediction, **({"shard": args.shard} if args.shard else {})}
            )
            for stream in streams:
                stream.write(line)
    bad_records.exit_if_any()


def _predict_as_allennlp_does(predictor: Any, args: Namespace) -> None:
    if args.more_files or args.shard:
        raise InputError("Several input files and --shard work only with mhqa-plugin's models.")
    with ExitStack() as stack:
        if (output := args.output_file) and not is_stream(output):
            output = stack.enter_context(draft_of(output))
        predict._PredictManager(
            predictor,
            args.input_file,
            output,
            args.batch_size or 1,
            not args.silent,
            args.use_dataset_reader,
            args.multitask_head,
        ).run()
