"""Make training records in WikiHop's form from 2WikiMultihopQA's triples."""

import json
from argparse import ArgumentParser, Namespace

from mhqa_plugin.corpus import read_questions
from mhqa_plugin.corpus.files import refuse_overwriting, replacing
from mhqa_plugin.errors import InputError
from mhqa_plugin.training.queries import queries_of


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", help="training records that list their `evidences`")
    parser.add_argument("-o", "--output", required=True, help="the file of JSON lines to write")


def run(args: Namespace) -> None:
    refuse_overwriting(args.output, *args.data)
    count = 0
    with replacing(args.output) as stream:
        for question in read_questions(args.data):
            for query in queries_of(question):
                count += 1
                print(json.dumps(query), file=stream)
        if not count:
            raise InputError('No record has "evidences" whose subject and answer are in its text.')
    print(f"Wrote {count} queries to {args.output}.")
