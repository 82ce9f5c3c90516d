"""Answer a question from a folder of documents, files or an index."""

import json
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches

from mhqa_plugin.api import Asker
from mhqa_plugin.commands.common import add_ignore_options, add_scope_options, ignore_options
from mhqa_plugin.commands.loading import add_model_options, load_predictor
from mhqa_plugin.corpus.documents.listing import require_sources
from mhqa_plugin.corpus.index.scope import Scope
from mhqa_plugin.corpus.text import printable
from mhqa_plugin.errors import InputError, RecordError
from mhqa_plugin.explain.cited_answer import cited_answer
from mhqa_plugin.storage.location import DEFAULT


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "words",
        nargs="+",
        metavar="SOURCE ... [QUESTION]",
        help="folders, files or an index, and then a question in quotes; without one, a prompt",
    )
    parser.add_argument("--json", action="store_true", help="print the line that `predict` writes")
    add_asking_options(parser)


def add_asking_options(parser: ArgumentParser) -> None:
    parser.add_argument("--model", dest="archive", default=DEFAULT, help=f"by default, {DEFAULT}")
    parser.add_argument("--retriever", help="hybrid, breadth_first, bm25 or one of your own")
    parser.add_argument("--reranker", help="a cross-encoder, for `breadth_first`")
    add_ignore_options(parser)
    add_scope_options(parser)
    add_model_options(parser)


def asker_over(sources: list[str], args: Namespace) -> Asker:
    options = ignore_options(args) | ({"reranker": args.reranker} if args.reranker else {})
    scope, predictor = Scope.of(args.within, args.where), load_predictor(args)
    reader = predictor.reader.over(sources, args.retriever, **options)
    return Asker(predictor, reader.limited_to(scope))


def _typed_questions() -> Iterator[str]:
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            if text := input("Question: " if sys.stdin.isatty() else "").strip():
                yield text


def _print_answer(asker: Asker, question: str, as_json: bool) -> None:
    ((_, line),) = asker.outcomes([question])
    print(json.dumps(line) if as_json else printable(cited_answer(line)), flush=True)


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


def run(args: Namespace) -> None:
    sources, last = args.words, args.words[-1]
    has_question = len(sources) > 1 and not os.path.exists(last)
    sources = sources[:-1] if has_question else sources
    require_sources(sources)
    if has_question:
        _refuse_mistyped_source(last)
    asker = asker_over(sources, args)
    if has_question:
        _print_answer(asker, last, args.json)
        return
    for question in _typed_questions():
        try:
            _print_answer(asker, question, args.json)
        except RecordError as error:
            print(f"error: {error}", file=sys.stderr)
