"""Print the cards of the ready models."""

from argparse import ArgumentParser, Namespace

from mhqa_plugin.corpus.text import printable
from mhqa_plugin.errors import InputError
from mhqa_plugin.storage import card
from mhqa_plugin.storage.location import locate, ready_models


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", help="only these; also saved folders, or hf://...")


def run(args: Namespace) -> None:
    for name in args.names or ready_models():
        path = locate(name) / card.FILE
        if not path.is_file():
            raise InputError(f"{name} has no card. `allennlp mhqa save` drafts one.")
        print(printable(card.without_header(path.read_text(encoding="utf-8"))))
