"""Serve a page and a JSON API that answer from a folder of documents, files or an index."""

import os
import socket
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from mhqa_plugin.commands.loading import asker_over
from mhqa_plugin.commands.options import add_asking_options
from mhqa_plugin.commands.outputs import RecordsFile
from mhqa_plugin.corpus.documents.listing import require_sources
from mhqa_plugin.errors import InputError
from mhqa_plugin.serving import DEFAULT_MAX_TOKENS, DEFAULT_QUEUE, GRACE_SECONDS


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", help="folders, files or an index")
    parser.add_argument("--host", default="127.0.0.1", help="any but loopback needs a token")
    parser.add_argument("--port", type=int, default=8000, help="by default 8000; 0 takes any")
    parser.add_argument("--token", help="what requests must bring; by default $MHQA_TOKEN")
    parser.add_argument(
        "--feedback", type=RecordsFile, help="keep readers' verdicts here, as records"
    )
    summary = "give the original files even with a token; they may hold text that the index lacks"
    parser.add_argument("--originals", action="store_true", help=summary)
    parser.add_argument("--queue", type=int, default=DEFAULT_QUEUE, help="how many may wait")
    parser.add_argument(
        "--max-tokens",
        type=int,
        default=DEFAULT_MAX_TOKENS,
        help="how much of a request's own paragraphs the model may have to read",
    )
    add_asking_options(parser)


def _bound(host: str, port: int) -> socket.socket:
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
    try:
        listener.bind((host, port))
    except (OSError, OverflowError) as error:
        listener.close()
        raise InputError(f"Cannot listen on {host}, port {port}: {error}. See --port.") from None
    return listener


def run(args: Namespace) -> None:
    # Here, since every command of `allennlp` imports this module.
    import uvicorn

    from mhqa_plugin.serving.app import create_app
    from mhqa_plugin.serving.feedback import FeedbackFile
    from mhqa_plugin.serving.guard import is_loopback
    from mhqa_plugin.serving.service import Service

    token = args.token or os.environ.get("MHQA_TOKEN")
    if not (token or is_loopback(args.host)):
        raise InputError(
            "An address other than loopback needs a token. Set MHQA_TOKEN, or --token."
        )
    if min(args.queue, args.max_tokens) < 1:
        raise InputError("--queue and --max-tokens must be at least 1.")
    require_sources(args.sources)
    feedback = FeedbackFile(Path(args.feedback)) if args.feedback else None
    with _bound(args.host, args.port) as listener, suppress(KeyboardInterrupt):
        service = Service(asker_over(args.sources, args), args.queue, args.max_tokens)
        name = ", ".join(Path(source).resolve().name for source in args.sources)
        app = create_app(service, name, token, feedback, args.originals)
        # An access log would hold everyone's questions. A page's address holds its question.
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            ws="none",
            h11_max_incomplete_event_size=2**17,
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
        host = f"[{args.host}]" if ":" in args.host else args.host
        listener.listen()
        print(f"Ask at http://{host}:{listener.getsockname()[1]}/  (Ctrl-C stops)", flush=True)
        uvicorn.Server(config).run([listener])
