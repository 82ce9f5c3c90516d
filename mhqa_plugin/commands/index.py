"""Index folders and files, or bring their index up to date."""

from argparse import ArgumentParser, Namespace

from mhqa_plugin.commands.common import add_ignore_options, report_faults
from mhqa_plugin.commands.outputs import OutputFolder
from mhqa_plugin.corpus.documents.ignoring import IgnoreOptions
from mhqa_plugin.corpus.index.corpora import update_index
from mhqa_plugin.corpus.index.indexing import NothingToIndex


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", help="folders, documents or files of passages")
    parser.add_argument(
        "-o", "--output", type=OutputFolder, required=True, help="the index, which is a folder"
    )
    add_ignore_options(parser)
    parser.set_defaults(writes_index=True)


def run(args: Namespace) -> None:
    try:
        update = update_index(args.sources, args.output, IgnoreOptions(args.exclude, args.ignore))
    except NothingToIndex as error:
        report_faults(error.faults)
        raise
    report_faults(update.faults)
    print(f"{args.output} has {update.summary()}")
