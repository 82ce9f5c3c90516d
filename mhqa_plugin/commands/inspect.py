"""Count what would go wrong with a file, before any training."""

from argparse import ArgumentParser, Namespace

from mhqa_plugin.commands.loading import read_config, reader_of_config
from mhqa_plugin.explain.inspection import inspect_file
from mhqa_plugin.storage.atomic import write_json


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("config", help="a jsonnet file")
    parser.add_argument("data", nargs="+", help="the records")
    parser.add_argument("-o", "--overrides", default="", help="JSON that overrides the config")
    parser.add_argument(
        "--training", action="store_true", help="read as training does, not as prediction does"
    )


def run(args: Namespace) -> None:
    reader = reader_of_config(read_config(args.config, args.overrides), args.training)
    write_json(inspect_file(reader, args.data, args.training))
