"""Print the passages that bear on a question, with no reader."""

import json
from argparse import ArgumentParser, Namespace

from mhqa_plugin.commands.options import add_search_options, retriever_options
from mhqa_plugin.corpus.documents.listing import require_sources
from mhqa_plugin.corpus.index.scope import Scope
from mhqa_plugin.errors import InputError
from mhqa_plugin.explain.cited_answer import listed_passages
from mhqa_plugin.retrieval.retriever import retriever_over


def configure(parser: ArgumentParser) -> None:
    summary = "folders, files or an index, and then a question in quotes"
    parser.add_argument("words", nargs="+", metavar="SOURCE ... QUESTION", help=summary)
    parser.add_argument("--json", action="store_true", help="print what `POST /search` gives")
    summary = "leave out the passages that are less likely than this to be evidence"
    parser.add_argument("--min-confidence", type=float, metavar="P", help=summary)
    add_search_options(parser)


def run(args: Namespace) -> None:
    *sources, question = args.words
    require_sources(sources)
    if not sources:
        raise InputError("Give a question in quotes, after the folders or files to search.")
    retriever = retriever_over(sources, None, args.retriever, **retriever_options(args))
    retriever = retriever.limited_to(Scope.of(args.within, args.where))
    passages = retriever.passages(question, args.min_confidence)
    print(json.dumps({"passages": passages}) if args.json else listed_passages(passages))
