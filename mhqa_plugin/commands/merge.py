"""Join the outputs of `allennlp predict --shard` in the input's order."""

import json
from argparse import ArgumentParser, Namespace
from itertools import zip_longest
from pathlib import Path

from mhqa_plugin.corpus.files import file_values, refuse_overwriting, replacing
from mhqa_plugin.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("shards", nargs="+", help="the outputs of shards 1/N to N/N, in that order")
    parser.add_argument("-o", "--output", required=True, help="the file to write")


def run(args: Namespace) -> None:
    refuse_overwriting(args.output, *args.shards)
    if len({Path(shard).resolve() for shard in args.shards}) < len(args.shards):
        raise InputError("A shard is named twice.")
    ended = None
    with replacing(args.output) as stream:
        for row in zip_longest(*(file_values(shard, shard) for shard in args.shards)):
            for shard, line in zip(args.shards, row, strict=True):
                if line is None:
                    ended = ended or shard
                elif not isinstance(line, dict):
                    raise InputError(f"{shard} is not an output of `allennlp predict`: {line}")
                elif ended:
                    raise InputError(f"{ended} ends too early. Are the shards whole and in order?")
                else:
                    print(json.dumps(line), file=stream)
