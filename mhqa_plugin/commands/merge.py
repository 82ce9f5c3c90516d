"""Join the outputs of `allennlp predict --shard` in the input's order."""

import json
from argparse import ArgumentParser, Namespace
from itertools import zip_longest
from pathlib import Path
from typing import Any

from mhqa_plugin.commands.outputs import OutputFile
from mhqa_plugin.corpus.files import file_values
from mhqa_plugin.errors import InputError
from mhqa_plugin.storage.atomic import replacing


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("shards", nargs="+", help="the outputs of shards 1/N to N/N")
    parser.add_argument("-o", "--output", type=OutputFile, required=True, help="the file to write")


def _mark(shard: str) -> Any:
    """None for an empty file, and () for one that does not say which shard it is."""
    if not Path(shard).is_file():  # A pipe can be read only once.
        return ()
    for first in file_values(shard, shard):
        return first.get("shard", ()) if isinstance(first, dict) else ()
    return None


def _in_order(shards: list[str]) -> list[str]:
    marks = {shard: _mark(shard) for shard in shards}
    if not any(marks.values()):
        return shards
    # With fewer records than shards, the last ones are empty.
    filled = [shard for shard in shards if marks[shard] is not None]
    wanted = [[part, len(shards)] for part in range(1, len(filled) + 1)]
    found = [next((shard for shard in filled if marks[shard] == mark), "") for mark in wanted]
    if not all(found):
        given = ", ".join(f"{shard} is {marks[shard] or 'unmarked'}" for shard in filled)
        raise InputError(f"These are not the shards 1/N to N/N, each once: {given}.")
    return found + [shard for shard in shards if shard not in filled]


def run(args: Namespace) -> None:
    if len({Path(shard).resolve() for shard in args.shards}) < len(args.shards):
        raise InputError("A shard is named twice.")
    ended, shards = None, _in_order(args.shards)
    with replacing(args.output) as stream:
        for row in zip_longest(*(file_values(shard, shard) for shard in shards)):
            for shard, line in zip(shards, row, strict=True):
                if line is None:
                    ended = ended or shard
                elif not isinstance(line, dict):
                    raise InputError(f"{shard} is not an output of `allennlp predict`: {line}")
                elif ended:
                    raise InputError(f"{ended} ends too early. Are the shards whole and in order?")
                else:
                    line.pop("shard", None)
                    print(json.dumps(line), file=stream)
