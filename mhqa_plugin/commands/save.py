"""Save a model as a folder with a card, to share on huggingface.co."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mhqa_plugin.commands.loading import locate_model
from mhqa_plugin.commands.outputs import OutputFolder
from mhqa_plugin.errors import InputError
from mhqa_plugin.storage import card
from mhqa_plugin.storage.saving import save_folder


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("archive", help="a trained model")
    parser.add_argument(
        "-o", "--output", type=OutputFolder, required=True, help="the folder to fill"
    )
    parser.add_argument(
        "--adapters",
        action="store_true",
        help="store only the difference from the public checkpoint, which is fetched on first use",
    )
    parser.add_argument("--rank", type=int, help="approximate that difference, to make it smaller")
    parser.add_argument("--overrides", default="", help="JSON that overrides the config")


def run(args: Namespace) -> None:
    if args.rank is not None and not (args.adapters and args.rank > 0):
        raise InputError("--rank must be at least 1, and goes with --adapters.")
    model = locate_model(args.archive, args)
    save_folder(model, Path(args.output), args.adapters, args.overrides, args.rank)
    print(f"Saved. Read and complete {Path(args.output, card.FILE)} before you share the folder.")
