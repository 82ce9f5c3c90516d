"""Print the passages that are read from folders and files, as JSON lines."""

import json
import sys
from argparse import ArgumentParser, Namespace
from functools import partial

from mhqa_plugin.corpus.text import printable
from mhqa_plugin.documents import Unreadable, list_files, read_passages
from mhqa_plugin.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", help="folders, documents or files of passages")


def _report(name: str, fault: object) -> None:
    print(printable(f"{name}: {fault}."), file=sys.stderr)


def run(args: Namespace) -> None:
    listing, count, read = list_files(args.sources), 0, 0
    for name, fault in listing.skipped.items():
        _report(name, fault)
    for name, path in listing.files.items():
        try:
            for passage in read_passages(path, partial(_report, name)):
                print(json.dumps({**passage.citation(name), "links": passage.links}, default=str))
                count += 1
            read += 1
        except Unreadable as error:
            _report(name, error)
    skipped = len(listing.skipped) + len(listing.files) - read
    print(f"{count:,} passages from {read:,} files; {skipped:,} skipped.", file=sys.stderr)
    if not read:
        raise InputError("No file could be read.")
