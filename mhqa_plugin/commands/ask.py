"""Answer a question from a folder of documents, files or an index."""

import json
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches

from mhqa_plugin.api import Asker
from mhqa_plugin.commands.loading import asker_over
from mhqa_plugin.commands.options import add_asking_options
from mhqa_plugin.corpus.documents.listing import require_sources
from mhqa_plugin.errors import InputError, RecordError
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


def _refuse_mistyped_source(text: str) -> None:
    """One word is no question, and nor is a near miss of a file's name."""
    if "?" in text or len(text) > 255:
        return
    folder, name = os.path.split(os.path.expanduser(text.rstrip("/")))
    siblings = os.listdir(folder or ".") if os.path.isdir(folder or ".") else []
    near = get_close_matches(name, siblings, 1, cutoff=0.8)
    if near or len(text.split()) == 1 or os.path.isdir(folder):
        guess = (
            f"Did you mean {os.path.join(folder, near[0])}?" if near else "Did you mean a folder?"
        )
        raise InputError(
            f"{text}: no such file or folder. {guess} If it is a question, end it with a ?."
        )


def _sources_and_question(words: list[str]) -> tuple[list[str], str | None]:
    """The last of several words is the question, unless it names a file."""
    has_question = len(words) > 1 and not os.path.exists(words[-1])
    require_sources(sources := words[:-1] if has_question else words)
    if has_question:
        _refuse_mistyped_source(words[-1])
    return sources, words[-1] if has_question else None


def run(args: Namespace) -> None:
    sources, question = _sources_and_question(args.words)
    asker = asker_over(sources, args)
    if question is not None:
        _print_answer(asker, question, args.json)
        return
    for question in _typed_questions():
        try:
            _print_answer(asker, question, args.json)
        except RecordError as error:
            print(f"error: {error}", file=sys.stderr)
