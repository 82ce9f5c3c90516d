"""Print the passages that are read from folders and files, as JSON lines."""

import json
import sys
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from mhqa_plugin.commands.common import add_ignore_options, report_faults
from mhqa_plugin.corpus.documents import Unreadable, list_files, read_passages
from mhqa_plugin.corpus.documents.ignoring import IgnoreOptions
from mhqa_plugin.corpus.documents.listing import require_sources
from mhqa_plugin.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", help="folders, documents or files of passages")
    add_ignore_options(parser)


def _report(name: str, fault: object) -> None:
    report_faults({name: fault})


def run(args: Namespace) -> None:
    require_sources(args.sources)
    listing, count, read = list_files(args.sources, IgnoreOptions(args.exclude, args.ignore)), 0, 0
    report_faults(listing.skipped)
    report_faults({name: f"ignored, as {why}" for name, why in sorted(listing.ignored.items())})
    for name, path in listing.files.items():
        warn = partial(_report, name)
        try:
            for passage in read_passages(Path(path), warn, listing.is_strict(name)):
                print(json.dumps({**passage.citation(name), "links": passage.links}, default=str))
                count += 1
            read += 1
        except Unreadable as error:
            _report(name, error)
    skipped = len(listing.skipped) + len(listing.files) - read
    ignored = f", {len(listing.ignored):,} ignored" if listing.ignored else ""
    print(f"{count:,} passages from {read:,} files; {skipped:,} skipped{ignored}.", file=sys.stderr)
    if not read:
        raise InputError("No file could be read.")
