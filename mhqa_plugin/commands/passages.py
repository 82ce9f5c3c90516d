"""Print the passages that are read from folders and files, as JSON lines."""

import json
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from more_itertools import map_reduce

from mhqa_plugin.commands.common import report_faults
from mhqa_plugin.commands.options import add_ignore_options
from mhqa_plugin.corpus.documents import Listing, Unreadable, list_files, read_passages
from mhqa_plugin.corpus.documents.ignoring import IgnoreOptions
from mhqa_plugin.corpus.documents.listing import require_sources
from mhqa_plugin.corpus.index.file_states import digest_of
from mhqa_plugin.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", help="folders, documents or files of passages")
    add_ignore_options(parser)


def _copies(listing: Listing) -> dict[str, list[str]]:
    """For each file, the others with the same content."""
    digests = {}
    for name, path in listing.files.items():
        with suppress(OSError):
            digests[name] = digest_of(path, listing.is_strict(name))
    alike = map_reduce(digests, digests.__getitem__)
    return {name: [other for other in alike[digests[name]] if other != name] for name in digests}


def run(args: Namespace) -> None:
    require_sources(args.sources)
    listing, count, read = list_files(args.sources, IgnoreOptions(args.exclude, args.ignore)), 0, 0
    report_faults(listing.skipped)
    report_faults({name: f"ignored, as {why}" for name, why in sorted(listing.ignored.items())})
    copies = _copies(listing)
    for name in listing.files:
        try:
            for passage in read_passages(source := listing.source(name)):
                line = {**passage.citation(name, copies.get(name, ())), "links": passage.links}
                print(json.dumps(line | {"places": passage.places}, default=str))
                count += 1
            report_faults({name: source.warning} if source.warnings else {})
            read += 1
        except Unreadable as error:
            report_faults({name: error})
    skipped = len(listing.skipped) + len(listing.files) - read
    ignored = f", {len(listing.ignored):,} ignored" if listing.ignored else ""
    print(f"{count:,} passages from {read:,} files; {skipped:,} skipped{ignored}.", file=sys.stderr)
    if not read:
        raise InputError("No file could be read.")
