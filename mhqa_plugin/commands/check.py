"""Measure the answers over your own documents, against questions whose answers you know."""

import os
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from allennlp.common import Tqdm

from mhqa_plugin.commands.common import BadRecords
from mhqa_plugin.commands.loading import asker_over
from mhqa_plugin.commands.options import add_asking_options
from mhqa_plugin.commands.outputs import OutputFile
from mhqa_plugin.corpus.documents.ignoring import IgnoreOptions
from mhqa_plugin.corpus.documents.listing import require_sources, would_take_in
from mhqa_plugin.errors import InputError
from mhqa_plugin.explain.report import render_report
from mhqa_plugin.explain.story import percent
from mhqa_plugin.prediction import Outcome
from mhqa_plugin.records import read_entries
from mhqa_plugin.scoring.judgement import is_right, right_by_kind, stage_of
from mhqa_plugin.storage.atomic import replacing

_CAUSES = {
    "unretrieved": "never retrieved",
    "unread": "retrieved but not read",
    "read": "read and wrong",
    "": "cause unknown, for want of an evidence quote",
    "answered": "answered, though there is no answer",
}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", help="folders, files or an index")
    parser.add_argument("questions", help="CSV or JSON Lines with answers, or a feedback file")
    parser.add_argument(
        "-o", "--output", type=OutputFile, default="report.html", help="the report to write"
    )
    add_asking_options(parser)


def _refuse_searched_answers(args: Namespace) -> None:
    path, options = Path(args.questions).resolve(), IgnoreOptions(args.exclude, args.ignore)
    for source in args.sources:
        if would_take_in(source, path, False, options) or os.path.samefile(
            os.path.expanduser(source), path
        ):
            raise InputError(
                f"{args.questions} lies among the documents, so the search would find its answers. "
                f"Move it, or add --exclude {path.name}."
            )


def _summary(outcomes: list[Outcome]) -> Iterator[str]:
    yield f"{'Kind of answer':<16}{'Right':>7}{'Of':>7}{'Share':>7}"
    for kind, (right, total) in right_by_kind(outcomes).items():
        yield f"{kind:<16}{right:>7}{total:>7}{percent(right / total):>7}"
    causes = Counter(
        stage_of(*outcome) if labels.answers else "answered"
        for outcome in outcomes
        if outcome[0]
        and (labels := outcome[0].labels)
        and not is_right(outcome[1]["answer"], labels)
    )
    if causes:
        yield "\nOf those that are wrong:"
        yield from (f"{causes[key]:>5}  {words}" for key, words in _CAUSES.items() if causes[key])


def run(args: Namespace) -> None:
    require_sources([*args.sources, args.questions])
    _refuse_searched_answers(args)
    next(read_entries(args.questions, needs_context=False))  # The wrong file fails now.
    asker, bad_records = asker_over(args.sources, args), BadRecords()
    entries = asker.reader.entries(args.questions, "required")
    with replacing(args.output) as stream:
        results = bad_records.watch(asker.predictor.predict_entries(entries))
        outcomes = list(Tqdm.tqdm(results, desc="answering", unit="question"))
        stream.write(render_report(outcomes, title=args.questions))
    print(*_summary(outcomes), f"\nWrote {args.output}.", sep="\n")
    bad_records.exit_if_any()
