"""Index folders and files, or bring their index up to date."""

import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace

from mhqa_plugin.commands.common import report_faults
from mhqa_plugin.commands.options import add_ignore_options
from mhqa_plugin.commands.outputs import OutputFolder
from mhqa_plugin.corpus.documents.ignoring import IgnoreOptions
from mhqa_plugin.corpus.documents.listing import require_sources
from mhqa_plugin.corpus.index.corpora import update_index
from mhqa_plugin.corpus.index.embedding import Embedding, why_unembedded
from mhqa_plugin.corpus.index.indexing import NothingToIndex


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", help="folders, documents or files of passages")
    parser.add_argument(
        "-o", "--output", type=OutputFolder, required=True, help="the index, which is a folder"
    )
    add_ignore_options(parser)
    parser.add_argument(
        "--vectors",
        action=BooleanOptionalAction,
        help="embed a corpus of any size, or none; by default, any but a very large one",
    )
    parser.set_defaults(writes_index=True)


def _embedding(vectors: bool | None) -> Embedding | None:
    if vectors is False:
        return None
    # Here, since they bring torch, which takes a second to import.
    from mhqa_plugin.retrieval import encoders
    from mhqa_plugin.storage.weights import CheckpointUnavailable

    try:
        return Embedding(encoders.Embedder(encoders.MODELS), is_forced=bool(vectors))
    except CheckpointUnavailable as error:
        if vectors:
            raise
        print(f"The index gets no vectors, and is searched by words. {error}", file=sys.stderr)
        return None


def run(args: Namespace) -> None:
    require_sources(args.sources)
    options, embedding = IgnoreOptions(args.exclude, args.ignore), _embedding(args.vectors)
    try:
        update = update_index(args.sources, args.output, options, embedding)
    except NothingToIndex as error:
        report_faults(error.faults)
        raise
    report_faults(update.faults)
    if embedding and (why := why_unembedded(update.index, embedding.embed.key)):
        print(why, file=sys.stderr)
    print(f"{args.output} has {update.summary()}")
