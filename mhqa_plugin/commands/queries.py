"""Make training records in WikiHop's form from 2WikiMultihopQA's triples."""

import json
import os
from argparse import ArgumentParser, Namespace

from mhqa_plugin.commands.outputs import RecordsFile, holds_records
from mhqa_plugin.corpus.files import file_values
from mhqa_plugin.errors import InputError
from mhqa_plugin.records import read_questions
from mhqa_plugin.storage.atomic import replacing
from mhqa_plugin.training.queries import queries_of


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", help="training records that list their `evidences`")
    parser.add_argument(
        "-o", "--output", type=RecordsFile, required=True, help="the file of JSON lines to write"
    )


def run(args: Namespace) -> None:
    queries = (query for question in read_questions(args.data) for query in queries_of(question))
    is_taken = os.path.isfile(args.output) and holds_records(args.output)
    earlier, count = file_values(args.output, args.output) if is_taken else None, 0
    other = InputError(f"{args.output} holds other records. Delete it, or name another output.")
    with replacing(args.output) as stream:
        for query in queries:
            if earlier and next(earlier, query) != query:
                raise other
            count += 1
            print(json.dumps(query), file=stream)
        if not count:
            raise InputError('No record has "evidences" whose subject and answer are in its text.')
        if earlier and next(earlier, None) is not None:
            raise other
    print(f"Wrote {count} queries to {args.output}.")
