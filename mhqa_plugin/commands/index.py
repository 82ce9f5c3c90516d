"""Index folders and files, or bring their index up to date."""

import sys
from argparse import ArgumentParser, Namespace

from mhqa_plugin.corpus.text import printable
from mhqa_plugin.errors import InputError
from mhqa_plugin.retrieval.indexing import update_index


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", help="folders, documents or files of passages")
    parser.add_argument("-o", "--output", required=True, help="the index, which is a folder")


def run(args: Namespace) -> None:
    update = update_index(args.sources, args.output)
    for name, fault in update.faults.items():
        print(printable(f"{name}: {fault}."), file=sys.stderr)
    print(f"{args.output} has {update.summary()}")
    if not update.passages:
        raise InputError("No file could be read.")
