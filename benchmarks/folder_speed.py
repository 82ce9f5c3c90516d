"""Questions per second over a folder, one at a time, beside Haystack with the same checkpoint.

Haystack takes BM25's best five of 120 words each, and reads them. It is left out unless
`haystack-ai`, `transformers-haystack` and `accelerate` are installed. Indexing is not timed.
"""

import argparse
import os
from importlib.util import find_spec
from pathlib import Path

from benchmarks import common
from benchmarks.speed import System, race
from mhqa_plugin.api import Asker, load
from mhqa_plugin.corpus.files import file_values


def haystack(folder: Path, checkpoint: str) -> System:
    os.environ["HAYSTACK_TELEMETRY_ENABLED"] = "False"
    from haystack import Document
    from haystack.components import preprocessors, retrievers
    from haystack.document_stores.in_memory import InMemoryDocumentStore
    from haystack_integrations.components.readers import transformers

    pages = [Document(content=path.read_text("utf-8")) for path in folder.rglob("*.md")]
    chunks = preprocessors.DocumentSplitter("word", 120, 20).run(pages)["documents"]
    (store := InMemoryDocumentStore()).write_documents(chunks)
    search = retrievers.InMemoryBM25Retriever(store, top_k=5).run
    (reader := transformers.TransformersExtractiveReader(checkpoint, top_k=1)).warm_up()
    return lambda records: [
        reader.run(record["question"], **search(record["question"])) for record in records
    ]


def one_at_a_time(asker: Asker) -> System:
    return lambda records: [vars(asker.ask(record["question"])) for record in records]


def main() -> None:
    common.log_only_errors()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive")
    parser.add_argument("folder", type=Path)
    parser.add_argument("questions")
    args = parser.parse_args()
    exact, int8 = (load(args.archive, int8=flag).over(args.folder) for flag in (False, True))
    systems = {"fp32": one_at_a_time(exact), "int8": one_at_a_time(int8)}
    if find_spec("haystack"):
        checkpoint = exact.predictor.reader.tokenizer.model_name
        systems = {"Haystack": haystack(args.folder, checkpoint), **systems}
    race(systems, list(file_values(args.questions, args.questions)))


if __name__ == "__main__":
    main()
