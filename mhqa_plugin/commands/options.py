"""The flags that several commands share. It imports no model, so that a command can start first."""

from argparse import ArgumentParser, Namespace
from functools import partial
from typing import Any

from mhqa_plugin.storage.location import DEFAULT


def add_ignore_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--exclude",
        action="append",
        default=[],
        metavar="GLOB",
        help="leave out what matches this pattern, written as in a .gitignore",
    )
    parser.add_argument(
        "--no-ignore",
        dest="ignore",
        action="store_false",
        help="also read what .gitignore and .mhqaignore list, and folders of dependencies",
    )


def add_scope_options(parser: ArgumentParser) -> None:
    add = partial(parser.add_argument, action="append")
    add("--within", metavar="GLOB", help="search only the files that match one such pattern")
    add("--where", metavar="KEY=VALUE", help="search only where this field is so; also KEY!=VALUE")


def ignore_options(args: Namespace) -> dict[str, Any]:
    """Only those that were given, since a user's own retriever may take neither."""
    given = {"exclude": args.exclude} if args.exclude else {}
    return given | ({} if args.ignore else {"ignore": False})


def add_switches(parser: ArgumentParser, corpus: bool = False) -> None:
    add_flag = partial(parser.add_argument, action="store_true")
    add_flag("--int8", help="run the encoder in 8 bits, which is faster on a CPU")
    threshold = parser.add_mutually_exclusive_group().add_argument
    summary = 'give the best guess in place of "no answer"'
    threshold("--always-answer", action="store_true", help=summary)
    summary = 'say "no answer" below this confidence, from 0 to 1'
    threshold("--min-confidence", type=float, metavar="P", help=summary)
    add_flag("--no-pruning", help="have a ready model read whole paragraphs")
    if corpus:
        summary = "a folder, file or index to retrieve from, in place of a record's paragraphs"
        parser.add_argument("--corpus", action="append", help=summary)
        add_ignore_options(parser)
        add_scope_options(parser)


def add_model_options(parser: ArgumentParser, corpus: bool = False) -> None:
    """For a command of ours. AllenNLP's have the first two."""
    parser.add_argument(
        "--cuda-device", type=int, help="a GPU's id, or -1; by default a GPU that works"
    )
    parser.add_argument("--overrides", default="", help="JSON that overrides the config")
    add_switches(parser, corpus)


def add_search_options(parser: ArgumentParser) -> None:
    parser.add_argument("--retriever", help="hybrid, breadth_first, bm25 or one of your own")
    parser.add_argument("--reranker", help="a cross-encoder, for `breadth_first`")
    add_ignore_options(parser)
    add_scope_options(parser)


def retriever_options(args: Namespace) -> dict[str, Any]:
    return ignore_options(args) | ({"reranker": args.reranker} if args.reranker else {})


def add_asking_options(parser: ArgumentParser) -> None:
    parser.add_argument("--model", dest="archive", default=DEFAULT, help=f"by default, {DEFAULT}")
    add_search_options(parser)
    add_model_options(parser)
