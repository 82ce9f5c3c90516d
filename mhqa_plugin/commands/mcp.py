"""Give an assistant the tools `ask` and `search`, by the Model Context Protocol."""

from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from mhqa_plugin.commands.options import add_asking_options
from mhqa_plugin.corpus.documents.listing import require_sources

if TYPE_CHECKING:
    from mhqa_plugin.serving.service import Service


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", help="folders, files or an index")
    add_asking_options(parser)


def run(args: Namespace) -> None:
    # Here, since every command of `allennlp` imports this module.
    from mhqa_plugin.integrations.mcp import create_server

    def open_service() -> "Service":
        """Even its imports take seconds, for which the handshake must not wait."""
        from mhqa_plugin.commands.loading import asker_over
        from mhqa_plugin.serving.service import Service

        return Service(asker_over(args.sources, args))

    require_sources(args.sources)
    name = ", ".join(Path(source).resolve().name for source in args.sources)
    with suppress(KeyboardInterrupt):
        create_server(open_service, name).run()
