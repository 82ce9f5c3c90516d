"""Answer a question from a folder of documents, files or an index."""

import json
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import suppress

from mhqa_plugin.api import Asker
from mhqa_plugin.commands.loading import asker_over
from mhqa_plugin.commands.options import add_asking_options, sources_and_question
from mhqa_plugin.errors import RecordError
from mhqa_plugin.explain.cited_answer import cited_answer


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "words",
        nargs="+",
        metavar="SOURCE ... [QUESTION]",
        help="folders, files or an index, and then a question in quotes; without one, a prompt",
    )
    parser.add_argument("--json", action="store_true", help="print the line that `predict` writes")
    add_asking_options(parser)


def _typed_questions() -> Iterator[str]:
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            if text := input("Question: " if sys.stdin.isatty() else "").strip():
                yield text


def _print_answer(asker: Asker, question: str, as_json: bool) -> None:
    ((asked, line),) = asker.outcomes([question])
    emphasis = sys.stdout.isatty() and "NO_COLOR" not in os.environ
    print(json.dumps(line) if as_json else cited_answer(asked, line, emphasis), flush=True)


def run(args: Namespace) -> None:
    sources, question = sources_and_question(args.words)
    asker = asker_over(sources, args)
    if question is not None:
        _print_answer(asker, question, args.json)
        return
    for question in _typed_questions():
        try:
            _print_answer(asker, question, args.json)
        except RecordError as error:
            print(f"error: {error}", file=sys.stderr)
