"""Answer a question from a folder of documents, files or an index."""

import json
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import suppress

from mhqa_plugin.api import Answerer, Asker
from mhqa_plugin.commands.loading import add_model_options, load_predictor
from mhqa_plugin.corpus.text import printable
from mhqa_plugin.documents import list_files
from mhqa_plugin.errors import RecordError
from mhqa_plugin.explain.cited_answer import cited_answer
from mhqa_plugin.retrieval.index import is_index
from mhqa_plugin.stored.location import DEFAULT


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
    parser.add_argument("--retriever", default="breadth_first", help="or bm25, or your own")
    parser.add_argument("--reranker", help="a cross-encoder, for questions in other words")
    add_model_options(parser)


def asker_over(sources: list[str], args: Namespace) -> Asker:
    options = {"reranker": args.reranker} if args.reranker else {}
    return Answerer(load_predictor(args)).over(sources, args.retriever, **options)


def _typed_questions() -> Iterator[str]:
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            if text := input("Question: " if sys.stdin.isatty() else "").strip():
                yield text


def _print_answer(asker: Asker, question: str, as_json: bool) -> None:
    ((_, line),) = asker.outcomes([question])
    print(json.dumps(line) if as_json else printable(cited_answer(line)), flush=True)


def run(args: Namespace) -> None:
    sources, last = args.words, args.words[-1]
    has_question = len(sources) > 1 and not os.path.exists(last)
    sources = sources[:-1] if has_question else sources
    list_files([source for source in sources if not is_index(source)])
    asker = asker_over(sources, args)
    if has_question:
        _print_answer(asker, last, args.json)
        return
    for question in _typed_questions():
        try:
            _print_answer(asker, question, args.json)
        except RecordError as error:
            print(f"error: {error}", file=sys.stderr)
